package tracker

import (
	"maps"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/ids"
)

func (t *Tracker) schedule() {
	last := &t.reduces
	if last.Count == 0 {
		last = &t.maps
	}
	if last.done == last.Count {
		t.commit(last)
		return
	}
	for t.limit > 0 && len(t.workers) > t.limit && len(t.idle) > 0 {
		t.release(t.idle[0])
	}
	t.launch(&t.maps)
	if t.maps.done == t.maps.Count || t.config.Remote && len(t.maps.pending) == 0 && !t.troubled {
		t.launch(&t.reduces)
	}
	// Reducers that wait for a map must not hold every worker. The room that one
	// leaves may be on a dead node, or go to another job, so the next follows in time.
	if len(t.maps.pending) > 0 && t.maps.running == 0 && t.reduces.running > 0 && t.patience == 0 {
		reducers := t.reducers()
		t.release(reducers[len(reducers)-1])
		t.patience = 2
	}
	t.size()
}

func (t *Tracker) commit(last *phase) {
	var parts []commit.Part
	for i := range last.tasks {
		parts = append(parts, last.tasks[i].result.Parts...)
	}
	t.effects = append(t.effects, Want{})
	for _, name := range slices.Sorted(maps.Keys(t.workers)) {
		t.release(t.workers[name])
	}
	t.state = Committing
	t.effects = append(t.effects, Commit{parts})
}

// size asks for as many workers as either phase could use, and gives back idle ones beyond that.
func (t *Tracker) size() {
	var want Want
	for _, p := range []*phase{&t.reduces, &t.maps} {
		want.Workers = max(want.Workers, min(p.Count-p.done, p.MaxRunning))
		if len(p.pending) > 0 {
			want.Avoid = p.tasks[p.pending[0]].failedOn
		}
	}
	if len(t.maps.pending) > 0 && t.maps.running == 0 {
		want.Workers = max(want.Workers, t.reduces.running+1)
	}
	if want.Workers != t.wanted.Workers || !slices.Equal(want.Avoid, t.wanted.Avoid) {
		// It goes first, so that a worker that is released is not replaced by the old wish.
		t.wanted, t.effects = want, slices.Insert(t.effects, 0, Effect(want))
	}
	for len(t.workers) > want.Workers && len(t.idle) > 0 {
		t.release(t.idle[0])
	}
}

func (t *Tracker) launch(p *phase) {
	var outputs []engine.MapOutput
	for at := 0; at < len(p.pending) && len(t.idle) > 0 && p.running < p.MaxRunning; {
		index := p.pending[at]
		task := &p.tasks[index]
		i := t.workerFor(p, task)
		if i < 0 {
			at++
			continue
		}
		w := t.idle[i]
		if t.idle = slices.Delete(t.idle, i, i+1); at == 0 {
			p.pending = p.pending[1:]
		} else {
			p.pending = slices.Delete(p.pending, at, at+1)
		}
		w.attempt = ids.Attempt{Task: ids.Task{Phase: p.kind, Index: index}, Number: task.attempts}
		task.attempts++
		p.running++
		t.busy[w.attempt] = w
		t.counters[p.launched]++
		if p.kind == ids.Reduce && outputs == nil {
			outputs = t.mapOutputs()
		}
		t.effects = append(t.effects, Launch{Worker: w.name, Attempt: w.attempt, Maps: outputs})
	}
}

// workerFor returns the idle worker that should run a task. It returns -1 if the
// task has failed on all their nodes, and a worker elsewhere will come free.
func (t *Tracker) workerFor(p *phase, task *task) int {
	elsewhere := func(w *worker) bool { return !slices.Contains(task.failedOn, w.node) }
	if i := slices.IndexFunc(t.idle, elsewhere); i >= 0 {
		return i
	}
	for attempt, w := range t.busy {
		if attempt.Phase == p.kind && elsewhere(w) {
			return -1
		}
	}
	return 0
}

func (t *Tracker) mapOutputs() (outputs []engine.MapOutput) {
	for i := range t.maps.tasks {
		if task := &t.maps.tasks[i]; task.done {
			outputs = append(outputs, task.output)
		}
	}
	return outputs
}
