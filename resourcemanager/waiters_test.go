package resourcemanager

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

func TestANewLeaderTellsUsersAtOnceAndTheCrowdByTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &manager{waiters: map[*waiter]bool{}}
		var users, nodes, later atomic.Int64
		wait := func(ctx context.Context, after uint64, told *atomic.Int64) {
			if _, err := (leaderService{m}).AwaitLeading(ctx, &wire.Term{Term: after}); err == nil {
				told.Add(1)
			}
		}
		go wait(t.Context(), 1, &users)
		go wait(t.Context(), 2, &later)
		for range 100 {
			go wait(context.WithValue(t.Context(), crowdKey{}, true), 1, &nodes)
		}
		synctest.Wait()
		m.term.Store(2)
		m.announce()
		toldAfter := func(d time.Duration) []int64 {
			time.Sleep(d)
			synctest.Wait()
			return []int64{users.Load(), nodes.Load(), later.Load()}
		}
		testkit.Equal(t, toldAfter(0), []int64{1, 0, 0})
		testkit.Equal(t, toldAfter(40*callEvery), []int64{1, 40, 0})
		testkit.Equal(t, toldAfter(rpc.MaxSpread), []int64{1, 100, 0})
	})
}
