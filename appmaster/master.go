// Package appmaster drives one job: it packs splits into tasks, feeds a tracker
// with what happens to them, and carries out what the tracker decides.
//
// It knows neither how a task is run nor where. Its API is not stable.
package appmaster

import (
	"context"
	"errors"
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

// ErrWorkerLost is what Run wraps if the worker went away through no fault of the attempt's.
var ErrWorkerLost = errors.New("the worker was lost")

// An Allocator provides a job's workers, by calling the master's Join and Tell.
// Its methods must not block.
type Allocator interface {
	// Want says how many workers the job can use, counting those that it has, and
	// which nodes new ones had better not be on.
	Want(workers int, avoid []string)
	// Release takes a worker back.
	Release(tracker.Worker)
}

// Config is a planned job.
type Config struct {
	// Maps holds the splits of each map task.
	Maps        [][]input.Split
	Tracker     tracker.Config
	ReduceCores int
	// Hidden is how many files the listing skipped.
	Hidden  int
	Publish func(parts []commit.Part) error
	Logger  *slog.Logger
}

// Status is a job's state at one moment.
type Status struct {
	State tracker.State
	// Cause says why the job failed or was killed.
	Cause error
	// Map and Reduce are how much of each phase is done, from 0 to 1.
	Map, Reduce   float64
	Maps, Reduces tracker.Tally
	// BytesRead is how much of the input files has been read.
	BytesRead int64
	// Counters is the sum over the tasks that have succeeded.
	Counters counters.Set
}

// A Master runs one job.
type Master struct {
	config   Config
	weights  []float64 // each map task's share of the input
	attempts sync.WaitGroup

	posted  sync.Mutex // guards events and workers
	events  []tracker.Event
	workers map[tracker.Worker]Worker
	wake    chan struct{}

	mu       sync.Mutex // guards what follows
	tracker  *tracker.Tracker
	progress map[ids.Task]*engine.Progress // of each task's latest attempt
	running  map[tracker.Worker]*attempt
	cause    error
}

type attempt struct {
	stop context.CancelFunc
	feed *engine.Feed // a reducer's
}

// New returns the master of a job that has not started.
func New(config Config) *Master {
	m := &Master{
		config: config, tracker: tracker.New(config.Tracker), events: []tracker.Event{tracker.Start{}}, wake: make(chan struct{}, 1),
		workers: map[tracker.Worker]Worker{}, progress: map[ids.Task]*engine.Progress{}, running: map[tracker.Worker]*attempt{},
	}
	for _, splits := range config.Maps {
		m.weights = append(m.weights, float64(cost(splits)))
	}
	return m
}

// Join offers the job a worker on a node.
func (m *Master) Join(name tracker.Worker, node string, w Worker) {
	m.posted.Lock()
	m.workers[name] = w
	m.posted.Unlock()
	m.Tell(tracker.WorkerJoined{Worker: name, Node: node})
}

// Tell passes on an event. It never blocks.
func (m *Master) Tell(event tracker.Event) {
	m.posted.Lock()
	defer m.posted.Unlock()
	m.events = append(m.events, event)
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// Run runs the job until its outcome is settled; see Status for that. Ending
// ctx kills the job. Attempts may outlive Run; see Wait.
func (m *Master) Run(ctx context.Context, allocator Allocator) {
	// Attempts are stopped by the tracker's decision and not by ctx, or their
	// failures could be heard of before the kill.
	attempts, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	for killed, tick := ctx.Done(), time.Tick(time.Second); ; {
		m.posted.Lock()
		events := m.events
		m.events = nil
		m.posted.Unlock()
		if ctx.Err() != nil { // a kill that came first must win
			events, killed = append([]tracker.Event{tracker.Kill{Reason: context.Cause(ctx)}}, events...), nil
		}
		for _, event := range events {
			if m.step(attempts, allocator, event) {
				return
			}
		}
		select {
		case <-m.wake:
		case <-killed:
		case <-tick:
			m.Tell(tracker.Tick{})
		}
	}
}

// Wait returns when every attempt that Run started has returned.
func (m *Master) Wait() { m.attempts.Wait() }

// step applies an event, and reports whether it ended the job.
func (m *Master) step(ctx context.Context, allocator Allocator, event tracker.Event) (over bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if lost, ok := event.(tracker.WorkerLost); ok {
		m.forget(lost.Worker)
	}
	for _, effect := range m.tracker.Step(event) {
		switch e := effect.(type) {
		case tracker.Want:
			allocator.Want(e.Workers, e.Avoid)
		case tracker.Release:
			m.forget(e.Worker)
			allocator.Release(e.Worker)
		case tracker.Launch:
			m.launch(ctx, e)
		case tracker.Offer:
			for _, a := range m.running {
				if a.feed != nil {
					a.feed.Add(e.Map)
				}
			}
		case tracker.Commit:
			m.attempts.Go(func() { m.Tell(tracker.CommitEnded{Err: m.config.Publish(e.Parts)}) })
		case tracker.Finish:
			m.cause, over = e.Cause, true
		}
	}
	return over
}

func (m *Master) forget(name tracker.Worker) {
	if a := m.running[name]; a != nil {
		a.stop()
	}
	delete(m.running, name)
	m.posted.Lock()
	defer m.posted.Unlock()
	delete(m.workers, name)
}

func (m *Master) launch(ctx context.Context, launch tracker.Launch) {
	task, progress := engine.Task{Attempt: launch.Attempt, Cores: m.config.ReduceCores}, new(engine.Progress)
	if launch.Attempt.Phase == ids.Map {
		task.Splits = m.config.Maps[launch.Attempt.Index]
	} else {
		task.Maps = &engine.Feed{Maps: len(m.config.Maps)}
		task.Maps.Add(launch.Maps...)
	}
	ctx, stop := context.WithCancel(ctx)
	m.progress[task.Attempt.Task], m.running[launch.Worker] = progress, &attempt{stop, task.Maps}
	m.posted.Lock()
	worker := m.workers[launch.Worker]
	m.posted.Unlock()
	m.attempts.Go(func() {
		defer stop()
		start := time.Now()
		result, err := worker.Run(ctx, task, progress)
		m.config.Logger.Debug("Attempt ended", "attempt", task.Attempt, "worker", launch.Worker, "splits", len(task.Splits),
			"bytes", progress.Done.Load(), "took", time.Since(start).Round(time.Microsecond), "ok", err == nil)
		switch {
		case errors.Is(err, ErrWorkerLost):
			m.Tell(tracker.WorkerLost{Worker: launch.Worker})
		case err != nil:
			m.Tell(tracker.AttemptFailed{Attempt: task.Attempt, Err: err})
		default:
			m.Tell(tracker.AttemptSucceeded{Attempt: task.Attempt, Result: result})
		}
	})
}

// Status returns the job's state now. It may be called at any time.
func (m *Master) Status() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := Status{State: m.tracker.State(), Cause: m.cause, Counters: maps.Clone(m.tracker.Counters())}
	s.Counters[counters.HiddenSkipped] = int64(m.config.Hidden)
	s.Maps, s.Reduces = m.tracker.Tallies()
	var total float64
	for i, weight := range m.weights {
		task := ids.Task{Phase: ids.Map, Index: i}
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
	if m.tracker.Done(task) || m.tracker.State() == tracker.Succeeded {
		return 1
	}
	if progress := m.progress[task]; progress != nil {
		return progress.Fraction()
	}
	return 0
}
