package engine

import (
	"context"
	"io"
)

// A relay lets goroutines write consecutive pieces of one file side by side.
// The leg whose turn it is writes through. The others fill their buffers and
// then wait, so memory is bounded however much a reducer emits.
type relay struct {
	to    io.Writer
	turns []chan struct{} // each is closed when that leg may write
}

func newRelay(to io.Writer, legs int) *relay {
	r := &relay{to: to, turns: make([]chan struct{}, legs+1)}
	for i := range r.turns {
		r.turns[i] = make(chan struct{})
	}
	close(r.turns[0])
	return r
}

type leg struct {
	ctx        context.Context
	to         io.Writer
	turn, next chan struct{}
	held       []byte
}

func (r *relay) leg(ctx context.Context, n int, buffer []byte) *leg {
	return &leg{ctx: ctx, to: r.to, turn: r.turns[n], next: r.turns[n+1], held: buffer[:0:len(buffer)]}
}

func (l *leg) Write(p []byte) (int, error) {
	select {
	case <-l.turn:
	default:
		if len(p) <= cap(l.held)-len(l.held) {
			l.held = append(l.held, p...)
			return len(p), nil
		}
	}
	if err := l.flush(); err != nil {
		return 0, err
	}
	return l.to.Write(p)
}

// flush waits for the leg's turn, and writes what it holds.
func (l *leg) flush() (err error) {
	select {
	case <-l.turn:
	case <-l.ctx.Done():
		return context.Cause(l.ctx)
	}
	if len(l.held) > 0 {
		_, err = l.to.Write(l.held)
		l.held = l.held[:0]
	}
	return err
}

// finish writes what is left, and passes the turn on.
func (l *leg) finish() error {
	err := l.flush()
	if err == nil {
		close(l.next)
	}
	return err
}
