//go:build unix

package keeper

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/bobbin-mr/bobbin/internal/wire"
)

const (
	// Grace is the time between SIGTERM and SIGKILL.
	Grace = time.Second
	// idleTime is how long a keeper waits for another container.
	idleTime = 5 * time.Second
)

// ErrAtOnce is the cause of a context's end that has a process killed with no grace.
var ErrAtOnce = errors.New("the container has been revoked")

// A Pool is a node manager's keepers. The node manager may start no other
// process, since the pool takes any other child for a container's orphan.
type Pool struct {
	mu    sync.Mutex // guards what follows, and is held while children are started or hunted
	idle  []*keeper
	alive map[int]bool

	memory memoryWatch
}

type keeper struct {
	command  *exec.Cmd
	pipe     io.Closer
	requests *gob.Encoder
	replies  *gob.Decoder
	expiry   *time.Timer
}

// NewPool makes this process the parent of last resort, for when a keeper is killed.
func NewPool() (*Pool, error) { return &Pool{alive: map[int]bool{}}, adoptOrphans() }

// Run runs a process to its end. If ctx ends first, the process is stopped.
func (p *Pool) Run(ctx context.Context, process *Process) Exit {
	k, err := p.take(process)
	if err != nil {
		return Exit{Status: wire.ExitAborted, Diagnostics: fmt.Sprintf("the node could not start a process: %v", err)}
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	unwatch := p.memory.watch(k.command.Process.Pid, process, stop)
	stopped := make(chan struct{})
	cancelStop := context.AfterFunc(ctx, func() {
		defer close(stopped)
		stop := request{Grace: Grace}
		if process.Abrupt || errors.Is(context.Cause(ctx), ErrAtOnce) {
			stop.Grace = 0
		}
		_ = k.requests.Encode(stop) // a failure shows in the reply
	})
	var exit Exit
	err = k.replies.Decode(&exit)
	if unwatch(); !cancelStop() {
		<-stopped
	}
	if err != nil {
		p.dismiss(k)
		p.mu.Lock()
		defer p.mu.Unlock()
		killAdopted(p.alive)
		KillMarked(process.Marker)
		process.Cgroups.Sweep()
		return Exit{Status: 128 + int(syscall.SIGKILL), Diagnostics: "the process that kept it was killed"}
	}
	p.give(k)
	if excess, ok := errors.AsType[excessError](context.Cause(ctx)); ok && exit.Status != 0 {
		return Exit{wire.ExitExcessRSS, excess.Error()}
	}
	return exit
}

// take returns a keeper that has been told to start the process.
func (p *Pool) take(process *Process) (*keeper, error) {
	for {
		k, fresh, err := p.next()
		if err != nil {
			return nil, err
		}
		if err = k.requests.Encode(request{Start: process}); err == nil {
			return k, nil
		}
		if p.dismiss(k); fresh {
			return nil, err
		}
	}
}

func (p *Pool) next() (k *keeper, fresh bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		k, p.idle = p.idle[last], p.idle[:last]
		k.expiry.Stop()
		return k, false, nil
	}
	program, err := self()
	if err != nil {
		return nil, true, err
	}
	command := exec.Command(program, Argument)
	command.Args[0], command.Env, command.Stderr = "bobbin", []string{"GOMAXPROCS=2"}, os.Stderr
	// In a group of its own, it survives a signal to the node manager's long enough to clean up.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	in, inErr := command.StdinPipe()
	out, outErr := command.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, true, err
	}
	p.alive[command.Process.Pid] = true
	return &keeper{command: command, pipe: in, requests: gob.NewEncoder(in), replies: gob.NewDecoder(out)}, true, nil
}

func (p *Pool) give(k *keeper) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, k)
	k.expiry = time.AfterFunc(idleTime, func() {
		p.mu.Lock()
		i := slices.Index(p.idle, k)
		if i >= 0 {
			p.idle = slices.Delete(p.idle, i, i+1)
		}
		p.mu.Unlock()
		if i >= 0 {
			p.dismiss(k)
		}
	})
}

func (p *Pool) dismiss(k *keeper) {
	_ = k.pipe.Close()
	_ = k.command.Wait() // however it ended, it has
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.alive, k.command.Process.Pid)
}

// Close ends the keepers. No process may be running.
func (p *Pool) Close() {
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	for _, k := range idle {
		p.dismiss(k)
	}
}

// KillMarked kills the processes that were started with an entry in their
// environment. It finds what is left after keepers have themselves been killed.
func KillMarked(marker string) {
	for range 100 {
		pids := slices.DeleteFunc(marked(marker), func(pid int) bool { return pid == os.Getpid() })
		if len(pids) == 0 {
			return
		}
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have just ended
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func hasEntry(env []byte, entry string) bool {
	return slices.ContainsFunc(bytes.Split(env, []byte{0}), func(b []byte) bool { return string(b) == entry })
}
