package rpc

import (
	"context"
	"encoding/binary"
	"io"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
)

// reports is the body of a session's request. It makes each message as the transport asks for it, in Connect's envelope:
//
//	| flags: 1 byte, 0 | length: 4 bytes, big-endian | the message |
//
// Connect's own Send takes another goroutine, and passes the prefix and the message through a pipe
// one by one, so that each is a frame and a packet of its own. The suite scale-cluster shows the cost.
type reports struct {
	ctx     context.Context
	cancel  context.CancelFunc
	changed Bell
	state   func() proto.Message

	mu     sync.Mutex // guards what follows, and is held during a Read
	beat   *time.Timer
	unread []byte
}

const envelopePrefix = 5

func newReports(ctx context.Context, changed Bell, state func() proto.Message) *reports {
	r := &reports{changed: changed, state: state, beat: time.AfterFunc(0, changed.Ring)}
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r
}

func (r *reports) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.unread) == 0 {
		if !r.due() {
			return 0, io.EOF
		}
		r.beat.Reset(Heartbeat)
		// Most messages fit in p, and so are never copied.
		data, err := proto.MarshalOptions{}.MarshalAppend(append(p[:0:len(p)], make([]byte, envelopePrefix)...), r.state())
		if err != nil {
			return 0, err
		}
		binary.BigEndian.PutUint32(data[1:], uint32(len(data)-envelopePrefix))
		r.unread = data
	}
	n := copy(p, r.unread)
	if r.unread = r.unread[n:]; len(r.unread) == 0 {
		r.unread = nil
	}
	return n, nil
}

// due waits for the next message's time, unless the stream ends. One that has ended must not take a ring that is meant for the next.
func (r *reports) due() bool {
	if r.ctx.Err() == nil {
		select {
		case <-r.ctx.Done():
		case <-r.changed:
		}
	}
	return r.ctx.Err() == nil
}

// Close frees a Read that waits.
func (r *reports) Close() error {
	r.cancel()
	return nil
}

// finish returns once state will not be called again.
func (r *reports) finish() {
	r.cancel()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.beat.Stop()
}
