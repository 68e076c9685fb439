package appmaster

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"

	"github.com/bobbin-mr/bobbin/appmaster/tracker"
	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// A lingerer reads all of a task's input, and ends when it gets a value.
type lingerer chan struct{}

func (l lingerer) Run(_ context.Context, _ engine.Task, progress *engine.Progress) (engine.Result, error) {
	progress.Total.Store(10)
	progress.Done.Store(10)
	<-l
	return engine.Result{}, nil
}

func TestAPhaseIsCompleteOnlyOnceItsTasksHaveSucceeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		one, worker := tracker.Tasks{Count: 1, MaxRunning: 1, MaxFailures: 1}, make(lingerer)
		m := New(Config{
			Maps: Pack(equalSplits(1, 10), 1), Tracker: tracker.Config{Maps: one, Reduces: one},
			Publish: func([]commit.Part) error { return nil }, Logger: slog.New(slog.DiscardHandler),
		})
		go m.Run(t.Context(), InProcess(m, worker, 1))
		progress := func() [2]float64 {
			synctest.Wait()
			s := m.Status()
			return [2]float64{s.Map, s.Reduce}
		}
		testkit.Equal(t, progress(), [2]float64{0.99, 0})
		worker <- struct{}{}
		testkit.Equal(t, progress(), [2]float64{1, 0.99})
		worker <- struct{}{}
		testkit.Equal(t, progress(), [2]float64{1, 1})
	})
}
