package rpc

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/wire"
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
		reports := newReports(t.ctx, changed, func() proto.Message { return any(state()).(proto.Message) })
		defer reports.finish()
		t.body = reports
		stream, err := open(ctx, t)
		if err != nil {
			return err
		}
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
		t.end(nil)
		_ = stream.CloseResponse() // Receive has said why the stream ended
		return err
	})
}

// AttendAsNode is Attend for a node, which describes itself only in a stream's first report.
func AttendAsNode(ctx context.Context, c *Cluster, changed Bell, report func() *wire.NodeReport, apply func(*wire.Assignment) error) error {
	var described bool
	open := func(ctx context.Context, t *Try) (*connect.BidiStreamForClientSimple[wire.NodeReport, wire.Assignment], error) {
		described = false
		return On(t, wire.NewNodeServiceClient).Attend(ctx)
	}
	return Attend(ctx, c, open, changed, func() *wire.NodeReport {
		r := report()
		if whole := r.Node; described {
			if r.Node, r.Lineage = nil, nil; whole.State != wire.NodeState_NODE_STATE_RUNNING || whole.HealthReport != "" {
				r.Node = &wire.Node{State: whole.State, HealthReport: whole.HealthReport}
			}
		}
		described = true
		return r
	}, apply)
}

// An Outbox is rung when a session's caller may have something to be told. It has a
// goroutine only while it sends, since a leader has thousands of sessions, most of them idle.
type Outbox struct {
	mu           sync.Mutex // guards what follows
	send         func()     // nil unless the session is being hosted
	due, sending bool
	sender       sync.WaitGroup
}

// Ring never blocks.
func (o *Outbox) Ring() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.due = true; o.send != nil && !o.sending {
		o.sending = true
		o.sender.Go(o.drain)
	}
}

func (o *Outbox) drain() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.due && o.send != nil {
		send := o.send
		o.due = false
		o.mu.Unlock()
		send()
		o.mu.Lock()
	}
	o.sending = false
}

func (o *Outbox) sendWith(send func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.send = send
}

// Host is the leader's end of a session. It passes on what the caller sends, and sends what state
// returns, at first and whenever changed rings, until one of them fails. End must end ctx and close the request's body.
func Host[Up, Down any](ctx context.Context, end context.CancelCauseFunc, stream *connect.BidiStream[Up, Down], changed *Outbox,
	state func() (*Down, error), receive func(*Up) error,
) error {
	changed.sendWith(func() {
		message, err := state()
		if err == nil && message != nil {
			err = stream.Send(message)
		}
		if err != nil {
			end(err)
		}
	})
	defer changed.sender.Wait()
	defer changed.sendWith(nil)
	changed.Ring()
	for ctx.Err() == nil {
		message, err := stream.Receive()
		if err == nil {
			err = receive(message)
		}
		if err != nil {
			end(err)
		}
	}
	return Ended(ctx)
}

// Ended returns the error for a call whose context has ended. Unless the cause
// has a code of its own, the caller is told to try again.
func Ended(ctx context.Context) error {
	if cause, ok := errors.AsType[*connect.Error](context.Cause(ctx)); ok && cause.Code() != connect.CodeUnknown && cause.Code() != connect.CodeCanceled {
		return cause
	}
	return Errorf(connect.CodeUnavailable, "the call was interrupted: %v", context.Cause(ctx))
}
