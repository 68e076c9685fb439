// Package appmaster drives one job: it packs splits into tasks, feeds a tracker
// with what happens to them, and carries out what the tracker decides.
//
// It knows neither how a task is run nor where. Its API is not stable.
package appmaster

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/bobbin-mr/bobbin/appmaster/tracker"
	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/input"
)

// A Worker runs attempts, one at a time.
type Worker interface {
	Run(ctx context.Context, task engine.Task, progress *engine.Progress) (engine.Result, error)
}

// Config is a planned job.
type Config struct {
	// Maps holds the splits of each map task.
	Maps        [][]input.Split
	Tracker     tracker.Config
	ReduceCores int
	Workers     map[tracker.Worker]Worker
	Publish     func(parts []commit.Part) error
	Logger      *slog.Logger
}

// Status is a job's state at one moment.
type Status struct {
	State tracker.State
	// Cause says why the job failed or was killed.
	Cause error
	// Map and Reduce are how much of each phase is done, from 0 to 1.
	Map, Reduce float64
	// BytesRead is how much of the input files has been read.
	BytesRead int64
	// Counters is the sum over the tasks that have succeeded.
	Counters counters.Set
}

// A Master runs one job.
type Master struct {
	config   Config
	events   chan tracker.Event
	finished chan struct{}
	attempts sync.WaitGroup

	mu       sync.Mutex // guards what follows
	tracker  *tracker.Tracker
	progress map[ids.Task]*engine.Progress // of each task's latest attempt
	done     map[ids.Task]bool
	cause    error
}

// New returns the master of a job that has not started.
func New(config Config) *Master {
	return &Master{
		config: config, tracker: tracker.New(config.Tracker),
		events: make(chan tracker.Event), finished: make(chan struct{}),
		progress: map[ids.Task]*engine.Progress{}, done: map[ids.Task]bool{},
	}
}

// Run runs the job until its outcome is settled; see Status for that. Ending
// ctx kills the job. Attempts may outlive Run; see Wait.
func (m *Master) Run(ctx context.Context) {
	defer close(m.finished)
	// Attempts are stopped by the tracker's decision and not by ctx, or their
	// failures could be heard of before the kill.
	attempts, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()

	for name := range m.config.Workers {
		m.step(attempts, tracker.WorkerJoined{Worker: name})
	}
	for killed, over := ctx.Done(), false; !over; {
		select {
		case event := <-m.events:
			if ctx.Err() != nil { // a kill that came first must win
				over = m.step(attempts, tracker.Kill{Reason: context.Cause(ctx)})
			}
			over = m.step(attempts, event) || over
		case <-killed:
			over, killed = m.step(attempts, tracker.Kill{Reason: context.Cause(ctx)}), nil
		}
	}
}

// Wait returns when every attempt that Run started has returned.
func (m *Master) Wait() { m.attempts.Wait() }

// step applies an event, and reports whether it ended the job.
func (m *Master) step(ctx context.Context, event tracker.Event) (over bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if e, ok := event.(tracker.AttemptSucceeded); ok {
		m.done[e.Attempt.Task] = true
	}
	for _, effect := range m.tracker.Step(event) {
		switch e := effect.(type) {
		case tracker.Launch:
			progress := new(engine.Progress)
			m.progress[e.Attempt.Task] = progress
			m.spawn(func() tracker.Event { return m.runAttempt(ctx, e, progress) })
		case tracker.Commit:
			m.spawn(func() tracker.Event { return tracker.CommitEnded{Err: m.config.Publish(e.Parts)} })
		case tracker.Finish:
			m.cause, over = e.Cause, true
		}
	}
	return over
}

// spawn does slow work beside the loop, and sends the loop its outcome.
func (m *Master) spawn(work func() tracker.Event) {
	m.attempts.Go(func() {
		select {
		case m.events <- work():
		case <-m.finished:
		}
	})
}

func (m *Master) runAttempt(ctx context.Context, launch tracker.Launch, progress *engine.Progress) tracker.Event {
	task := engine.Task{Attempt: launch.Attempt, Maps: launch.Maps, Cores: m.config.ReduceCores}
	if launch.Attempt.Phase == ids.Map {
		task.Splits = m.config.Maps[launch.Attempt.Index]
	}
	start := time.Now()
	result, err := m.config.Workers[launch.Worker].Run(ctx, task, progress)
	m.config.Logger.Debug("Attempt ended", "attempt", launch.Attempt, "splits", len(task.Splits),
		"bytes", progress.Done.Load(), "took", time.Since(start).Round(time.Microsecond), "ok", err == nil)
	if err != nil {
		return tracker.AttemptFailed{Attempt: launch.Attempt, Err: err}
	}
	return tracker.AttemptSucceeded{Attempt: launch.Attempt, Counters: result.Counters, Parts: result.Parts}
}

// Status returns the job's state now. It may be called at any time.
func (m *Master) Status() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := Status{State: m.tracker.State(), Cause: m.cause, Counters: maps.Clone(m.tracker.Counters())}
	var total float64
	for i, splits := range m.config.Maps {
		task, weight := ids.Task{Phase: ids.Map, Index: i}, 0.0
		for _, split := range splits {
			weight += float64(split.Cost())
		}
		s.Map, total = s.Map+weight*m.fraction(task), total+weight
		if progress := m.progress[task]; progress != nil {
			s.BytesRead += progress.Done.Load()
		}
	}
	for i := range m.config.Tracker.Reduces.Count {
		s.Reduce += m.fraction(ids.Task{Phase: ids.Reduce, Index: i})
	}
	s.Map, s.Reduce = s.Map/max(total, 1), s.Reduce/float64(max(m.config.Tracker.Reduces.Count, 1))
	if total == 0 {
		s.Map = 1
	}
	return s
}

func (m *Master) fraction(task ids.Task) float64 {
	if m.done[task] {
		return 1
	}
	if progress := m.progress[task]; progress != nil {
		return progress.Fraction()
	}
	return 0
}
