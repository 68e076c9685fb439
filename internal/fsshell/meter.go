package fsshell

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/console"
)

// A meter shows how a copy is going, on a terminal, once it has taken a while.
type meter struct {
	total   int64
	copied  atomic.Int64
	done    chan struct{}
	showing sync.WaitGroup
}

func (s *shell) startMeter(sources []item) *meter {
	m := &meter{done: make(chan struct{})}
	for _, source := range sources {
		m.total += source.size()
	}
	if screen := console.New(s.errs, conf.LogLevel.Get(s.settings)); screen.Width() > 0 {
		m.showing.Go(func() { m.show(screen) })
	}
	return m
}

func (m *meter) show(screen *console.Console) {
	defer screen.SetStatus("")
	start := time.Now()
	for wait := time.Second; ; wait = time.Second / 4 {
		select {
		case <-m.done:
			return
		case <-time.After(wait):
			line := m.line(time.Since(start))
			screen.SetStatus(line[:min(len(line), screen.Width())])
		}
	}
}

func (m *meter) line(taken time.Duration) string {
	copied := m.copied.Load()
	rate := float64(copied) / taken.Seconds()
	amount, speed := humanize.IBytes(uint64(copied)), humanize.IBytes(uint64(rate))+"/s"
	if copied == 0 || copied > m.total { // a pipe has no size
		return fmt.Sprintf("copied %s, %s", amount, speed)
	}
	left := time.Duration(float64(m.total-copied)/rate) * time.Second
	return fmt.Sprintf("copied %s of %s (%d%%), %s, %s left", amount, humanize.IBytes(uint64(m.total)), 100*copied/m.total, speed, left)
}

func (m *meter) stop() {
	close(m.done)
	m.showing.Wait()
}

func (m *meter) counting(w io.Writer) io.Writer { return countingWriter{w, &m.copied} }

type countingWriter struct {
	to    io.Writer
	count *atomic.Int64
}

func (c countingWriter) Write(p []byte) (int, error) {
	n, err := c.to.Write(p)
	c.count.Add(int64(n))
	return n, err
}
