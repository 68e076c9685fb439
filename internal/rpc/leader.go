package rpc

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
)

const leaderHeader = "Bobbin-Leader"

// NotLeader is a member's answer when another leads, at the given address, or none does.
func NotLeader(leader string) error {
	if leader == "" {
		return Errorf(connect.CodeUnavailable, "it knows of no leader; a majority of the resource managers must be up")
	}
	err := Errorf(connect.CodeUnavailable, "it says that %s leads", leader)
	err.Meta().Set(leaderHeader, leader)
	return err
}

// A Cluster is the resource managers, as their callers see them. It is safe for concurrent use.
type Cluster struct {
	*Client
	members func() []string

	term   atomic.Uint64 // that of the last leader to answer
	mu     sync.Mutex    // guards leader
	leader string        // the last address that answered
}

// NewCluster takes a function that returns the addresses of members, any of which will do.
func NewCluster(client *Client, members func() []string) *Cluster {
	return &Cluster{Client: client, members: members}
}

// Forever is the patience of a caller that has nothing better to do.
const Forever = time.Duration(1<<63 - 1)

// ErrUnreachable is wrapped by the error of a call that found no leader.
var ErrUnreachable = errors.New("cannot reach the cluster's leader")

// A Try is one attempt at a call.
type Try struct {
	Address string
	ctx     context.Context
	end     context.CancelCauseFunc
	cluster *Cluster
	heard   bool
	// body, if set, takes the place of the request's.
	body io.ReadCloser
}

// Heard says that the leader has answered, which renews the patience of a call
// that lasts, such as a stream.
func (t *Try) Heard() { t.heard = true }

// On returns a service's client for the member that is being tried.
func On[S any](t *Try, newStub func(connect.HTTPClient, string, ...connect.ClientOption) S) S {
	return Stub(newStub, t, t.Address)
}

// Call runs call against the leader, again and again if need be, so it must be
// safe to repeat. It gives up once no leader has answered for patience, or at
// once if no member is even there.
func (c *Cluster) Call(ctx context.Context, patience time.Duration, call func(*Try) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lookout := newLookout(ctx, c)
	failures, established := map[string]string{}, false
	since, pause, lasting := time.Now(), 10*time.Millisecond, patience > time.Minute
	for {
		c.mu.Lock()
		queue := append([]string{c.leader}, c.members()...)
		c.mu.Unlock()
		tried, alive, lost := map[string]bool{"": true}, false, ""
		for ; len(queue) > 0; queue = queue[1:] {
			try := &Try{Address: queue[0], cluster: c}
			if tried[try.Address] {
				continue
			}
			err := lookout.attempt(try, call)
			if ctx.Err() != nil && err != nil {
				return context.Cause(ctx)
			}
			failure, again := errors.AsType[*connect.Error](err)
			if again = again && (failure.Code() == connect.CodeUnavailable || !connect.IsWireError(err)); !again {
				c.remember(try.Address)
				return plain(err)
			}
			if try.heard { // which may have been long ago, so members that were tried before may lead by now
				since, pause, tried, established = time.Now(), 10*time.Millisecond, map[string]bool{"": true}, true
			}
			tried[try.Address], failures[try.Address], alive = true, explain(failure), alive || connect.IsWireError(err)
			if hint := failure.Meta().Get(leaderHeader); hint != "" {
				queue = slices.Insert(queue, 1, hint)
			} else if try.heard && lasting && lookout.awaiting() {
				if !alive {
					lost = try.Address
				}
				break
			}
		}
		if waited := time.Since(since); waited > patience || !alive && !lasting && waited > time.Second {
			return unreachable(failures)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
			pause = min(2*pause, 100*time.Millisecond+time.Since(since)/20, 2*time.Second)
		}
		if established && lasting && (alive || lookout.awaiting()) {
			lookout.await(lost)
		}
	}
}

func (c *Cluster) remember(leader string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leader = leader
}

// Unary makes one call of a service's method on the leader.
func Unary[S, Request, Response any](ctx context.Context, c *Cluster, patience time.Duration,
	newStub func(connect.HTTPClient, string, ...connect.ClientOption) S,
	method func(S, context.Context, *Request) (*Response, error), request *Request,
) (response *Response, err error) {
	err = c.Call(ctx, patience, func(t *Try) (err error) {
		response, err = method(On(t, newStub), ctx, request)
		return err
	})
	return response, err
}

func explain(failure *connect.Error) string {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](failure); ok {
		return "it is not a resource manager of this cluster: " + failure.Message()
	}
	return Message(failure)
}

func unreachable(failures map[string]string) error {
	var tried strings.Builder
	for _, address := range slices.Sorted(maps.Keys(failures)) {
		fmt.Fprintf(&tried, "\n\t%s: %s", address, failures[address])
	}
	return fmt.Errorf("%w; tried:%s\n\"bobbin doctor\" says what to do, and \"bobbin cluster start\" starts a local cluster that has stopped", ErrUnreachable, &tried)
}

// A refusal is a server's error, in its own words.
type refusal struct{ error }

func (r refusal) Error() string { return Message(r.error) }
func (r refusal) Unwrap() error { return r.error }

func plain(err error) error {
	if connect.IsWireError(err) {
		return refusal{err}
	}
	return err
}
