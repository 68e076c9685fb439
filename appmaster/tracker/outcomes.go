package tracker

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/ids"
)

// ErrOutOfMemory is wrapped by the failure of an attempt whose worker outgrew its memory.
var ErrOutOfMemory = errors.New("out of memory")

// Why attempts are killed.
var (
	errAsked      = errors.New("a user asked for that")
	errJobEnded   = errors.New("the job had no more use for it")
	errMadeWay    = errors.New("it made way for a map")
	errOvertaken  = errors.New("another attempt finished first")
	errOtherInput = errors.New("a map that ran again gave other output")
	errWorkerLost = errors.New("its worker was lost")
)

// maxMishaps ends a job with a task that takes every worker or disk with it.
const maxMishaps = 50

// settle ends a worker's attempt, and leaves the worker idle.
func (t *Tracker) settle(w *worker, e Settle) (*phase, *task) {
	e.Attempt = w.attempt
	delete(t.busy, e.Attempt)
	w.attempt, t.idle, t.effects = ids.Attempt{}, append(t.idle, w), append(t.effects, e)
	p := t.phaseOf(e.Attempt.Task)
	task := &p.tasks[e.Attempt.Index]
	p.stragglers = slices.DeleteFunc(p.stragglers, func(index int) bool { return index == e.Attempt.Index })
	if task.running = slices.DeleteFunc(task.running, func(other *worker) bool { return other == w }); len(task.running) > 0 {
		p.copies--
		return p, task
	}
	p.running--
	if task.running = nil; e.State != Succeeded && !task.done {
		p.pending = slices.Insert(p.pending, 0, e.Attempt.Index)
	}
	return p, task
}

// abandon ends a worker's attempt at no cost to its task.
func (t *Tracker) abandon(w *worker, cause error) *task {
	p, task := t.settle(w, Settle{State: Killed, Cause: cause})
	t.counters[p.killed]++
	return task
}

// mishap is abandon for a cause that might be the task's own, and so might never pass.
func (t *Tracker) mishap(w *worker, cause error) {
	id := w.attempt.Task
	task := t.abandon(w, cause)
	if task.mishaps++; task.mishaps >= maxMishaps {
		t.end(Failed, fmt.Errorf("task %v was cut short %d times, last since: %w", id, maxMishaps, cause))
	}
}

// forget drops a worker that is idle.
func (t *Tracker) forget(w *worker) {
	delete(t.workers, w.name)
	t.idle = slices.DeleteFunc(t.idle, func(other *worker) bool { return other == w })
}

// release gives a worker back. Cause says why its attempt ends, if it has one.
func (t *Tracker) release(w *worker, cause error) {
	if w.attempt != (ids.Attempt{}) {
		t.abandon(w, cause)
	}
	t.forget(w)
	t.effects = append(t.effects, Release{w.name})
}

func (t *Tracker) loseWorker(w *worker) {
	if w == nil {
		return
	}
	if w.attempt != (ids.Attempt{}) {
		t.mishap(w, errWorkerLost)
	}
	t.forget(w)
}

// working returns the workers that are running attempts of the phases, in the order of those.
func (t *Tracker) working(phases ...ids.Phase) (workers []*worker) {
	for attempt, w := range t.busy {
		if slices.Contains(phases, attempt.Phase) {
			workers = append(workers, w)
		}
	}
	slices.SortFunc(workers, func(a, b *worker) int { return a.attempt.Compare(b.attempt) })
	return workers
}

func (t *Tracker) succeed(e AttemptSucceeded) {
	w := t.busy[e.Attempt]
	if w == nil {
		return
	}
	result := &Result{Counters: e.Counters.Pack(), Parts: e.Parts, Digest: uint64(e.Digest)}
	if e.Attempt.Phase == ids.Reduce {
		result.Digest = t.inputs
	}
	p, task := t.settle(w, Settle{State: Succeeded, Result: result})
	t.credit(w.node)
	if p.kind == ids.Map && task.result != nil && task.result.Digest != result.Digest {
		t.redoReduces()
	}
	t.keep(p, engine.MapOutput{Attempt: e.Attempt, Node: w.node}, result)
	for len(task.running) > 0 {
		t.release(task.running[0], errOvertaken)
	}
	if err := t.counters.CheckLimit(t.config.MaxCounters); err != nil {
		t.end(Failed, err)
	} else if p.kind == ids.Map {
		t.offer(task.output)
	}
}

