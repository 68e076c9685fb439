package resourcemanager

import (
	"context"
	"time"

	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A waiter has asked to be told when this member leads, in a term after some other.
type waiter struct {
	after uint64
	crowd bool // it is a node or a master
	told  chan *wire.Term
}

// callEvery is the time between telling one of the crowd and the next. Told all at once, each would
// get its share of the new leader's cores, and nothing would be granted until nearly all had joined.
const callEvery = 300 * time.Microsecond

type leaderService struct{ *manager }

func (s leaderService) AwaitLeading(ctx context.Context, after *wire.Term) (*wire.Term, error) {
	w := &waiter{after: after.Term, crowd: ctx.Value(crowdKey{}) != nil, told: make(chan *wire.Term, 1)}
	s.mu.Lock()
	if term := s.term.Load(); term > w.after {
		s.mu.Unlock()
		return &wire.Term{Term: term}, nil
	}
	s.waiters[w] = true
	s.mu.Unlock()
	select {
	case term := <-w.told:
		return term, nil
	case <-ctx.Done():
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.waiters, w)
		return nil, rpc.Ended(ctx)
	}
}

// announce tells the waiters that this member leads: users at once, and the crowd by turns. The caller holds the lock.
func (m *manager) announce() {
	term, step := &wire.Term{Term: m.term.Load()}, min(callEvery, rpc.MaxSpread/time.Duration(len(m.waiters)+1))
	var last time.Duration
	for w := range m.waiters {
		if w.after >= term.Term {
			continue
		}
		if delete(m.waiters, w); w.crowd {
			last += step
			time.AfterFunc(last, func() { w.told <- term })
		} else {
			w.told <- term
		}
	}
}
