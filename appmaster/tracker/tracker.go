// Package tracker decides which task of a job runs on which worker, how many
// workers the job wants, and when it commits or fails.
//
// It is a pure state machine: Step takes an event and returns effects, with no
// I/O, clock or goroutine. Local mode and a cluster's application master drive
// the same tracker, so a scenario replays exactly. Its API is not stable.
package tracker

import (
	"fmt"

	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/ids"
)

// A Worker runs one attempt at a time, of either phase.
type Worker string

// Config is the fixed part of a job.
type Config struct {
	Maps, Reduces Tasks
	MaxCounters   int
	// Remote says that map output is fetched from nodes. Reducers then start
	// while the last maps run, and output may be lost.
	Remote bool
	// FirstAttempt is the least number of an attempt. It keeps them apart from an earlier master's.
	FirstAttempt int
	// A worker has MemoryMB, and up to MaxMemoryMB once a task has outgrown that.
	MemoryMB, MaxMemoryMB int64
	// NodeFailures in a row have a node shunned, unless that is 0.
	NodeFailures int
	// Hosts, unless it is nil, has for each map the hosts that hold its input.
	Hosts [][]string
}

// Tasks describes the tasks of one phase.
type Tasks struct {
	Count int
	// MaxRunning may run at once. MaxFailures of one task fail the job.
	MaxRunning, MaxFailures int
}

// State is the stage that a job or an attempt is in.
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
	counters      counters.Set

	workers map[Worker]*worker
	coming  map[Worker]*newcomer
	idle    []*worker
	busy    map[ids.Attempt]*worker
	nodes   map[string]*reputation
	local   map[string][]int // by host, the maps that may be untried
	limit   Limit
	wanted  Want
	// memory is what new workers should have.
	memory int64
	// inputs is a digest of every map's last success.
	inputs uint64
	// troubled says that a map has had to run again.
	troubled bool
	// patience is for how many more ticks a worker may come in place of an evicted reducer's.
	patience int

	effects []Effect
}

type worker struct {
	name    Worker
	node    string
	memory  int64
	retired bool
	attempt ids.Attempt // zero if it is idle
}

type phase struct {
	Tasks
	kind                     ids.Phase
	launched, failed, killed counters.Key
	tasks                    []task
	pending                  []int // by index, in the order in which they will start
	stragglers               []int // tasks that should get a second attempt
	// running counts tasks, and copies their attempts beyond one each.
	running, copies, done int
	counters              counters.Set
}

type task struct {
	// next is the number of its next attempt. Mishaps are attempts that ended through no fault of its own.
	next, failures, losses, mishaps int
	firstFailure                    error
	failedOn                        []string
	needsMB                         int64
	running                         []*worker
	done                            bool
	// The last success, which may since have been lost.
	output engine.MapOutput
	result *Result
}

// A Result is what is kept of a success.
type Result struct {
	Counters counters.Packed
	Parts    []commit.Part
	// Digest is that of a map's output, or of all that a reducer read.
	Digest uint64
}

// New returns the tracker of a job that has not started.
func New(config Config) *Tracker {
	t := &Tracker{
		config: config, counters: counters.Set{}, workers: map[Worker]*worker{}, busy: map[ids.Attempt]*worker{},
		coming: map[Worker]*newcomer{}, nodes: map[string]*reputation{}, memory: config.MemoryMB, local: byHost(config.Hosts),
		maps:    phase{Tasks: config.Maps, kind: ids.Map, launched: counters.LaunchedMaps, failed: counters.FailedMaps, killed: counters.KilledMaps},
		reduces: phase{Tasks: config.Reduces, kind: ids.Reduce, launched: counters.LaunchedReduces, failed: counters.FailedReduces, killed: counters.KilledReduces},
	}
	for _, p := range []*phase{&t.maps, &t.reduces} {
		p.tasks, p.counters = make([]task, p.Count), counters.Set{}
		for i := range p.Count {
			p.pending, p.tasks[i].next = append(p.pending, i), config.FirstAttempt
		}
	}
	return t
}

// State returns the job's state.
func (t *Tracker) State() State { return t.state }

// Counters returns the sum over each task's last success. The caller must not change it.
func (t *Tracker) Counters() counters.Set { return t.counters }

// A Tally describes a phase. Counters is its tasks' part of the job's, and must not be changed.
type Tally struct {
	Done, Running, Waiting int
	Counters               counters.Set
}

// Tallies returns how far each phase is.
func (t *Tracker) Tallies() (maps, reduces Tally) { return t.maps.tally(), t.reduces.tally() }

func (p *phase) tally() Tally { return Tally{p.done, p.running, len(p.pending), p.counters} }

// Done reports whether a task has succeeded, and need not run again.
func (t *Tracker) Done(id ids.Task) bool { return t.phaseOf(id).tasks[id.Index].done }

func (t *Tracker) phaseOf(id ids.Task) *phase {
	if id.Phase == ids.Reduce {
		return &t.reduces
	}
	return &t.maps
}

// Step applies an event, and returns what must be done about it. An event that
// is late or repeated changes nothing.
func (t *Tracker) Step(event Event) []Effect {
	t.effects = nil
	if e, ok := event.(CommitEnded); ok && t.state == Committing && e.Err != nil {
		t.end(Failed, e.Err)
	} else if ok && t.state == Committing {
		t.end(Succeeded, nil)
	}
	if t.state != Running {
		return t.effects
	}
	switch e := event.(type) {
	case Start:
		t.recall(e.Earlier)
	case WorkerComing:
		t.coming[e.Worker] = &newcomer{node: e.Node}
	case WorkerJoined:
		delete(t.coming, e.Worker)
		if t.workers[e.Worker] == nil {
			t.workers[e.Worker] = &worker{name: e.Worker, node: e.Node, memory: e.MemoryMB}
			t.idle, t.patience = append(t.idle, t.workers[e.Worker]), 0
		}
	case WorkerLost:
		delete(t.coming, e.Worker)
		t.loseWorker(t.workers[e.Worker])
	case Retire:
		t.retire(t.workers[e.Worker])
	case NodeLeft:
		t.loseNode(e)
	case Limit:
		t.limit = e
	case Tick:
		t.patience = max(t.patience-1, 0)
		t.age()
	case Straggling:
		t.speculate(e.Attempt)
	case KillAttempt:
		if w := t.busy[e.Attempt]; w != nil {
			t.release(w, errAsked)
		}
	case AttemptSucceeded:
		t.succeed(e)
	case AttemptFailed:
		t.fail(e)
	case Kill:
		t.end(Killed, e.Reason)
	case Abort:
		t.end(Failed, e.Err)
	}
	if t.state == Running {
		t.schedule()
	}
	return t.effects
}

func (t *Tracker) end(state State, cause error) {
	t.state = state
	for _, w := range t.working(ids.Map, ids.Reduce) {
		t.abandon(w, errJobEnded)
	}
	t.effects = append(t.effects, Finish{State: state, Cause: cause})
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
