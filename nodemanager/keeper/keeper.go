//go:build unix

package keeper

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/nodemanager/cgroup"
)

// Argument is what makes the bobbin command call Main.
const Argument = "-bobbin-keeper"

// A Process is what a container runs.
type Process struct {
	Dir       string
	Args, Env []string
	// Marker is an entry of Env that no other container has.
	Marker string
	// If UID is not the keeper's, the process gets it and GID, and no other groups.
	UID, GID       int
	Stdout, Stderr string
	MaxLogBytes    int64
	// Limits hold it and all that it starts, by cgroups of this Name. If Cgroups cannot limit memory, that is polled.
	Limits  cgroup.Limits
	Cgroups cgroup.Tree
	Name    string
	// Abrupt has it killed with no SIGTERM first.
	Abrupt bool
}

// A request starts a process, or stops the one that runs.
type request struct {
	Start *Process
	Grace time.Duration
}

// An Exit is how a process ended, once all that it started is gone.
type Exit struct {
	Status      int
	Diagnostics string
}

// Main is a keeper's whole life. It never returns.
func Main() {
	// What a child inherits of privileges and of the signal at its parent's death goes by thread.
	runtime.LockOSThread()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE)
	if err := errors.Join(adoptOrphans(), forbidNewPrivileges()); err != nil {
		fmt.Fprintln(os.Stderr, "keeper:", err)
		os.Exit(1)
	}
	requests, replies := make(chan request), gob.NewEncoder(os.Stdout)
	go func() {
		defer close(requests)
		for decoder := gob.NewDecoder(os.Stdin); ; {
			var r request
			if decoder.Decode(&r) != nil {
				return
			}
			requests <- r
		}
	}()
	for r := range requests {
		if r.Start != nil { // a stop may come just too late
			_ = replies.Encode(run(r.Start, requests)) // if the node manager has gone, so have the requests
		}
	}
	os.Exit(0)
}

func run(p *Process, requests <-chan request) Exit {
	group, err := p.Cgroups.Create(p.Name, p.Limits)
	if err != nil {
		return Exit{Status: wire.ExitNotStarted, Diagnostics: "the node could not set its limits: " + err.Error()}
	}
	defer group.Remove()
	output, err := openOutput(p)
	defer output.close()
	pid := 0
	if err == nil {
		pid, err = start(p, group, output.writeEnds)
	}
	if output.closeWriteEnds(); err != nil {
		return Exit{Status: wire.ExitNotStarted, Diagnostics: fmt.Sprintf("starting %s: %v", p.Args[0], err)}
	}
	ended := make(chan syscall.WaitStatus, 1)
	go func() { ended <- reapUntil(pid) }()
	var deadline, look <-chan time.Time
	if p.Cgroups.Memory.Version == 1 { // where the kernel kills one process, and not all
		look = time.Tick(memoryEvery)
	}
	for {
		select {
		case status := <-ended:
			killLeftovers(p.Marker)
			err := output.drain()
			if over, _ := group.OutOfMemory(); over {
				return Exit{wire.ExitExcessRSS, excessError{limit: p.Limits.Memory}.Error()}
			} else if err != nil {
				return Exit{wire.ExitExcessLogs, err.Error()}
			}
			return exitOf(status)
		case <-look:
			if over, _ := group.OutOfMemory(); over {
				deadline = time.After(0)
			}
		case r, open := <-requests:
			if !open {
				requests = nil
			}
			if r.Grace > 0 {
				_ = syscall.Kill(-pid, syscall.SIGTERM) // it may have just ended
			}
			deadline = time.After(r.Grace)
		case <-deadline:
			_ = syscall.Kill(-pid, syscall.SIGKILL)
		case <-output.failed:
			deadline = time.After(0)
		}
	}
}

func exitOf(status syscall.WaitStatus) Exit {
	if status.Signaled() {
		return Exit{128 + int(status.Signal()), fmt.Sprintf("it was ended by signal %d (%v)", status.Signal(), status.Signal())}
	}
	return Exit{Status: status.ExitStatus()}
}

func start(p *Process, group *cgroup.Group, outputs []*os.File) (pid int, err error) {
	// The keeper enters the folder, since the container's user may not be able to pass through those above it.
	if err := os.Chdir(p.Dir); err != nil {
		return 0, err
	}
	defer os.Chdir("/") //nolint:errcheck // it only keeps an idle keeper out of a folder that is gone
	attributes := &syscall.ProcAttr{Env: p.Env, Sys: &syscall.SysProcAttr{Setsid: true}}
	dieWithParent(attributes.Sys)
	if p.UID != os.Geteuid() {
		attributes.Sys.Credential = &syscall.Credential{Uid: uint32(p.UID), Gid: uint32(p.GID)}
	}
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		return 0, err
	}
	defer nothing.Close()
	attributes.Files = []uintptr{nothing.Fd(), outputs[0].Fd(), outputs[1].Fd()}
	program, err := find(p)
	if err != nil {
		return 0, err
	}
	// A file that has just been fetched may still be open in a child that the node manager forked.
	for try := 0; ; try++ {
		if pid, err = group.Start(program, p.Args, attributes); !errors.Is(err, syscall.ETXTBSY) || try == 20 {
			return pid, err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// find looks for a bare name among the shipped files, and then on the container's PATH.
func find(p *Process) (string, error) {
	name := p.Args[0]
	if strings.Contains(name, "/") {
		return name, nil
	}
	path := ""
	for _, variable := range p.Env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			path = value
		}
	}
	for dir := range strings.SplitSeq(".:"+path, ":") {
		if program, err := exec.LookPath(dir + "/" + name); err == nil {
			return program, nil
		}
	}
	return "", fmt.Errorf("it is not among the shipped files, or on the node's PATH, %s", path)
}

// reapUntil reaps children, adopted ones too, until pid is among them.
func reapUntil(pid int) (status syscall.WaitStatus) {
	for {
		if got, err := syscall.Wait4(-1, &status, 0, nil); got == pid || errors.Is(err, syscall.ECHILD) {
			_ = syscall.Kill(-pid, syscall.SIGKILL) // the rest of its group, if there is any
			return status
		}
	}
}
