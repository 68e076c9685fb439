package appmaster

import (
	"cmp"
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/bobbin-mr/bobbin/appmaster/tracker"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/engine"
)

// InProcess returns the allocator of local mode. It has up to cores workers,
// which are all one runner that is safe for concurrent use.
func InProcess(m *Master, runner Worker, cores int) Allocator {
	return &inProcess{master: m, runner: runner, cores: cores}
}

type inProcess struct {
	master                    *Master
	runner                    Worker
	cores, wanted, lent, made int
}

func (p *inProcess) Want(want tracker.Want) {
	p.wanted = want.Workers
	p.lend()
}

func (p *inProcess) Release(tracker.Worker) {
	p.lent--
	p.lend()
}

func (p *inProcess) lend() {
	for ; p.lent < min(p.wanted, p.cores); p.lent++ {
		p.made++
		p.master.Join(tracker.WorkerJoined{Worker: tracker.Worker(strconv.Itoa(p.made))}, p.runner)
	}
}

// Scripts is the worker of a local job whose tasks run scripts. It fails one that is
// silent for too long, as a cluster does. Go code gets no such limit locally, where
// there is no process that could be ended to stop it.
type Scripts struct {
	Runner   *engine.Runner
	Settings *conf.Settings
}

// Run implements Worker.
func (s Scripts) Run(ctx context.Context, task engine.Task, progress *engine.Progress) (engine.Result, error) {
	var watching sync.WaitGroup
	var silent error
	ctx, stop := context.WithCancel(ctx)
	watching.Go(func() {
		silent = watch(ctx, NewWatchdog(s.Settings, s.Runner, task, progress))
		stop()
	})
	result, err := s.Runner.Run(ctx, task, progress)
	stop()
	if watching.Wait(); err != nil {
		return result, cmp.Or(silent, err)
	}
	return result, nil
}

// watch returns when the watchdog expires, or with nil when ctx ends.
func watch(ctx context.Context, w *Watchdog) error {
	for tick := time.Tick(WatchEvery); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		// A local job's input may be a pipe, whose pauses are not the script's.
		if _, stage := w.progress.Times(); stage != counters.Reading && w.Tick() {
			return w.Failure(ScriptAdvice)
		}
	}
}
