package tracker

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/ids"
)

// maxLosses ends a job whose map output can never be fetched, as when nodes cannot reach each other.
const maxLosses = 10

// settle ends a running attempt, and leaves its worker idle. It returns nil for any other.
func (t *Tracker) settle(attempt ids.Attempt) (*worker, *phase, *task) {
	w := t.busy[attempt]
	if w == nil {
		return nil, nil, nil
	}
	delete(t.busy, attempt)
	w.attempt, t.idle = ids.Attempt{}, append(t.idle, w)
	p := t.phaseOf(attempt.Task)
	p.running--
	return w, p, &p.tasks[attempt.Index]
}

func (p *phase) requeue(index int) { p.pending = slices.Insert(p.pending, 0, index) }

// drop forgets a worker. Its attempt, if it has one, runs again at no cost to the task.
func (t *Tracker) drop(w *worker) {
	if w == nil {
		return
	}
	if attempt := w.attempt; attempt != (ids.Attempt{}) {
		_, p, _ := t.settle(attempt)
		t.counters[p.killed]++
		p.requeue(attempt.Index)
	}
	delete(t.workers, w.name)
	t.idle = slices.DeleteFunc(t.idle, func(other *worker) bool { return other == w })
}

func (t *Tracker) release(w *worker) {
	t.drop(w)
	t.effects = append(t.effects, Release{w.name})
}

func (t *Tracker) succeed(e AttemptSucceeded) {
	w, p, task := t.settle(e.Attempt)
	if w == nil {
		return
	}
	if earlier := task.result; earlier != nil {
		for key, n := range earlier.Counters {
			t.counters[key] -= n
		}
		if p.kind == ids.Map && earlier.Digest != e.Digest {
			t.redoReduces()
		}
	}
	p.done++
	task.done, task.result, task.output = true, &e.Result, engine.MapOutput{Attempt: e.Attempt, Node: w.node}
	if t.counters.Add(e.Counters); !t.config.Remote {
		task.result.Counters = nil // which only a rerun needs, and 100,000 tasks make large
	}
	if err := t.counters.CheckLimit(t.config.MaxCounters); err != nil {
		t.end(Failed, err)
	} else if p.kind == ids.Map && t.reduces.running > 0 {
		t.effects = append(t.effects, Offer{task.output})
	}
}

// redoReduces follows a map whose rerun gave other output. A reducer that read
// the old one, beside one that reads the new, could lose records or double them.
func (t *Tracker) redoReduces() {
	for _, w := range t.reducers() {
		t.release(w)
	}
	for i := range t.reduces.tasks {
		t.reduces.undo(i)
	}
}

// reducers returns the workers that are running reduce attempts, in the order of their tasks.
func (t *Tracker) reducers() []*worker {
	workers := slices.DeleteFunc(slices.Collect(maps.Values(t.busy)), func(w *worker) bool { return w.attempt.Phase != ids.Reduce })
	slices.SortFunc(workers, func(a, b *worker) int { return a.attempt.Index - b.attempt.Index })
	return workers
}

func (p *phase) undo(index int) {
	if task := &p.tasks[index]; task.done {
		task.done = false
		p.done--
		p.pending = append(p.pending, index)
	}
}

func (t *Tracker) fail(e AttemptFailed) {
	w, p, task := t.settle(e.Attempt)
	if w == nil {
		return
	}
	if lost, ok := errors.AsType[*engine.FetchError](e.Err); ok {
		t.counters[p.killed]++
		p.requeue(e.Attempt.Index)
		t.loseOutput(lost)
		return
	}
	t.counters[p.failed]++
	if task.failures++; task.failures == 1 {
		task.firstFailure = e.Err
	}
	if task.failures >= p.MaxFailures {
		t.end(Failed, &TaskError{Task: e.Attempt.Task, Failures: task.failures, Err: task.firstFailure})
		return
	}
	// What failed may have left the worker in any state, so the retry gets another.
	task.failedOn, t.troubled = append(task.failedOn, w.node), true
	t.release(w)
	p.requeue(e.Attempt.Index)
}

// loseOutput reruns every map whose output is on the node that failed to serve
// one, and does not wait to find each of them missing.
func (t *Tracker) loseOutput(lost *engine.FetchError) {
	if lost.Map.Index < 0 || lost.Map.Index >= t.maps.Count {
		return
	}
	first := &t.maps.tasks[lost.Map.Index]
	if !first.done || first.output.Attempt != lost.Map {
		return
	}
	if first.losses++; first.losses >= maxLosses {
		t.end(Failed, fmt.Errorf("the output of task %v was made %d times, and could never be fetched: %w", lost.Map.Task, maxLosses, lost.Err))
		return
	}
	node := first.output.Node
	for i := range t.maps.tasks {
		if task := &t.maps.tasks[i]; task.done && task.output.Node == node {
			task.failedOn, t.troubled = append(task.failedOn, node), true
			t.maps.undo(i)
		}
	}
}
