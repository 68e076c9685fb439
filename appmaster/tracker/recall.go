package tracker

import (
	"cmp"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/ids"
)

// A Past is an attempt that an earlier master ran.
type Past struct {
	Settle
	// Node is where a map's output is now. Gone says that what the attempt made is no longer to be had.
	Node string
	Gone bool
}

// recall keeps what earlier masters finished. Their account may have gaps, so a
// reducer's work is kept only if it read just the map outputs that are recalled.
func (t *Tracker) recall(earlier []Past) {
	for _, past := range earlier {
		if !t.has(past.Attempt.Task) {
			continue
		}
		p := t.phaseOf(past.Attempt.Task)
		task := &p.tasks[past.Attempt.Index]
		task.next = max(task.next, past.Attempt.Number+1)
		if t.counters[p.launched]++; p.kind == ids.Map {
			t.countLocality(past.Attempt.Index, past.Node)
		}
		switch {
		case past.State == Failed:
			t.counters[p.failed]++
			task.failures, task.firstFailure = task.failures+1, cmp.Or(task.firstFailure, past.Cause)
		case past.State != Succeeded:
			t.counters[p.killed]++
		case p.kind == ids.Map || past.Result.Digest == t.inputs:
			t.keep(p, engine.MapOutput{Attempt: past.Attempt, Node: past.Node}, past.Result)
			task.done = !past.Gone
		}
	}
	for _, p := range []*phase{&t.maps, &t.reduces} {
		p.pending = slices.DeleteFunc(p.pending, func(index int) bool { return p.tasks[index].done })
		p.done = p.Count - len(p.pending) - p.running
	}
}
