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
		t.commit()
		return
	}
	for t.limit.Workers > 0 && len(t.workers) > t.limit.Workers && len(t.idle) > 0 {
		t.release(t.idle[0], nil)
	}
	t.dismiss(func(w *worker) bool { return w.retired })
	t.launch(&t.maps)
	if t.maps.done == t.maps.Count || t.config.Remote && len(t.maps.pending) == 0 && !t.troubled {
		t.launch(&t.reduces)
	}
	// Reducers that wait for a map must not hold every worker. The room that one
	// leaves may be on a dead node, or go to another job, so the next follows in time.
	if t.mapsStarve() && t.reduces.running > 0 && t.patience == 0 {
		reducers := t.working(ids.Reduce)
		t.release(reducers[len(reducers)-1], errMadeWay)
		t.patience = 2
	}
	t.dismiss(func(w *worker) bool { return w.memory < t.workerMemory() })
	t.size()
}

func (t *Tracker) mapsStarve() bool {
	return len(t.maps.pending) > 0 && t.maps.running == 0 || len(t.maps.stragglers) > 0
}

// dismiss releases the idle workers that match.
func (t *Tracker) dismiss(matches func(*worker) bool) {
	for i := len(t.idle) - 1; i >= 0; i-- {
		if matches(t.idle[i]) {
			t.release(t.idle[i], nil)
		}
	}
}

func (t *Tracker) commit() {
	var parts []commit.Part
	for _, p := range []*phase{&t.maps, &t.reduces} { // maps may have named outputs
		for i := range p.tasks {
			parts = append(parts, p.tasks[i].result.Parts...)
		}
	}
	t.effects = append(t.effects, Want{})
	for _, name := range slices.Sorted(maps.Keys(t.workers)) {
		t.release(t.workers[name], errJobEnded)
	}
	t.state = Committing
	t.effects = append(t.effects, Commit{parts})
}

// size asks for as many workers as either phase could use, and gives back idle ones beyond that.
func (t *Tracker) size() {
	want := Want{MemoryMB: t.workerMemory(), Local: t.config.Hosts != nil && len(t.maps.pending) > 0}
	for _, p := range []*phase{&t.reduces, &t.maps} {
		want.Workers = max(want.Workers, min(p.Count-p.done, p.MaxRunning)+p.copies+len(p.stragglers))
		if len(p.pending) > 0 {
			want.Avoid = p.tasks[p.pending[0]].failedOn
		} else if len(p.stragglers) > 0 {
			want.Avoid = []string{p.tasks[p.stragglers[0]].running[0].node}
		}
	}
	if t.mapsStarve() {
		want.Workers = max(want.Workers, len(t.busy)+1)
	}
	// A worker on a shunned node is kept idle, or the cluster would only offer that room again.
	shunned := t.shunned()
	useless := func(w *worker) bool { return slices.Contains(shunned, w.node) }
	if len(shunned) > 0 && len(t.busy) < want.Workers {
		want.Avoid = slices.Concat(want.Avoid, shunned)
		want.Workers += len(t.idle) - len(slices.DeleteFunc(slices.Clone(t.idle), useless))
	}
	if want.Workers != t.wanted.Workers || want.MemoryMB != t.wanted.MemoryMB || want.Local != t.wanted.Local || !slices.Equal(want.Avoid, t.wanted.Avoid) {
		// It goes first, so that a worker that is released is not replaced by the old wish.
		t.wanted, t.effects = want, slices.Insert(t.effects, 0, Effect(want))
	}
	t.dismiss(func(w *worker) bool { return len(t.workers) > want.Workers && !useless(w) })
	t.dismiss(func(*worker) bool { return len(t.workers) > want.Workers })
}

func (t *Tracker) launch(p *phase) {
	if len(t.idle) == 0 {
		return
	}
	var outputs []engine.MapOutput
	shunned, kept := t.shunned(), func(int) bool { return false }
	if p.kind == ids.Map && t.config.Hosts != nil {
		t.launchLocal(shunned)
		kept = t.keeper()
	}
	start := func(index int) bool {
		i := t.workerFor(p, &p.tasks[index], shunned)
		if i < 0 || kept(index) {
			return false
		}
		if p.kind == ids.Reduce && outputs == nil {
			outputs = t.mapOutputs()
		}
		t.start(p, index, t.idle[i], outputs)
		t.idle = slices.Delete(t.idle, i, i+1)
		return true
	}
	for at := 0; at < len(p.pending) && t.hasUsable(shunned) && p.running < p.MaxRunning; {
		switch {
		case !start(p.pending[at]):
			at++
		case at == 0:
			p.pending = p.pending[1:]
		default:
			p.pending = slices.Delete(p.pending, at, at+1)
		}
	}
	p.stragglers = slices.DeleteFunc(p.stragglers, start)
}

func (t *Tracker) hasUsable(shunned []string) bool {
	return slices.ContainsFunc(t.idle, func(w *worker) bool { return !slices.Contains(shunned, w.node) })
}

func (t *Tracker) start(p *phase, index int, w *worker, outputs []engine.MapOutput) {
	task := &p.tasks[index]
	w.attempt = ids.Attempt{Phase: p.kind, Index: index, Number: task.next}
	task.next++
	if task.running = append(task.running, w); len(task.running) == 1 {
		p.running++
	} else {
		p.copies++
	}
	t.busy[w.attempt] = w
	if t.counters[p.launched]++; p.kind == ids.Map {
		t.countLocality(index, w.node)
	}
	t.effects = append(t.effects, Launch{Worker: w.name, Attempt: w.attempt, Maps: outputs, Speculative: len(task.running) > 1})
}

// workerFor returns the idle worker that should run a task, or -1. One on a node
// where the task has failed or is running will do only if no other will come free.
func (t *Tracker) workerFor(p *phase, task *task, shunned []string) int {
	able := func(w *worker) bool {
		return w.memory >= min(task.needsMB, t.workerMemory()) && !w.retired && !slices.Contains(shunned, w.node)
	}
	elsewhere := func(w *worker) bool {
		return able(w) && !slices.Contains(task.failedOn, w.node) && (len(task.running) == 0 || task.running[0].node != w.node)
	}
	if i := slices.IndexFunc(t.idle, elsewhere); i >= 0 {
		return i
	}
	for attempt, w := range t.busy {
		if attempt.Phase == p.kind && elsewhere(w) && len(task.running) == 0 {
			return -1
		}
	}
	if t.expectsElsewhere(task) {
		return -1
	}
	return slices.IndexFunc(t.idle, able)
}

// speculate queues a second attempt, for at most a tenth of a phase's running tasks.
func (t *Tracker) speculate(attempt ids.Attempt) {
	p := t.phaseOf(attempt.Task)
	if t.busy[attempt] != nil && len(p.tasks[attempt.Index].running) == 1 && !slices.Contains(p.stragglers, attempt.Index) &&
		p.copies+len(p.stragglers) < max(p.running/10, 1) && p.running+p.copies+len(p.stragglers) < p.MaxRunning {
		p.stragglers, t.patience = append(p.stragglers, attempt.Index), 2
	}
}

func (t *Tracker) mapOutputs() (outputs []engine.MapOutput) {
	for i := range t.maps.tasks {
		if task := &t.maps.tasks[i]; task.done {
			outputs = append(outputs, task.output)
		}
	}
	return outputs
}
