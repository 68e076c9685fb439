package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// A tree is a policy, with what the test works out for itself: by path, the parts of the cluster that are guaranteed and allowed.
type tree struct {
	text               string
	leaves             []string
	guarantee, maximum map[string]float64
}

func drawTree(t *rapid.T, maximums bool) *tree {
	p := &tree{guarantee: map[string]float64{"root": 1}, maximum: map[string]float64{"root": 1}}
	var grow func(path string, children int)
	grow = func(path string, children int) {
		if children == 0 {
			p.leaves = append(p.leaves, strings.TrimPrefix(path, "root."))
			p.text += fmt.Sprintf(" %s.ordering-policy=%s %[1]s.minimum-user-limit-percent=%[3]d", path,
				rapid.SampledFrom([]string{"fifo", "fair"}).Draw(t, "order"), rapid.SampledFrom([]int{100, 25}).Draw(t, "users"))
			return
		}
		names, weights, sum := []string{"a", "b", "c"}[:children], rapid.SliceOfN(rapid.IntRange(1, 5), children, children).Draw(t, "weights"), 0
		for _, weight := range weights {
			sum += weight
		}
		p.text += fmt.Sprintf(" %s.queues=%s", path, strings.Join(names, ","))
		for i, name := range names {
			child, most := path+"."+name, 100
			if maximums {
				most = rapid.SampledFrom([]int{100, 75, 50}).Draw(t, "maximum")
			}
			p.text += fmt.Sprintf(" %s.capacity=%dw %[1]s.maximum-capacity=%[3]d", child, weights[i], most)
			p.maximum[child] = p.maximum[path] * float64(most) / 100
			p.guarantee[child] = min(p.guarantee[path]*float64(weights[i])/float64(sum), p.maximum[child])
			grow(child, 2*rapid.IntRange(0, 1-strings.Count(path, ".")).Draw(t, "children"))
		}
	}
	grow("root", rapid.IntRange(1, 3).Draw(t, "children"))
	return p
}

func drawSize(most int64) *rapid.Generator[Size] {
	return rapid.Custom(func(t *rapid.T) Size {
		return Size{MemoryMB: 128 * rapid.Int64Range(1, 8*most).Draw(t, "memory"), VCores: rapid.Int64Range(1, most).Draw(t, "vcores")}
	})
}

func (p *tree) drawJob(t *rapid.T, w *world, worker Size) *job {
	leaf := rapid.SampledFrom(p.leaves).Draw(t, "leaf")
	if !w.possible(leaf, worker) {
		return nil
	}
	j := w.start(&wire.Application{
		Queue: "root." + leaf, User: rapid.SampledFrom([]string{"u", "v", "w"}).Draw(t, "user"), Priority: rapid.Int32Range(0, 1).Draw(t, "priority"), Spec: specOf(worker),
	}, rapid.IntRange(1, 12).Draw(t, "wants"))
	j.obliging = rapid.Bool().Draw(t, "obliging")
	return j
}

func (w *world) live() []*job {
	return slices.DeleteFunc(slices.Clone(w.jobs), func(j *job) bool { return j.Over() })
}

// use adds up, from the state, what is held in and under a queue.
func (w *world) use(path string) (used Size) {
	for _, j := range w.jobs {
		if strings.HasPrefix(j.Queue+".", path+".") {
			used = used.Plus(j.Allocated, 1)
		}
	}
	return used
}

// allows reports whether a job's queues' maximums have room for more, beside what is claimed there.
func (p *tree) allows(w *world, j *job, more Size) bool {
	for path, part := range p.maximum {
		if strings.HasPrefix(j.Queue+".", path+".") && part < 1 && !amountOf(w.total).times(part).floor().Holds(w.use(path).Plus(more, 1)) {
			return false
		}
	}
	return true
}

// checkNothingIdles fails if a job waits beside room that it fits in and may have, or waits and does not say why.
func (p *tree) checkNothingIdles(t *rapid.T, w *world) {
	for _, j := range w.live() {
		if j.Attending() && len(j.workers()) >= j.wants {
			continue
		}
		if waiting, limited := w.Explain(j.Id); waiting+limited == "" {
			t.Fatalf("%s waits for no stated reason", j.Id)
		}
		claimed, anywhere := map[string]Size{}, Size{}
		for _, c := range w.claims {
			if anywhere = anywhere.Plus(c.size, 1); c.node != nil {
				claimed[c.node.id] = claimed[c.node.id].Plus(c.size, 1)
			}
		}
		for id, n := range w.state.Nodes {
			fits := n.Active() && state.SizeOf(n.Capacity).Holds(n.Used.Plus(claimed[id], 1).Plus(j.WorkerSize(), 1))
			if j.Attending() && fits && p.allows(w, j, j.WorkerSize().Plus(anywhere, 1)) {
				t.Fatalf("%s waits, and %s has room", j.Id, id)
			}
		}
	}
}

