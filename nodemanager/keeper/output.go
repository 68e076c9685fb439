//go:build unix

package keeper

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// drainTime bounds the wait for a pipe that something outside the container still holds.
const drainTime = 5 * time.Second

const maxPipeSize = 1 << 20

// An output carries a process's stdout and stderr to their files. The process
// gets pipes, since a shell's "> /dev/stderr" would truncate a file.
type output struct {
	readEnds, writeEnds []*os.File
	size                atomic.Int64
	copies              errgroup.Group
	// failed gets a value when a stream can no longer be stored.
	failed chan struct{}
}

// openOutput returns an output that must be closed even if there is an error.
func openOutput(p *Process) (*output, error) {
	o := &output{failed: make(chan struct{}, 2)}
	for _, path := range []string{p.Stdout, p.Stderr} {
		r, w, err := os.Pipe()
		if err != nil {
			return o, err
		}
		o.readEnds, o.writeEnds = append(o.readEnds, r), append(o.writeEnds, w)
		_ = w.Chown(p.UID, p.GID) // Linux needs it for opening /dev/stderr, and macOS refuses it
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return o, err
		}
		o.copies.Go(func() error {
			err := errors.Join(o.copy(file, r, p.MaxLogBytes), file.Close())
			if err != nil {
				o.failed <- struct{}{}
			}
			return err
		})
	}
	return o, nil
}

func (o *output) copy(file, pipe *os.File, limit int64) error {
	for buffer := make([]byte, 32<<10); ; {
		n, err := pipe.Read(buffer)
		data, last := buffer[:n], err != nil
		if errors.Is(err, os.ErrDeadlineExceeded) { // the time may have gone on a slow disk, with the pipe still full
			_ = pipe.SetReadDeadline(time.Now().Add(time.Second))
			data, _ = io.ReadAll(io.LimitReader(pipe, maxPipeSize))
		}
		if _, err := file.Write(data); err != nil {
			return fmt.Errorf("its output could not be stored: %w", err)
		} else if last {
			return nil
		}
		if o.size.Add(int64(n)) > limit {
			return fmt.Errorf("its stdout and stderr passed %d MiB (bobbin.nodemanager.container-log.size-mb)", limit>>20)
		}
	}
}

func (o *output) closeWriteEnds() {
	for _, w := range o.writeEnds {
		_ = w.Close() // nothing was written through it
	}
}

// drain returns once all that was written is in the files, or says why it is not.
func (o *output) drain() error {
	for _, r := range o.readEnds {
		_ = r.SetReadDeadline(time.Now().Add(drainTime)) // every pipe supports it
	}
	return o.copies.Wait()
}

func (o *output) close() {
	for _, r := range o.readEnds {
		_ = r.Close() // it was only read
	}
}
