// Package tracker decides which task of a job runs on which worker, and when
// the job commits or fails.
//
// It is a pure state machine: Step takes an event and returns effects, with no
// I/O, clock or goroutine. Local mode and a cluster's application master drive
// the same tracker, so a scenario replays exactly. Its API is not stable.
package tracker

import (
	"fmt"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/ids"
)

// A Worker runs one attempt at a time.
type Worker string

// Config is the fixed part of a job.
type Config struct {
	Maps, Reduces Tasks
	MaxCounters   int
}

// Tasks describes the tasks of one phase.
type Tasks struct {
	Count int
	// MaxRunning may run at once. MaxFailures of one task fail the job.
	MaxRunning, MaxFailures int
}

// State is the stage that a job is in.
type State int

// A job that is Committing can no longer be killed.
const (
	Running State = iota
	Committing
	Succeeded
	Failed
	Killed
)

func (s State) String() string {
	return [...]string{"RUNNING", "COMMITTING", "SUCCEEDED", "FAILED", "KILLED"}[s]
}

// A Tracker is the state of one job.
type Tracker struct {
	config        Config
	state         State
	maps, reduces phase
	idle          []Worker
	busy          map[ids.Attempt]Worker
	counters      counters.Set
	effects       []Effect
}

type phase struct {
	Tasks
	kind             ids.Phase
	launched, failed counters.Key
	tasks            []task
	pending          []int // by index, in the order in which they will start
	running, done    int
}

type task struct {
	attempts, failures int
	firstFailure       error
	winner             ids.Attempt
	parts              []commit.Part
}

// New returns the tracker of a job that has no workers yet.
func New(config Config) *Tracker {
	return &Tracker{
		config:  config,
		maps:    newPhase(ids.Map, config.Maps, counters.LaunchedMaps, counters.FailedMaps),
		reduces: newPhase(ids.Reduce, config.Reduces, counters.LaunchedReduces, counters.FailedReduces),
		busy:    map[ids.Attempt]Worker{}, counters: counters.Set{},
	}
}

func newPhase(kind ids.Phase, tasks Tasks, launched, failed counters.Key) phase {
	p := phase{Tasks: tasks, kind: kind, launched: launched, failed: failed, tasks: make([]task, tasks.Count)}
	for i := range tasks.Count {
		p.pending = append(p.pending, i)
	}
	return p
}

// State returns the job's state.
func (t *Tracker) State() State { return t.state }

// Counters returns the sum over successful attempts. The caller must not change it.
func (t *Tracker) Counters() counters.Set { return t.counters }

// Step applies an event, and returns what must be done about it. An event that
// is late or repeated changes nothing.
func (t *Tracker) Step(event Event) []Effect {
	t.effects = nil
	switch e := event.(type) {
	case WorkerJoined:
		t.idle = append(t.idle, e.Worker)
	case AttemptSucceeded:
		t.succeed(e)
	case AttemptFailed:
		t.fail(e)
	case Kill:
		if t.state == Running {
			t.end(Killed, e.Reason)
		}
	case CommitEnded:
		if t.state == Committing && e.Err != nil {
			t.end(Failed, e.Err)
		} else if t.state == Committing {
			t.end(Succeeded, nil)
		}
	}
	if t.state == Running {
		t.schedule()
	}
	return t.effects
}

// settle frees the worker of a running attempt, and returns its phase and task.
func (t *Tracker) settle(attempt ids.Attempt) (*phase, *task) {
	worker, running := t.busy[attempt]
	if !running {
		return nil, nil
	}
	delete(t.busy, attempt)
	t.idle = append(t.idle, worker)
	p := &t.maps
	if attempt.Phase == ids.Reduce {
		p = &t.reduces
	}
	p.running--
	return p, &p.tasks[attempt.Index]
}

func (t *Tracker) succeed(e AttemptSucceeded) {
	p, task := t.settle(e.Attempt)
	if p == nil {
		return
	}
	p.done++
	task.winner, task.parts = e.Attempt, e.Parts
	t.counters.Add(e.Counters)
	if err := t.counters.CheckLimit(t.config.MaxCounters); err != nil {
		t.end(Failed, err)
	}
}

func (t *Tracker) fail(e AttemptFailed) {
	p, task := t.settle(e.Attempt)
	if p == nil {
		return
	}
	t.counters[p.failed]++
	if task.failures++; task.failures == 1 {
		task.firstFailure = e.Err
	}
	if task.failures < p.MaxFailures {
		p.pending = slices.Insert(p.pending, 0, e.Attempt.Index)
		return
	}
	t.end(Failed, &TaskError{Task: e.Attempt.Task, Failures: task.failures, Err: task.firstFailure})
}

func (t *Tracker) end(state State, cause error) {
	t.state = state
	clear(t.busy)
	t.effects = append(t.effects, Finish{State: state, Cause: cause})
}

func (t *Tracker) schedule() {
	switch {
	case t.maps.done < t.maps.Count:
		t.launch(&t.maps, nil)
	case t.reduces.done < t.reduces.Count:
		t.launch(&t.reduces, t.maps.winners())
	default:
		t.state = Committing
		t.effects = append(t.effects, Commit{Parts: append(t.maps.parts(), t.reduces.parts()...)})
	}
}

func (t *Tracker) launch(p *phase, maps []ids.Attempt) {
	for len(p.pending) > 0 && len(t.idle) > 0 && p.running < p.MaxRunning {
		index, worker := p.pending[0], t.idle[0]
		p.pending, t.idle = p.pending[1:], t.idle[1:]
		attempt := ids.Attempt{Task: ids.Task{Phase: p.kind, Index: index}, Number: p.tasks[index].attempts}
		p.tasks[index].attempts++
		p.running++
		t.busy[attempt] = worker
		t.counters[p.launched]++
		t.effects = append(t.effects, Launch{Worker: worker, Attempt: attempt, Maps: maps})
	}
}

func (p *phase) winners() (attempts []ids.Attempt) {
	for i := range p.tasks {
		attempts = append(attempts, p.tasks[i].winner)
	}
	return attempts
}

func (p *phase) parts() (parts []commit.Part) {
	for i := range p.tasks {
		parts = append(parts, p.tasks[i].parts...)
	}
	return parts
}

// A TaskError is why a task failed its job: the first of its failures, since
// later ones are often mere consequences.
type TaskError struct {
	Task     ids.Task
	Failures int
	Err      error
}

func (e *TaskError) Error() string {
	if e.Failures > 1 {
		return fmt.Sprintf("task %v failed %d times, first with: %v", e.Task, e.Failures, e.Err)
	}
	return fmt.Sprintf("task %v failed: %v", e.Task, e.Err)
}

func (e *TaskError) Unwrap() error { return e.Err }
