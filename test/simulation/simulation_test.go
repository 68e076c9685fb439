package simulation

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 2000, "how many seeds to run")
)

// A world is one run.
type world struct {
	*testing.T
	*rand.Rand
	seed   uint64
	now    int
	faulty bool

	state    *state.State
	leader   *leader
	stored   map[string]account // the content store
	nodes    []*node
	masters  []*master
	jobs     []*job
	inFlight []func()
	made     uint32 // a source of names and digests
}

// A job is what its user knows, and what is on the shared disk.
type job struct {
	id, queue     string
	maps, reduces int
	// random says that each run of a map gives other output.
	random, acknowledged, killed bool
	published                    *manifest
}

func (w *world) broken(format string, args ...any) {
	w.Fatalf("%s\nat step %d; to replay: go test ./test/simulation -seed %d -seeds 1", fmt.Sprintf(format, args...), w.now, w.seed)
}

// seeded lets testkit's checks name the seed.
type seeded struct{ *world }

func (s seeded) Fatalf(format string, args ...any) { s.broken(format, args...) }

func pick[T any](w *world, items []T) (item T) {
	if len(items) > 0 {
		item = items[w.IntN(len(items))]
	}
	return item
}

func sorted[K interface{ ~string | ~int64 }, V any](m map[K]V) (values []V) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}

func (w *world) send(deliver func()) { w.inFlight = append(w.inFlight, deliver) }

// deliver takes messages in any order, and while there are faults loses and repeats some.
func (w *world) deliver() {
	if len(w.inFlight) == 0 {
		return
	}
	i, luck := w.IntN(len(w.inFlight)), w.IntN(10)
	message := w.inFlight[i]
	if !w.faulty || luck != 0 {
		w.inFlight = slices.Delete(w.inFlight, i, i+1)
	}
	if !w.faulty || luck != 1 {
		message()
	}
}

func (w *world) fault() {
	n, m := pick(w, w.nodes), pick(w, w.masters)
	switch w.IntN(9) {
	case 0:
		w.elect()
	case 1:
		n.restart()
	case 2:
		n.frozen = true
	case 3:
		n.draining = true
	case 4:
		if m != nil {
			m.node.end(m.container, wire.ExitKilled)
		}
	case 5, 6:
		if m != nil {
			m.frozen = true
		}
	case 7:
		clear(n.disk) // damage, which only a reducer will find
	case 8:
		j := pick(w, w.jobs)
		j.killed = j.killed || w.IntN(2) == 0
	}
}

func (w *world) act() {
	switch n, m := pick(w, w.nodes), pick(w, w.masters); w.IntN(12) {
	case 0:
		w.leader.turn()
	case 1:
		switch {
		case !n.frozen:
			n.report()
		case w.IntN(4) == 0:
			w.leader.lose(n)
		case w.IntN(6) == 0:
			n.frozen = false
		}
	case 2, 3, 4:
		if m != nil {
			m.act()
		}
	case 5:
		w.ask(pick(w, w.jobs))
	default:
		w.deliver()
	}
}

// ask is the job's client, which repeats itself until it is answered.
func (w *world) ask(j *job) {
	switch {
	case !j.acknowledged || w.IntN(20) == 0:
		w.call(&state.Command{Kind: &state.Command_Submit{Submit: &wire.Application{Id: j.id, User: "u", Queue: j.queue, Spec: &wire.ApplicationSpec{
			MaxAttempts: 1, Master: &wire.Launch{Size: &wire.Size{MemoryMb: 128}}, Worker: &wire.Launch{Size: &wire.Size{MemoryMb: 512, Vcores: 1}},
		}}}}, func(err error) { j.acknowledged = j.acknowledged || err == nil })
	case j.killed:
		w.call(&state.Command{Kind: &state.Command_Kill{Kill: &state.Kill{Application: j.id}}}, func(error) {})
	}
}

// check returns whether every job has ended.
func (w *world) check() (over bool) {
	held := map[string]state.Size{}
	for _, c := range w.state.Containers {
		if c.Exit == nil {
			held[c.Node] = held[c.Node].Plus(state.SizeOf(c.Size), 1)
		}
	}
	for id, size := range held {
		if !state.SizeOf(capacity).Holds(size) {
			w.broken("node %s is granted more than it has: %v", id, size)
		}
	}
	over = true
	for _, j := range w.jobs {
		app := w.state.Apps[j.id]
		switch over = over && app != nil && app.Over(); {
		case app == nil && j.acknowledged:
			w.broken("%s was acknowledged, and is lost", j.id)
		case app == nil || !app.Over():
		case app.FinalStatus == wire.FinalStatus_FINAL_STATUS_FAILED:
			w.broken("%s failed by the cluster's fault: %s", j.id, app.Diagnostics)
		case (j.published != nil) != (app.FinalStatus == wire.FinalStatus_FINAL_STATUS_SUCCEEDED):
			w.broken("%s is %s, and its output says otherwise", j.id, app.FinalStatus.Name())
		}
	}
	return over
}

// publish is the rename of a finished output into place, which does nothing if it is repeated.
func (w *world) publish(j *job, m *manifest) {
	if j.published != nil && j.published != m {
		w.broken("%s published its output twice", j.id)
	}
	j.published = m
	testkit.Equal(seeded{w}, []int{len(m.parts), int(m.records)}, []int{j.reduces, j.maps + j.reduces})
	for _, part := range m.parts {
		if part.Name != m.parts[0].Name { // which lists the map outputs that its reducer read
			w.broken("%s mixes runs of a map: %v", j.id, m.parts)
		}
	}
}

func run(t *testing.T, seed uint64) (trace string) {
	w := newWorld(t, seed)
	faults := 2 + w.IntN(14)
	for w.faulty = true; !w.check(); w.now++ {
		if w.faulty = faults > 0; w.faulty && w.IntN(150) == 0 {
			faults--
			w.fault()
		} else if w.now > 50_000 {
			w.broken("the faults have stopped, and a job does not end")
		}
		w.act()
	}
	for range 500 { // in which stale masters wake
		w.act()
		w.check()
	}
	data, err := w.state.Marshal()
	testkit.Must(t, err)
	return fmt.Sprintf("%v %x", w.now, data)
}

func TestThePromisesHold(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		run(t, seed)
	}
}

func TestASeedReplays(t *testing.T) {
	for seed := range uint64(20) {
		testkit.Equal(t, run(t, seed), run(t, seed))
	}
}
