package appmaster

import (
	"maps"
	"time"

	"github.com/bobbin-mr/bobbin/appmaster/tracker"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/ids"
)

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
	// Times is the sum over this master's attempts, and Mean how long a success of each phase took.
	Times counters.Times
	Mean  map[ids.Phase]time.Duration
}

// Status returns the job's state now. It may be called at any time.
func (m *Master) Status() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := Status{State: m.tracker.State(), Cause: m.cause, Counters: maps.Clone(m.tracker.Counters()), Times: m.times}
	s.Counters[counters.HiddenSkipped] = int64(m.config.Hidden)
	s.Maps, s.Reduces = m.tracker.Tallies()
	s.Maps.Counters, s.Reduces.Counters = maps.Clone(s.Maps.Counters), maps.Clone(s.Reduces.Counters)
	s.Mean = map[ids.Phase]time.Duration{}
	for phase, p := range m.paces {
		s.Mean[phase] = p.took / time.Duration(max(p.tasks, 1))
	}
	furthest := map[ids.Task]*running{}
	for id, a := range m.running {
		times, _ := a.Progress.Times()
		s.Times.Add(times)
		if other := furthest[id.Task]; other == nil || a.Progress.Fraction() > other.Progress.Fraction() {
			furthest[id.Task] = a
		}
	}
	for i, weight := range m.weights {
		if m.tracker.Done(ids.Task{Phase: ids.Map, Index: i}) {
			s.Map, s.BytesRead = s.Map+weight, s.BytesRead+m.read[i]
		}
	}
	s.Reduce = float64(s.Reduces.Done)
	for task, a := range furthest {
		if task.Phase == ids.Map {
			s.Map, s.BytesRead = s.Map+m.weights[task.Index]*a.Progress.Fraction(), s.BytesRead+a.Progress.Done.Load()
		} else {
			s.Reduce += a.Progress.Fraction()
		}
	}
	s.Map, s.Reduce = s.Map/max(m.weight, 1), s.Reduce/float64(max(m.config.Tracker.Reduces.Count, 1))
	if s.Map = Unfinished(s.Map); s.Maps.Done == len(m.weights) || s.State == tracker.Committing || s.State == tracker.Succeeded {
		s.Map = 1
	}
	if s.Reduces.Done < m.config.Tracker.Reduces.Count {
		s.Reduce = Unfinished(s.Reduce)
	}
	return s
}

// Unfinished keeps the progress of work that has not succeeded from showing as
// 100%. Progress is by input read, and a task may hang or fail after its last byte.
func Unfinished(progress float64) float64 { return min(progress, 0.99) }

// EachRunning calls visit for each attempt that is running. None ends meanwhile.
func (m *Master) EachRunning(visit func(Attempt)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, a := range m.running {
		visit(a.Attempt)
	}
}
