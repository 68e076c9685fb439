package rpc

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A leader that is frozen or cut off closes no connection, and a ping takes ten
// seconds to show that, since it must outlast a pause. So a call that lasts asks
// each other member to say when it has taken the lead.

const (
	termHeader = "Bobbin-Term"
	// suspense is how long a call lasts before it does that.
	suspense = 400 * time.Millisecond
)

// Announcing has each reply say in which term this member leads, unless term returns 0.
func Announcing(next http.Handler, term func() uint64) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if t := term(); t != 0 {
			w.Header().Set(termHeader, strconv.FormatUint(t, 10))
		}
		next.ServeHTTP(w, r)
	})
}

// Do implements connect.HTTPClient. The request ends with the try.
func (t *Try) Do(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	context.AfterFunc(t.ctx, cancel)
	response, err := t.cluster.Do(request.WithContext(ctx))
	if err == nil {
		if term, err := strconv.ParseUint(response.Header.Get(termHeader), 10, 64); err == nil {
			t.cluster.term.Store(term)
		}
		// Once a stream has been answered, only closing its body frees its reader.
		context.AfterFunc(ctx, func() { _ = response.Body.Close() })
	}
	return response, err
}

// attempt makes one try, which is cut short if another member takes the lead.
func (c *Cluster) attempt(ctx context.Context, t *Try, call func(*Try) error) error {
	var end context.CancelCauseFunc
	t.ctx, end = context.WithCancelCause(ctx)
	defer end(nil)
	defer time.AfterFunc(suspense, func() { c.watchOthers(t, end) }).Stop()
	err := call(t)
	if deposed, ok := errors.AsType[*connect.Error](context.Cause(t.ctx)); ok && err != nil && ctx.Err() == nil && !connect.IsWireError(err) {
		return deposed
	}
	return err
}

// watchOthers lasts as long as the try, and takes up members as they become known.
func (c *Cluster) watchOthers(t *Try, end context.CancelCauseFunc) {
	asked, failed := map[string]bool{t.Address: true, "": true}, make(chan string)
	for again := time.After(0); ; {
		select {
		case <-t.ctx.Done():
			return
		case address := <-failed:
			delete(asked, address)
			again = time.After(time.Second)
			continue
		case <-again:
			again = time.After(10 * time.Second)
		}
		for _, address := range c.members() {
			if asked[address] {
				continue
			}
			asked[address] = true
			go func() {
				if leads, err := Stub(wire.NewLeaderServiceClient, c.Client, address).AwaitLeading(t.ctx, &wire.Term{Term: c.term.Load()}); err == nil {
					c.term.Store(leads.Term) // it may be the same member, under another name
					c.remember(address)
					end(NotLeader(address))
					return
				}
				select {
				case failed <- address:
				case <-t.ctx.Done():
				}
			}()
		}
	}
}
