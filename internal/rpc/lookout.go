package rpc

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/wire"
)

const (
	// suspense is how long a try lasts before the other members are asked.
	suspense = 400 * time.Millisecond
	// A member that is down is asked again after askAgain, and then ever more seldom. New members are looked for every lookAround.
	askAgain, lookAround = 2 * time.Second, 10 * time.Second
)

// MaxSpread is the longest that a new leader may take to answer those who wait for it, so that they do not all come at once.
const MaxSpread = 3 * time.Second

// A lookout asks members, for as long as one call lasts, to say when they have taken the lead.
//
// A leader that is frozen or cut off closes no connection, and a ping takes ten seconds to show
// that, since it must outlast a pause. And when a leader dies thousands of sessions lose it
// together: their questions already stand, so they cost nothing during the election.
type lookout struct {
	cluster *Cluster
	ctx     context.Context
	changed Bell // a question has been answered, or has failed

	mu       sync.Mutex      // guards what follows
	timer    *time.Timer     // for asking
	pause    time.Duration   // before a member that is down is next asked
	standing map[string]bool // the members that have yet to answer
	try      *Try            // nil between tries
	// found is a leader that no try has yet been pointed to, and term the last that any has told of.
	found string
	term  uint64
}

// newLookout returns one that lasts as long as ctx.
func newLookout(ctx context.Context, c *Cluster) *lookout {
	l := &lookout{cluster: c, ctx: ctx, changed: NewBell(), standing: map[string]bool{}}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.timer = time.AfterFunc(suspense, func() { l.ask("") })
	return l
}

// attempt makes one try, which is cut short if another member takes the lead.
func (l *lookout) attempt(t *Try, call func(*Try) error) error {
	t.ctx, t.end = context.WithCancelCause(l.ctx)
	defer t.end(nil)
	l.follow(t)
	defer l.follow(nil)
	err := call(t)
	if deposed, ok := errors.AsType[*connect.Error](context.Cause(t.ctx)); ok && err != nil && l.ctx.Err() == nil && !connect.IsWireError(err) {
		return deposed
	}
	return err
}

func (l *lookout) follow(t *Try) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.try = t; t == nil {
		l.timer.Stop()
		return
	}
	l.pause = askAgain / 2 // asking doubles it
	l.timer.Reset(suspense)
	l.redirect()
}

// redirect ends the try if another member has been found to lead. The caller holds the lock.
func (l *lookout) redirect() {
	if l.try != nil && l.found != "" {
		if l.found != l.try.Address {
			l.try.end(NotLeader(l.found))
		}
		l.found = ""
	}
}

// ask puts the question to each member with which none stands, but for one that is named or being tried.
func (l *lookout) ask(except string) {
	members := l.cluster.members()
	l.mu.Lock()
	defer l.mu.Unlock()
	var after uint64 // between tries any leader will do, even the last
	if l.try != nil {
		except, after, l.pause = l.try.Address, l.cluster.term.Load(), min(2*l.pause, lookAround)
		l.timer.Reset(lookAround)
	}
	for _, address := range members {
		if address != except && address != "" && !l.standing[address] {
			l.standing[address] = true
			go l.listen(address, after)
		}
	}
}

func (l *lookout) listen(address string, after uint64) {
	leads, err := Stub(wire.NewLeaderServiceClient, l.cluster.Client, address).AwaitLeading(l.ctx, &wire.Term{Term: after})
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.changed.Ring()
	if delete(l.standing, address); l.try != nil {
		l.timer.Reset(l.pause)
	}
	// A term that has been told of before is the same member's, perhaps under another name.
	if err == nil && (l.try == nil || leads.Term != l.term) {
		l.cluster.term.Store(leads.Term)
		l.cluster.remember(address)
		l.found, l.term = address, leads.Term
		l.redirect()
	}
}

// posted returns with how many members a question stands, and whether a leader has been found.
func (l *lookout) posted() (standing int, found bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.standing), l.found != ""
}

// awaiting reports whether any question stands.
func (l *lookout) awaiting() bool {
	standing, _ := l.posted()
	return standing > 0
}

// await returns once a member leads or none can be reached. It also does so after a
// while, since the leader may be one that the caller does not know, or that was down.
// A leader whose connection was lost has most likely died, and is not asked at once.
func (l *lookout) await(lost string) {
	standing, found := l.posted()
	if found {
		return
	}
	patience := time.Second
	if standing > 1 { // so the caller probably knows them all
		patience += MaxSpread
	}
	l.ask(lost)
	l.timer.Reset(suspense + rand.N(askAgain))
	defer l.timer.Stop()
	for timeout := time.After(patience); ; {
		if standing, found := l.posted(); found || standing == 0 {
			return
		}
		select {
		case <-l.changed:
		case <-timeout:
			return
		case <-l.ctx.Done():
			return
		}
	}
}
