package storage

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"time"

	"github.com/bobbin-mr/bobbin/internal/conf"
)

// limits say how long a server is waited for.
type limits struct {
	silence, retry time.Duration
	// stranger is the retry of a server that has never answered, whose address is most likely wrong.
	stranger time.Duration
}

func limitsOf(settings *conf.Settings) limits {
	l := limits{
		silence: time.Duration(conf.StorageTimeout.Get(settings)) * time.Millisecond,
		retry:   time.Duration(conf.StorageRetry.Get(settings)) * time.Millisecond,
	}
	if l.stranger = l.retry; !isSealed(settings) { // else the job's client has reached it
		l.stranger = min(l.retry, time.Second)
	}
	return l
}

// ErrGaveUp is wrapped by the error of a request that met only passing failures, for too long.
var ErrGaveUp = errors.New("gave up")

// A transient failure is one that the same request may not meet again.
type transient struct{ error }

// A link is the way to one server.
type link struct {
	limits
	answered atomic.Bool
}

// persist calls try until it succeeds, fails for good, or has failed for too long.
// What it then returns wraps no io.EOF, so that a cut never passes for a file's end.
func (l *link) persist(ctx context.Context, try func() error) error {
	var first time.Time
	for tries, pause := 1, 20*time.Millisecond; ; tries, pause = tries+1, min(2*pause, 2*time.Second) {
		err := try()
		if _, again := errors.AsType[transient](err); !again {
			return err
		}
		if tries == 1 {
			first = time.Now()
		}
		patience := l.stranger
		if l.answered.Load() {
			patience = l.retry
		}
		if time.Since(first) >= patience {
			return fmt.Errorf("%s (%w after %d tries)", err.Error(), ErrGaveUp, tries)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
	}
}

const dialTimeout = 10 * time.Second

func (l *link) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: min(dialTimeout, l.silence)}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &watchedConn{conn, l.silence}, nil
}

// A watchedConn fails once it has waited too long with no byte moving either way.
type watchedConn struct {
	net.Conn
	silence time.Duration
}

func (c *watchedConn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(c.silence)) // if it is closed, Read says so
	return c.Conn.Read(p)
}

func (c *watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence)) // likewise
	return c.Conn.Write(p)
}
