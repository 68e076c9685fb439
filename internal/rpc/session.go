package rpc

import (
	"context"
	"errors"
	"io"
	"time"

	"connectrpc.com/connect"
)

// A Bell wakes one goroutine, once, however often it is rung meanwhile.
type Bell chan struct{}

// NewBell returns a bell that has been rung.
func NewBell() Bell {
	b := make(Bell, 1)
	b.Ring()
	return b
}

// Ring never blocks.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// Heartbeat is the longest that the caller in a session is silent.
const Heartbeat = time.Second

// Attend holds a session with the leader until ctx ends or the leader refuses
// it, and follows the leadership when that moves. It sends what state returns: at
// the start of each stream, when changed rings, and as a heartbeat.
func Attend[Up, Down any](ctx context.Context, c *Cluster,
	open func(context.Context, *Try) (*connect.BidiStreamForClientSimple[Up, Down], error),
	changed Bell, state func() *Up, receive func(*Down) error,
) error {
	return c.Call(ctx, Forever, func(t *Try) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stream, err := open(ctx, t)
		if err != nil {
			return err
		}
		sent := make(chan struct{})
		go func() {
			defer close(sent)
			defer stream.CloseRequest() //nolint:errcheck // Receive reports why the stream ended
			beat := time.NewTicker(Heartbeat)
			defer beat.Stop()
			for stream.Send(state()) == nil {
				select {
				case <-ctx.Done():
					return
				case <-beat.C:
				case <-changed:
					beat.Reset(Heartbeat)
				}
			}
		}()
		for err == nil {
			var message *Down
			if message, err = stream.Receive(); err == nil {
				t.Heard()
				c.remember(t.Address)
				err = receive(message)
			} else if errors.Is(err, io.EOF) {
				err = Errorf(connect.CodeUnavailable, "it ended the session")
			}
		}
		cancel()
		_ = stream.CloseResponse() // which frees a Send that is blocked
		<-sent
		return err
	})
}

// Host is the leader's end of a session. It passes on what the caller sends, and
// sends what state returns whenever changed rings, until one of them fails.
// Receive may still be called once after Host has returned.
func Host[Up, Down any](ctx context.Context, stream *connect.BidiStream[Up, Down], changed Bell,
	state func() (*Down, error), receive func(*Up) error,
) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { // returning from the handler ends its Receive
		for ctx.Err() == nil {
			message, err := stream.Receive()
			if err == nil {
				err = receive(message)
			}
			if err != nil {
				cancel(err)
			}
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return Ended(ctx)
		case <-changed:
			message, err := state()
			if err == nil && message != nil {
				err = stream.Send(message)
			}
			if err != nil {
				return err
			}
		}
	}
}

// Ended returns the error for a call whose context has ended. Unless the cause
// has a code of its own, the caller is told to try again.
func Ended(ctx context.Context) error {
	if cause, ok := errors.AsType[*connect.Error](context.Cause(ctx)); ok && cause.Code() != connect.CodeUnknown && cause.Code() != connect.CodeCanceled {
		return cause
	}
	return Errorf(connect.CodeUnavailable, "the call was interrupted: %v", context.Cause(ctx))
}
