package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// A world carries out a scheduler's plans, and tells it of them as the leader would.
type world struct {
	*Scheduler
	nodes   map[string]*Node
	apps    map[string]*App
	masters map[string]string   // the node of each application's
	workers map[string][]string // likewise
}

func newWorld(capacities ...Size) *world {
	w := &world{New(), map[string]*Node{}, map[string]*App{}, map[string]string{}, map[string][]string{}}
	for i, capacity := range capacities {
		n := &Node{ID: fmt.Sprint("n", i), Address: fmt.Sprint("n", i), Capacity: capacity}
		w.nodes[n.ID] = n
		w.SetNode(*n)
	}
	return w
}

func (w *world) submit(worker Size, wants int) *App {
	app := &App{ID: fmt.Sprint("a", len(w.apps)), Order: int64(len(w.apps)), Shape: Shape{MasterMB: 128, Worker: worker}, Pending: wants}
	w.apps[app.ID] = app
	w.SetApp(*app)
	return app
}

func (w *world) charge(node string, size Size, master bool, sign int64) {
	n := w.nodes[node]
	if n.Used = n.Used.Plus(size, sign); master {
		n.Masters += sign * size.MemoryMB
	}
	w.SetNode(*n)
}

func (w *world) pass(t testkit.T) Plan {
	plan := w.Pass(1 << 20)
	for _, g := range plan.Grants {
		app := w.apps[g.App]
		if g.Master {
			app.HasMaster, w.masters[app.ID] = true, g.Node
			w.charge(g.Node, Size{MemoryMB: app.MasterMB}, true, 1)
		} else {
			app.Held, app.Pending, w.workers[app.ID] = app.Held+1, app.Pending-1, append(w.workers[app.ID], g.Node)
			w.charge(g.Node, app.Worker, false, 1)
		}
		if w.SetApp(*app); !w.nodes[g.Node].Capacity.Holds(w.nodes[g.Node].Used) || app.Pending < 0 {
			t.Fatalf("%v overfills its node, or was not asked for", g)
		}
	}
	return plan
}

func (w *world) endWorker(app *App) {
	app.Held--
	w.charge(w.workers[app.ID][app.Held], app.Worker, false, -1)
	w.workers[app.ID] = w.workers[app.ID][:app.Held]
	w.SetApp(*app)
}

func TestMastersNeverFillTheClusterAndRoomNeverIdles(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		sizes := rapid.Custom(func(t *rapid.T) Size {
			return Size{MemoryMB: 128 * rapid.Int64Range(1, 20).Draw(t, "memory"), VCores: rapid.Int64Range(1, 3).Draw(t, "vcores")}
		})
		w := newWorld(rapid.SliceOfN(sizes, 1, 4).Draw(t, "nodes")...)
		live := map[string]*App{}
		for _, worker := range rapid.SliceOfN(sizes, 1, 40).Draw(t, "jobs") {
			if w.Refusal(Shape{MasterMB: 128, Worker: worker}) == nil {
				app := w.submit(worker, rapid.IntRange(1, 4).Draw(t, "tasks"))
				live[app.ID] = app
			}
		}
		for len(live) > 0 {
			w.pass(t)
			var working []string
			for _, id := range slices.Sorted(maps.Keys(live)) {
				app := live[id]
				for _, n := range w.nodes {
					if app.HasMaster && app.Pending > 0 && n.Capacity.Holds(n.Used.Plus(app.Worker, 1)) {
						t.Fatalf("%s waits, and %s has room", id, n.ID)
					}
				}
				if app.Held > 0 {
					working = append(working, id)
				} else if app.HasMaster && w.Explain(id) == "" {
					t.Fatalf("%s waits for no stated reason", id)
				}
			}
			if len(working) == 0 {
				t.Fatalf("no job moves")
			}
			app := live[rapid.SampledFrom(working).Draw(t, "ends a task")]
			if w.endWorker(app); app.Held+app.Pending == 0 {
				w.charge(w.masters[app.ID], Size{MemoryMB: 128}, true, -1)
				w.RemoveApp(app.ID)
				delete(live, app.ID)
			}
		}
	})
}

func TestSharesEvenOutAndThenStay(t *testing.T) {
	worker := Size{MemoryMB: 1024, VCores: 1}
	w := newWorld(Size{MemoryMB: 8192, VCores: 5}, Size{MemoryMB: 8192, VCores: 5})
	first := w.submit(worker, 100)
	w.pass(t)
	testkit.Equal(t, first.Held, 10)
	modest, second := w.submit(worker, 2), w.submit(worker, 100)
	testkit.Equal(t, w.pass(t).Limits, map[string]int{first.ID: 4})
	for first.Held > 4 {
		w.endWorker(first)
	}
	testkit.Equal(t, w.pass(t).Limits, nil)
	testkit.Equal(t, []int{first.Held, modest.Held, second.Held}, []int{4, 2, 4})
}

func TestWorkersMakeWayForAMaster(t *testing.T) {
	worker := Size{MemoryMB: 1024, VCores: 1}
	w := newWorld(Size{MemoryMB: 3*1024 + 128, VCores: 8})
	first := w.submit(worker, 100)
	w.pass(t)
	second := w.submit(worker, 1)
	testkit.Equal(t, w.pass(t).Limits, map[string]int{first.ID: 2})
	testkit.Fails(t, fmt.Errorf("%s", w.Explain(second.ID)), "no node has room for its master")
}

func TestAvoidedNodesComeLastAndOthersAreNeverUsed(t *testing.T) {
	w := newWorld(Size{MemoryMB: 8192, VCores: 2}, Size{MemoryMB: 2048, VCores: 1})
	for _, kind := range []Kind{{Platform: "other"}, {AdminsOnly: true}} {
		w.SetNode(Node{ID: fmt.Sprint(kind), Kind: kind, Capacity: Size{MemoryMB: 1 << 20, VCores: 64}})
	}
	app := w.submit(Size{MemoryMB: 512, VCores: 1}, 9)
	app.Avoid = []string{"n0"}
	w.SetApp(*app)
	w.pass(t)
	testkit.Equal(t, w.workers[app.ID], []string{"n1", "n0", "n0"})
}

// A grant's cost should barely grow with the cluster.
func BenchmarkGrantAndRelease(b *testing.B) {
	for _, nodes := range []int{100, 10_000} {
		b.Run(fmt.Sprint(nodes, " nodes"), func(b *testing.B) {
			w := newWorld(slices.Repeat([]Size{{MemoryMB: 65536, VCores: 16}}, nodes)...)
			var apps []*App
			for range nodes / 10 {
				apps = append(apps, w.submit(Size{MemoryMB: 1024, VCores: 1}, 20))
			}
			w.pass(b)
			for i := 0; b.Loop(); i++ {
				app := apps[i%len(apps)]
				app.Pending++
				w.endWorker(app)
				w.pass(b)
			}
		})
	}
}