func TestNothingIsOvercommittedAndNothingIdles(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		p := drawTree(t, true)
		w := newWorld(t, p.text, rapid.SliceOfN(drawSize(8), 1, 4).Draw(t, "nodes")...)
		for range 40 {
			var j *job
			if live := w.live(); len(live) > 0 {
				j = rapid.SampledFrom(live).Draw(t, "job")
			}
			switch event := rapid.IntRange(0, 11).Draw(t, "event"); {
			case event < 4 || j == nil:
				p.drawJob(t, w, drawSize(3).Draw(t, "worker"))
			case event < 7 && len(j.workers()) > 0:
				w.end(rapid.SampledFrom(j.workers()).Draw(t, "worker"))
			case event == 7:
				w.kill(j)
			case event == 8:
				w.elect()
			case event == 9:
				w.must(&state.Command{Kind: &state.Command_Move{Move: &state.Move{Application: j.Id, Queue: "root." + rapid.SampledFrom(p.leaves).Draw(t, "to")}}})
			case event == 10:
				testkit.Must(t, w.refresh(p.text))
			default:
				w.join(&wire.Node{Id: "n0", Incarnation: fmt.Sprint(w.time), Capacity: w.state.Nodes["n0"].Capacity})
			}
			before := map[string]Size{}
			for path := range p.maximum {
				before[path] = w.use(path)
			}
			w.run(rapid.Int64Range(0, 1200).Draw(t, "ms"))
			for path, part := range p.maximum { // a move may have taken it past its maximum, and no grant may
				most := amountOf(w.total).times(part).floor()
				if now := w.use(path); now.MemoryMB > max(most.MemoryMB, before[path].MemoryMB) || now.VCores > max(most.VCores, before[path].VCores) {
					t.Fatalf("%s holds %v, and may have %v", path, now, most)
				}
			}
			p.checkNothingIdles(t, w)
			for path, q := range w.queues {
				testkit.Equal(t, q.used.Size, w.use(path))
			}
		}
	})
}

func TestEveryJobFinishes(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		p := drawTree(t, true)
		w := newWorld(t, p.text, rapid.SliceOfN(drawSize(3), 1, 4).Draw(t, "nodes")...)
		for _, worker := range rapid.SliceOfN(drawSize(3), 1, 25).Draw(t, "jobs") {
			if j := p.drawJob(t, w, worker); j != nil {
				j.wants = min(j.wants, 3)
			}
		}
		for idle := 0; len(w.live()) > 0; idle++ {
			if w.run(roundEvery); idle > 2*patience/roundEvery {
				waiting, _ := w.Explain(w.live()[0].Id)
				t.Fatalf("no job moves: %s", waiting)
			}
			if working := slices.DeleteFunc(w.live(), func(j *job) bool { return len(j.workers()) == 0 }); len(working) > 0 {
				j := rapid.SampledFrom(working).Draw(t, "ends a task")
				w.end(j.workers()[0])
				if idle, j.wants = 0, j.wants-1; j.wants == 0 {
					w.kill(j)
				}
			}
		}
	})
}

func TestGuaranteesComeBackInFiveSecondsAndSharesConverge(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		p := drawTree(t, false)
		w := newWorld(t, p.text, slices.Repeat([]Size{roomy(rapid.Int64Range(1, 12).Draw(t, "vcores"))}, rapid.IntRange(1, 4).Draw(t, "nodes"))...)
		wanted := map[string]int64{"root": 0}
		for range rapid.IntRange(1, 8).Draw(t, "jobs") {
			j := p.drawJob(t, w, slots(1))
			w.run(5000)
			for path, part := range p.guarantee {
				if strings.HasPrefix(j.Queue+".", path+".") {
					wanted[path] += int64(j.wants)
				}
				if owed := min(wanted[path], amountOf(w.total).times(part).floor().VCores); w.use(path).VCores < owed {
					t.Fatalf("%s has %v, and is owed %d", path, w.use(path), owed)
				}
			}
		}
		oblige(w.jobs...)
		w.run(5000)
		grants := w.grants
		w.run(5000)
		testkit.Equal(t, w.grants, grants)
		// No worker of a job that could spare one would be better placed with a job that waits.
		for _, poor := range w.jobs {
			for _, rich := range w.jobs {
				if len(poor.workers()) == poor.wants || len(rich.workers()) < 2 {
					continue
				}
				if leaf := w.queues[poor.Queue]; rich.Queue == poor.Queue {
					if leaf.Fair && !leaf.limitsUsers() && poor.Priority == rich.Priority && len(rich.workers()) > len(poor.workers())+1 {
						t.Fatalf("in %s one job has %d workers and another %d", leaf.Path, len(rich.workers()), len(poor.workers()))
					}
					continue
				}
				ours, theirs := diverge(w.queues[poor.Queue], w.queues[rich.Queue])
				level := func(q *queue, less int64) float64 {
					return float64(w.use(q.Path).VCores-less) / float64(w.total.VCores) / p.guarantee[q.Path]
				}
				if level(theirs, 0) > 1.001 && level(theirs, 1) > level(ours, 0)+0.2 {
					t.Fatalf("%s has %.2f of its guarantee and %s %.2f", theirs.Path, level(theirs, 0), ours.Path, level(ours, 0))
				}
			}
		}
	})
}

func TestPreemptionDoesNotGoRoundInCircles(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		p := drawTree(t, true)
		w := newWorld(t, p.text, rapid.SliceOfN(drawSize(8), 1, 4).Draw(t, "nodes")...)
		for _, worker := range rapid.SliceOfN(drawSize(3), 2, 14).Draw(t, "jobs") {
			p.drawJob(t, w, worker)
			w.run(rapid.Int64Range(0, 1000).Draw(t, "ms"))
		}
		// A reservation that lapses is meant to change things, and does so ever more seldom.
		var killed, grants int
		for range 4 {
			start := w.time
			w.run(15_000)
			killed, grants = len(w.killed), w.grants
			if w.run(10_000); w.lapsedAt < start || len(w.killed) == killed && w.grants == grants {
				break
			}
		}
		if len(w.killed) > killed {
			t.Fatalf("with no change in demand, these are still preempted: %v", w.killed[killed:])
		} else if w.grants > grants {
			t.Fatalf("with no change in demand, workers still change hands")
		}
	})
}
