package driver

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/bobbin-mr/bobbin/appmaster"
	"github.com/bobbin-mr/bobbin/appmaster/tracker"
	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/machine"
)

// stopGrace is how long a job that has ended waits for its tasks to notice. One
// that is stuck in users' code, or on a pipe, is left to end when it can.
const stopGrace = 500 * time.Millisecond

var localJobs atomic.Int64

// startLocal runs the job in this process, with goroutines for workers.
func (p *plan) startLocal(ctx context.Context) (*Job, error) {
	scratch := engine.Scratch{Dirs: conf.ScratchFolders(p.Settings), Advice: "set " + conf.ScratchDirs.Name + " to a folder that you can write to and that has room"}
	ctx, kill := context.WithCancelCause(ctx)
	staging, publish, err := p.stage(ctx, scratch)
	if err != nil {
		kill(nil)
		return nil, err
	}
	if err = p.files.Unpack(p.Settings); err == nil {
		err = p.sample(ctx)
	}
	if err != nil {
		kill(nil)
		return nil, errors.Join(err, staging.Discard())
	}
	job := &Job{
		id:      ids.Job(fmt.Sprintf("job_local%d_%04d", rand.Int32(), localJobs.Add(1))),
		display: p.display, kill: kill, done: make(chan struct{}),
	}
	logger, budget := p.display.logger, localBudget(p.Settings)
	logger.Info(fmt.Sprintf("number of splits:%d", len(p.splits)))
	logger.Info("Running job: " + job.ID())
	logger.Debug("Memory budget", "total", budget.Total, "cores", budget.Cores, "perCore", budget.Region, "runs", budget.Runs, "heap", budget.Heap)

	var told sync.Map
	notify := func(topic, message string) {
		if _, again := told.LoadOrStore(topic, true); !again {
			logger.Warn(message)
		}
	}
	runner := engine.NewRunner(engine.Job{
		ID: job.id, Program: p.Program, Settings: p.Settings, Reduces: p.reduces, Staging: staging,
		Exchange: engine.InMemory(), Secrets: p.Secrets, Stdin: p.Stdin, Logger: logger,
		Notify: notify, SideFiles: p.files, Boundaries: p.boundaries,
	}, budget, scratch)
	master := p.localMaster(budget.Cores, publish, notify)
	job.status = func() Status {
		s := master.Status()
		return Status{
			State: stateOf(s.State), Map: s.Map, Reduce: s.Reduce, Reduces: p.reduces, BytesRead: s.BytesRead,
			Counters: s.Counters, Times: s.Times, Err: s.Cause,
		}
	}
	go func() {
		defer close(job.done)
		defer job.kill(nil)
		master.Run(ctx, appmaster.InProcess(master, p.localWorker(runner), budget.Cores))
		awaitTasks(master, runner)
		p.files.Close()
		if err := staging.Discard(); err != nil {
			logger.Warn(fmt.Sprintf("%s is left for a later job to clear: %v", staging.Dir, err))
		}
	}()
	return job, nil
}

// stage makes the folder that tasks write in, and returns how to publish from it.
func (p *plan) stage(ctx context.Context, scratch engine.Scratch) (*commit.Staging, func([]commit.Part) error, error) {
	if !p.prints() {
		staging, err := p.target.Prepare()
		return staging, func(parts []commit.Part) error { return staging.Publish(p.target, parts) }, err
	}
	staging, err := commit.PrepareScratch(scratch.Dirs[0])
	if err != nil {
		return nil, nil, scratch.Explain(err)
	}
	return staging, func(parts []commit.Part) error {
		// Printing is no commit: it waits on a reader, and can be killed meanwhile.
		printed := make(chan error, 1)
		go func() { printed <- p.print(ctx, staging, parts) }()
		select {
		case err := <-printed:
			if errors.Is(err, syscall.EPIPE) { // as after "| head"
				return nil
			}
			return err
		case <-ctx.Done():
			return fmt.Errorf("it was %w as it printed its output: %w", ErrKilled, context.Cause(ctx))
		}
	}, nil
}

func (p *plan) localMaster(cores int, publish func([]commit.Part) error, notify func(topic, message string)) *appmaster.Master {
	mapCores, reduceCores := min(localCores(conf.LocalMaps, p.Settings), cores), min(localCores(conf.LocalReduces, p.Settings), cores)
	config := appmaster.Config{
		Maps:        appmaster.Pack(p.splits, mapCores),
		MapCores:    mapCores,
		ReduceCores: max(reduceCores/max(p.reduces, 1), 1),
		Hidden:      p.hidden,
		Publish:     publish, Logger: p.display.logger, Notify: notify,
	}
	// A local task that failed would fail again, so it gets one attempt.
	config.Tracker = tracker.Config{
		Maps:        tracker.Tasks{Count: len(config.Maps), MaxRunning: mapCores, MaxFailures: 1},
		Reduces:     tracker.Tasks{Count: p.reduces, MaxRunning: reduceCores, MaxFailures: 1},
		MaxCounters: conf.MaxCounters.Get(p.Settings),
	}
	return appmaster.New(config)
}

func (p *plan) localWorker(runner *engine.Runner) appmaster.Worker {
	if p.Program.Shape().Scripted {
		return appmaster.Scripts{Runner: runner, Settings: p.Settings}
	}
	return runner
}

// awaitTasks frees the runner once its tasks have returned, and waits a while for that.
func awaitTasks(master *appmaster.Master, runner *engine.Runner) {
	freed := make(chan struct{})
	go func() {
		defer close(freed)
		master.Wait()
		runner.Close()
	}()
	select {
	case <-freed:
	case <-time.After(stopGrace):
	}
}

func localCores(key conf.Key[int], settings *conf.Settings) int {
	if n := key.Get(settings); n != conf.Auto {
		return n
	}
	return machine.Cores()
}

func localBudget(settings *conf.Settings) engine.Budget {
	total := conf.LocalMemory.Get(settings) << 20
	if total < 0 {
		total = max(machine.Memory()/2, 64<<20)
	}
	return engine.NewBudget(total, max(localCores(conf.LocalMaps, settings), localCores(conf.LocalReduces, settings)), conf.LocalMemory.Name)
}