// keep makes a result its task's, in place of any earlier one.
func (t *Tracker) keep(p *phase, output engine.MapOutput, result *Result) {
	task := &p.tasks[output.Attempt.Index]
	if task.result != nil {
		t.count(p, output.Attempt.Index, task.result, -1)
	}
	t.count(p, output.Attempt.Index, result, 1)
	p.done++
	task.done, task.result, task.output = true, result, output
	if !t.config.Remote { // only a rerun needs the counters, and 100,000 tasks make them large
		task.result = &Result{Parts: result.Parts}
	}
}

// count adds a task's result to the job's sums, or with a sign of -1 takes it out.
func (t *Tracker) count(p *phase, index int, r *Result, sign int64) {
	t.counters.AddPacked(r.Counters, sign)
	if p.counters.AddPacked(r.Counters, sign); p.kind == ids.Map {
		hi, lo := bits.Mul64(r.Digest<<32|uint64(index)^0x9e3779b97f4a7c15, 0xd6e8feb86659fd93)
		t.inputs += uint64(sign) * (hi ^ lo)
	}
}

func (t *Tracker) offer(output engine.MapOutput) {
	if t.reduces.running > 0 {
		t.effects = append(t.effects, Offer{output})
	}
}

// redoReduces follows a map whose rerun gave other output. A reducer that read
// the old one, beside one that reads the new, could lose records or double them.
func (t *Tracker) redoReduces() {
	for _, w := range t.working(ids.Reduce) {
		t.release(w, errOtherInput)
	}
	for i := range t.reduces.tasks {
		t.reduces.undo(i)
	}
}

func (p *phase) undo(index int) {
	if task := &p.tasks[index]; task.done {
		task.done = false
		p.done--
		p.pending = append(p.pending, index)
	}
}

func (t *Tracker) fail(e AttemptFailed) {
	w := t.busy[e.Attempt]
	if w == nil {
		return
	}
	if lost, ok := errors.AsType[*engine.FetchError](e.Err); ok {
		t.abandon(w, e.Err)
		t.loseOutput(lost)
		return
	}
	task := &t.phaseOf(e.Attempt.Task).tasks[e.Attempt.Index]
	_, disk := errors.AsType[engine.DiskError](e.Err)
	switch {
	case disk && t.config.Remote:
		t.mishap(w, e.Err)
		t.blame(task, w.node, t.config.NodeFailures)
	case errors.Is(e.Err, ErrOutOfMemory) && t.grow(task, w.memory):
		p, _ := t.settle(w, Settle{State: Failed, Cause: e.Err})
		t.counters[p.failed]++
	default:
		t.settle(w, Settle{State: Failed, Cause: e.Err})
		t.blame(task, w.node, 1)
		t.charge(e.Attempt.Task, e.Err)
	}
	// What failed may have left the worker in any state, so the retry gets another.
	if t.state == Running {
		t.release(w, nil)
	}
}

// charge counts a failure of a task's own.
func (t *Tracker) charge(id ids.Task, cause error) {
	p := t.phaseOf(id)
	task := &p.tasks[id.Index]
	t.counters[p.failed]++
	if task.failures++; task.failures == 1 {
		task.firstFailure = cause
	}
	if task.failures >= p.MaxFailures {
		t.end(Failed, &TaskError{Task: id, Failures: task.failures, Err: task.firstFailure})
	}
}

// grow doubles the memory for a task that outgrew so much, and reports whether
// it could. Other tasks are likely to need as much, so every new worker gets it.
func (t *Tracker) grow(task *task, had int64) bool {
	task.needsMB = t.allowed(2 * had)
	t.memory, t.troubled = max(t.memory, task.needsMB), true
	return task.needsMB > had
}

func (t *Tracker) workerMemory() int64 { return t.allowed(t.memory) }

func (t *Tracker) allowed(memory int64) int64 {
	if t.limit.MemoryMB > 0 {
		memory = min(memory, t.limit.MemoryMB)
	}
	return max(min(memory, t.config.MaxMemoryMB), t.config.MemoryMB)
}
