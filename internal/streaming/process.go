package streaming

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/engine"
)

const (
	// blockSize bytes go through a pipe at a time, and it holds pipeSize where it can.
	blockSize = 256 << 10
	pipeSize  = 1 << 20
)

// A block has room for the line that takes it past its size.
type block [blockSize + 4<<10]byte

var blocks = sync.Pool{New: func() any { return new(block) }}

// A process is a running script, with all that it starts. Only the task's goroutine calls
// its methods, and it is in those that the script's output is passed on.
type process struct {
	scope   *engine.Scope
	command *exec.Cmd
	// block is what has yet to be sent, and spare what the writer may still have.
	block, spare []byte
	input        chan []byte
	// ownInput is the script's end of its input. It is kept, so that what is left unread can be seen.
	stdin, ownInput *os.File
	stdout, stderr  outlet
	exited          chan error
	quit            chan struct{}
	helpers         sync.WaitGroup
	borrowed        []*block
	unwatch         func() bool

	// patience fires once the script has exited, and what it has left behind is to be looked at.
	patience *time.Timer
	exitedAt time.Time
	ticks    int64 // of processor time that those had used, when they last were
	printed  bool  // since then

	// Once over is set, exit is how the script ended, unread that it left input, and abandoned
	// that its output was still open.
	over, unread, abandoned bool
	exit                    error
}

// An outlet is a process's standard output or error.
type outlet struct {
	file *os.File
	// pieces is nil once it has ended. A piece is valid until the next is received.
	pieces chan []byte
	take   func([]byte) error
	err    error // is set before pieces is closed
}

// start returns a process that the caller must stop.
func start(s *engine.Scope, command *exec.Cmd, stdout, stderr func([]byte) error) (*process, error) {
	p := &process{scope: s, command: command, input: make(chan []byte), exited: make(chan error, 1), quit: make(chan struct{})}
	var errs [3]error
	var ownOutput, ownError *os.File
	p.ownInput, p.stdin, errs[0] = os.Pipe()
	p.stdout.file, ownOutput, errs[1] = os.Pipe()
	p.stderr.file, ownError, errs[2] = os.Pipe()
	err := errors.Join(errs[:]...)
	if err == nil {
		widen(p.stdin)
		widen(p.stdout.file)
		command.Stdin, command.Stdout, command.Stderr, command.SysProcAttr = p.ownInput, ownOutput, ownError, inOwnGroup()
		err = command.Start()
	}
	if closeAll(ownOutput, ownError); err != nil {
		closeAll(p.ownInput, p.stdin, p.stdout.file, p.stderr.file)
		return nil, err
	}
	p.unwatch = context.AfterFunc(s.Context, func() { killGroup(command.Process) }) // the task may be stuck on its input
	p.block, p.spare = p.borrow(), p.borrow()
	p.helpers.Go(func() { p.exited <- command.Wait() })
	p.helpers.Go(p.write)
	p.drain(&p.stdout, stdout)
	p.drain(&p.stderr, stderr)
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // a pipe holds nothing back, and may be nil or closed
	}
}

func (p *process) borrow() []byte {
	b := blocks.Get().(*block)
	p.borrowed = append(p.borrowed, b)
	return b[:0]
}

func (p *process) write() {
	defer closeAll(p.stdin)
	for {
		select {
		case block, more := <-p.input:
			if !more {
				return
			}
			_, _ = p.stdin.Write(block) // which fails only once the script is over, and the pipe full
		case <-p.quit:
			return
		}
	}
}

func (p *process) drain(o *outlet, take func([]byte) error) {
	pieces, block := make(chan []byte), p.borrow()
	buffer, other := block[:blockSize/2], block[blockSize/2:blockSize]
	o.pieces, o.take = pieces, take
	p.helpers.Go(func() {
		defer close(pieces)
		for ; ; buffer, other = other, buffer {
			n, err := o.file.Read(buffer)
			if o.err = err; err != nil {
				return
			}
			select {
			case pieces <- buffer[:n]:
			case <-p.quit:
				return
			}
		}
	})
}

