// Package appmaster drives one job: it packs splits into tasks, feeds a tracker
// with what happens to them, and carries out what the tracker decides.
//
// It knows neither how a task is run nor where. Its API is not stable.
package appmaster

import (
	"context"
	"errors"
	"log/slog"
	"math"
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
	Want(tracker.Want)
	// Release takes a worker back.
	Release(tracker.Worker)
}

// Config is a planned job.
type Config struct {
	// Maps holds the splits of each map task.
	Maps    [][]input.Split
	Tracker tracker.Config
	// MapCores are shared among the map tasks by their sizes, and each reducer has ReduceCores.
	MapCores, ReduceCores int
	// Hidden is how many files the listing skipped.
	Hidden  int
	Publish func(parts []commit.Part) error
	Logger  *slog.Logger
	// Notify takes a warning for the user, who should see only the first on each topic.
	Notify func(topic, message string)

	// The rest is for a cluster. Earlier are the attempts of the job's earlier masters.
	Earlier []tracker.Past
	// Speculate holds the phases whose stragglers get a second attempt.
	Speculate []ids.Phase
	// Record is told of each attempt as it ends, and Left of each tracker.NodeLeft, in their order.
	Record func(Attempt)
	Left   func()
}

// A Master runs one job.
type Master struct {
	config   Config
	weights  []float64 // each map task's share of the input
	weight   float64   // their sum
	attempts sync.WaitGroup

	posted  sync.Mutex // guards events and workers
	events  []tracker.Event
	workers map[tracker.Worker]Worker
	wake    chan struct{}

	mu      sync.Mutex // guards what follows
	tracker *tracker.Tracker
	running map[ids.Attempt]*running
	read    []int64 // by each map task's last success
	times   counters.Times
	paces   map[ids.Phase]*pace
	cause   error
}

// An Attempt is one run of a task, as it is now.
type Attempt struct {
	tracker.Settle
	Worker         Worker
	Speculative    bool
	Started, Ended time.Time
	Progress       *engine.Progress
	Largest        engine.Largest
}

type running struct {
	Attempt
	stop context.CancelFunc
	feed *engine.Feed // a reducer's
	// alone counts the ticks for which it has been the last reducer.
	alone int
}

// New returns the master of a job that has not started.
func New(config Config) *Master {
	m := &Master{
		tracker: tracker.New(config.Tracker), events: []tracker.Event{tracker.Start{Earlier: config.Earlier}}, wake: make(chan struct{}, 1),
		workers: map[tracker.Worker]Worker{}, running: map[ids.Attempt]*running{}, read: make([]int64, len(config.Maps)),
		paces: map[ids.Phase]*pace{ids.Map: {}, ids.Reduce: {}},
	}
	m.config, m.config.Earlier = config, nil
	for _, splits := range config.Maps {
		m.weights = append(m.weights, float64(cost(splits)))
		m.weight += m.weights[len(m.weights)-1]
	}
	return m
}

// Join offers the job a worker.
func (m *Master) Join(joined tracker.WorkerJoined, w Worker) {
	m.posted.Lock()
	m.workers[joined.Worker] = w
	m.posted.Unlock()
	m.Tell(joined)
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
	switch e := event.(type) {
	case tracker.WorkerLost:
		m.forget(e.Worker)
	case tracker.NodeLeft:
		m.config.Left()
	case tracker.Tick:
		m.findStragglers()
		m.findSkew()
	}
	for _, effect := range m.tracker.Step(event) {
		switch e := effect.(type) {
		case tracker.Want:
			allocator.Want(e)
		case tracker.Release:
			m.forget(e.Worker)
			allocator.Release(e.Worker)
		case tracker.Launch:
			m.launch(ctx, e)
		case tracker.Settle:
			m.settle(e, event)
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
	m.posted.Lock()
	defer m.posted.Unlock()
	delete(m.workers, name)
}

func (m *Master) launch(ctx context.Context, launch tracker.Launch) {
	task, progress := engine.Task{Attempt: launch.Attempt, Cores: m.config.ReduceCores}, new(engine.Progress)
	if launch.Attempt.Phase == ids.Map {
		task.Splits = m.config.Maps[launch.Attempt.Index]
		task.Cores = int(math.Round(float64(m.config.MapCores) * m.weights[launch.Attempt.Index] / m.weight))
	} else {
		task.Maps = &engine.Feed{Maps: len(m.config.Maps)}
		task.Maps.Add(launch.Maps...)
	}
	ctx, stop := context.WithCancel(ctx)
	m.posted.Lock()
	worker := m.workers[launch.Worker]
	m.posted.Unlock()
	start := time.Now()
	m.running[task.Attempt] = &running{stop: stop, feed: task.Maps, Attempt: Attempt{
		Settle: tracker.Settle{Attempt: task.Attempt}, Worker: worker, Speculative: launch.Speculative, Started: start, Progress: progress,
	}}
	m.attempts.Go(func() {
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

// settle follows the end of an attempt, which the event has brought about.
func (m *Master) settle(e tracker.Settle, event tracker.Event) {
	a := m.running[e.Attempt]
	delete(m.running, e.Attempt)
	a.stop()
	a.Settle, a.Ended = e, time.Now()
	times, _ := a.Progress.Times()
	m.times.Add(times)
	if succeeded, ok := event.(tracker.AttemptSucceeded); ok && e.State == tracker.Succeeded {
		if a.Largest = succeeded.Largest; e.Attempt.Phase == ids.Map {
			m.read[e.Attempt.Index] = a.Progress.Done.Load()
		}
		m.explainSkew(a)
		m.paces[e.Attempt.Phase].add(m.sizeOf(a), a.busyTime())
	}
	if m.config.Record != nil {
		m.config.Record(a.Attempt)
	}
}
