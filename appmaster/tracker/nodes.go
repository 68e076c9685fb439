package tracker

import (
	"fmt"
	"maps"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/ids"
)

const (
	// maxLosses ends a job whose map output can never be fetched, as when nodes cannot reach each other.
	maxLosses = 10
	// shunTicks after its last failure, a node is tried again.
	shunTicks = 60
	// comingTicks is how long a retry may wait for a worker that is starting elsewhere.
	comingTicks = 30
)

type newcomer struct {
	node  string
	ticks int
}

// expectsElsewhere reports whether a task that has failed can soon be tried on another node.
// A broken node fails tasks at once, and could use up their attempts before a sound one had its files.
func (t *Tracker) expectsElsewhere(task *task) bool {
	if task.failures > 0 {
		for _, w := range t.coming {
			if !slices.Contains(task.failedOn, w.node) {
				return true
			}
		}
	}
	return false
}

// A reputation is how the job's tasks have fared on a node.
type reputation struct {
	// streak counts the failures since the last success, and quiet the ticks since the last failure.
	streak, quiet int
	succeeded     bool
}

func (t *Tracker) credit(node string) { t.nodes[node] = &reputation{succeeded: true} }

// blame sends a task elsewhere, and counts failures against the node.
func (t *Tracker) blame(task *task, node string, failures int) {
	if t.nodes[node] == nil {
		t.nodes[node] = new(reputation)
	}
	t.nodes[node].streak, t.nodes[node].quiet = t.nodes[node].streak+failures, 0
	t.avoid(task, node)
}

func (t *Tracker) avoid(task *task, node string) {
	if t.troubled = true; !slices.Contains(task.failedOn, node) {
		task.failedOn = append(task.failedOn, node)
	}
}

func (t *Tracker) age() {
	maps.DeleteFunc(t.coming, func(_ Worker, w *newcomer) bool {
		w.ticks++
		return w.ticks >= comingTicks
	})
	for _, r := range t.nodes {
		if r.quiet++; r.quiet >= shunTicks {
			r.streak = 0
		}
	}
}

// shunned returns the nodes on which tasks keep failing, if there is one on which they do not.
func (t *Tracker) shunned() (nodes []string) {
	if !t.troubled || t.config.NodeFailures == 0 {
		return nil
	}
	alternative := false
	for node, r := range t.nodes {
		if r.streak >= t.config.NodeFailures {
			nodes = append(nodes, node)
		}
		alternative = alternative || r.succeeded && r.streak == 0
	}
	if slices.Sort(nodes); !alternative {
		return nil
	}
	return nodes
}

func (t *Tracker) retire(w *worker) {
	if w != nil {
		w.retired = true
		delete(t.nodes, w.node)
	}
}

func (t *Tracker) loseNode(e NodeLeft) {
	for _, name := range slices.Sorted(maps.Keys(t.workers)) {
		if w := t.workers[name]; w.node == e.Node {
			t.release(w, errWorkerLost)
		}
	}
	delete(t.nodes, e.Node)
	t.moveOutputs(e.Node, e.Heir)
}

// moveOutputs follows the outputs on a node to another, or with none has their maps run again.
func (t *Tracker) moveOutputs(from, to string) {
	for i := 0; i < t.maps.Count && t.reduces.Count > 0; i++ {
		task := &t.maps.tasks[i]
		if !task.done || task.output.Node != from {
			continue
		}
		if task.output.Node, task.output.Lost = to, to == ""; task.output.Lost {
			t.avoid(task, from)
			t.maps.undo(i)
		}
		t.offer(task.output)
	}
}

// loseOutput reruns every map whose output is on the node that failed to serve
// one, and does not wait to find each of them missing.
func (t *Tracker) loseOutput(lost *engine.FetchError) {
	id := lost.From.Attempt.Task
	if !t.has(id) || id.Phase != ids.Map {
		return
	}
	first := &t.maps.tasks[id.Index]
	if !first.done || first.output != lost.From {
		return
	}
	if first.losses++; first.losses >= maxLosses {
		t.end(Failed, fmt.Errorf("the output of task %v was made %d times, and could never be fetched: %w", id, maxLosses, lost.Err))
		return
	}
	t.moveOutputs(lost.From.Node, "")
}

func (t *Tracker) has(id ids.Task) bool { return id.Index >= 0 && id.Index < t.phaseOf(id).Count }