// send hands the block to the writer, or drops it if the script is over.
func (p *process) send() error {
	sent, err := p.serve(p.input)
	if p.unread = p.unread || !sent; sent {
		p.block, p.spare = p.spare, p.block
	}
	p.block = p.block[:0]
	return err
}

// finish ends the input, and passes on the rest of the output.
func (p *process) finish() error {
	if len(p.block) > 0 {
		if err := p.send(); err != nil {
			return err
		}
	}
	close(p.input)
	if _, err := p.serve(nil); err != nil {
		return err
	}
	closeAll(p.stdin)
	if n, _ := p.ownInput.Read(make([]byte, 1)); n > 0 {
		p.unread = true
	}
	return nil
}

// serve passes on output until the block has been sent to input, or the script is over.
func (p *process) serve(input chan<- []byte) (sent bool, err error) {
	for err == nil && !p.over {
		var impatient <-chan time.Time
		if p.patience != nil {
			impatient = p.patience.C
		}
		select {
		case input <- p.block:
			return true, nil
		case piece, more := <-p.stdout.pieces:
			p.printed = p.printed || more
			if err = p.stdout.pass(piece, more); !more && p.patience != nil {
				p.wait()
			}
		case piece, more := <-p.stderr.pieces:
			err = p.stderr.pass(piece, more)
		case p.exit = <-p.exited:
			p.exited, p.exitedAt = nil, time.Now()
			p.wait()
		case <-impatient:
			err = p.reconsider()
		case <-p.scope.Context.Done():
		}
		if p.over = p.over || p.exited == nil && p.stdout.pieces == nil && p.stderr.pieces == nil; p.scope.Stopped() {
			return false, p.scope.Err()
		}
	}
	return false, err
}

func (o *outlet) pass(piece []byte, more bool) error {
	if more {
		return o.take(piece)
	}
	if o.pieces = nil; errors.Is(o.err, io.EOF) {
		return nil
	}
	return o.err
}

// wait gives what the script has left behind some time, and little if all that it can still write is messages.
func (p *process) wait() {
	delay := time.Duration(conf.JoinDelay.Get(p.scope.Settings)) * time.Millisecond
	if p.stdout.pieces == nil || delay == 0 {
		delay = 250 * time.Millisecond
	}
	p.patience, p.printed = time.NewTimer(delay), false
}

// reconsider waits on for processes that are at work, as sort is in "cat > >(sort)", and else gives them up.
func (p *process) reconsider() error {
	const busyTicks = 5 // more than a loop around sleep takes
	settings, before := p.scope.Settings, p.ticks
	p.ticks = groupTicks(p.command.Process.Pid)
	open := p.stdout.pieces != nil
	working := open && (p.printed || p.ticks-before >= busyTicks || conf.JoinDelay.Get(settings) == 0)
	if limit := time.Duration(conf.TaskTimeout.Get(settings)) * time.Millisecond; working && limit > 0 && time.Since(p.exitedAt) > limit {
		return fmt.Errorf("it exited over %v ago, and a process that it left behind still holds its output open; see %s", limit, conf.TaskTimeout.Name)
	} else if working {
		p.wait()
		return nil
	}
	return p.giveUp()
}

// giveUp kills what is left, and passes on what is in the pipes. They may never end, if a process has left the group.
func (p *process) giveUp() error {
	p.over, p.abandoned = true, p.stdout.pieces != nil
	killGroup(p.command.Process)
	for _, o := range []*outlet{&p.stdout, &p.stderr} {
		for held := 0; o.pieces != nil; {
			select {
			case piece, more := <-o.pieces:
				if err := o.pass(piece, more); err != nil {
					return err
				}
				if held += len(piece); held <= 2*pipeSize {
					continue
				}
			case <-time.After(time.Second):
			}
			o.pieces = nil
		}
	}
	return nil
}

// stop ends the process and its group, if they have not ended, and frees what they held.
func (p *process) stop() {
	p.unwatch()
	killGroup(p.command.Process)
	close(p.quit)
	closeAll(p.stdin, p.ownInput, p.stdout.file, p.stderr.file)
	p.helpers.Wait()
	for _, block := range p.borrowed {
		blocks.Put(block)
	}
}
