package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/capacity"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

const grace = 2000

// A world is the real state and scheduler, with nodes and masters that answer at once.
type world struct {
	*Scheduler
	t    testkit.T
	time int64
	jobs []*job
	// killed has the containers that were preempted, in order.
	killed []*wire.Container
	grants int
	// lapsedAt is when a reservation last ran out of patience.
	lapsedAt int64
	// lingering is how long a preempted container takes to end, and doomed when each will.
	lingering int64
	doomed    map[string]int64
}

// A job keeps so many workers. An obliging one gives them back when it is asked, as if its tasks were short.
type job struct {
	*state.App
	wants              int
	obliging           bool
	hosts              []string
	avoid              []string
	attempt            int32
	asks               []int64
	lastAsk, limitedAt int64
}

func slots(n int64) Size { return Size{MemoryMB: 1024 * n, VCores: n} }

// roomy is a node of so many slots whose memory never runs out.
func roomy(n int64) Size { return Size{MemoryMB: 1 << 16, VCores: n} }

// newWorld takes the keys of a capacity-scheduler.xml as words of the form key=value.
func newWorld(t testkit.T, policy string, nodes ...Size) *world {
	w := &world{t: t, time: 1_700_000_000_000, doomed: map[string]int64{}}
	w.Scheduler = New(state.New(), Options{Preempt: true, Grace: grace, LocalityWait: 500, Trouble: func(*state.Node) string { return "" }})
	w.must(&state.Command{Kind: &state.Command_Found{Found: &state.Found{}}})
	if policy != "" {
		testkit.Must(t, w.refresh(policy))
	}
	for i, size := range nodes {
		w.join(&wire.Node{Id: fmt.Sprint("n", i), Capacity: size.Wire()})
	}
	return w
}

func (w *world) join(n *wire.Node) {
	n.Address = n.Id + ":1"
	w.must(&state.Command{Kind: &state.Command_UpdateNode{UpdateNode: n}})
}

func (w *world) refresh(text string) error {
	properties := map[string]string{}
	for word := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(word, "=")
		properties[conf.QueuePrefix+key] = value
	}
	policy, warnings, err := capacity.Parse(properties)
	testkit.Must(w.t, err)
	testkit.Equal(w.t, warnings, nil)
	return w.apply(&state.Command{Kind: &state.Command_SetPolicy{SetPolicy: policy}})[0].Err
}

func (w *world) apply(commands ...*state.Command) []state.Result {
	changes := w.state.Apply(w.state.Index+1, &state.Entry{Time: w.time, History: 1000, Commands: commands})
	w.Observe(changes)
	return changes.Results
}

func (w *world) must(commands ...*state.Command) (application string) {
	w.t.Helper()
	for i, result := range w.apply(commands...) {
		if application = result.Application; result.Err != nil {
			w.t.Fatalf("%v: %v", commands[i], result.Err)
		}
	}
	return application
}

// elect starts again from the state alone, as a new leader does.
func (w *world) elect() { w.Scheduler = New(w.state, w.Options) }

func specOf(worker Size) *wire.ApplicationSpec {
	return &wire.ApplicationSpec{MaxAttempts: 1, Master: &wire.Launch{Size: &wire.Size{MemoryMb: 128}}, Worker: &wire.Launch{Size: worker.Wire()}}
}

func (w *world) submit(queue, user string, worker Size, wants int) *job {
	return w.start(&wire.Application{Queue: "root." + queue, User: user, Spec: specOf(worker)}, wants)
}

func (w *world) start(record *wire.Application, wants int) *job {
	record.Id = w.must(&state.Command{Kind: &state.Command_Reserve{Reserve: &wire.Empty{}}})
	j := &job{App: w.state.Apps[w.must(&state.Command{Kind: &state.Command_Submit{Submit: record}})], wants: wants}
	w.jobs = append(w.jobs, j)
	return j
}

func (w *world) possible(queue string, worker Size) bool {
	w.Refresh()
	return w.Refusal(&state.App{Application: &wire.Application{Spec: specOf(worker)}}, "root."+queue) == nil
}

func (w *world) kill(j *job) {
	w.must(&state.Command{Kind: &state.Command_Kill{Kill: &state.Kill{Application: j.Id}}})
}

func (w *world) end(c *wire.Container) {
	w.must(&state.Command{Kind: &state.Command_End{End: &state.End{Container: c.Id, Exit: new(wire.Exit)}}})
}

// workers returns a job's, the oldest first.
func (j *job) workers() []*wire.Container {
	live := slices.DeleteFunc(slices.Collect(maps.Values(j.ByAsk)), func(c *wire.Container) bool { return c.Exit != nil })
	slices.SortFunc(live, func(a, b *wire.Container) int { return newestFirst(b, a) })
	return live
}

func held(jobs ...*job) (counts []int) {
	for _, j := range jobs {
		counts = append(counts, len(j.workers()))
	}
	return counts
}

func (w *world) speak(j *job) {
	if j.attempt != j.Attempt() {
		j.attempt, j.asks = j.Attempt(), nil
	}
	kept, limit := 0, 0
	if j.limitedAt != w.time { // since a task takes some time
		limit = w.Limit(j.Id)
	}
	if limit > 0 {
		j.limitedAt = w.time
	}
	j.asks = slices.DeleteFunc(j.asks, func(id int64) bool {
		c := j.ByAsk[id]
		if c == nil || c.Exit != nil || j.obliging && w.Recalled(c.Id) {
			return c != nil
		}
		kept++
		return j.obliging && limit > 0 && kept > limit
	})
	// Like a real master, it has only a few asks waiting.
	for j.asks = j.asks[:min(len(j.asks), j.wants)]; len(j.asks) < min(j.wants, kept+4); j.asks = append(j.asks, j.lastAsk) {
		j.lastAsk++
	}
	said := &wire.MasterReport{Backlog: int32(j.wants - len(j.asks)), Avoid: j.avoid}
	for _, id := range j.asks {
		said.Asks = append(said.Asks, &wire.Ask{Id: id, Hosts: j.hosts})
	}
	w.Hear(&state.MasterRef{Application: j.Id, Attempt: j.attempt}, said)
}

// settle does all that takes no time. The state must refuse nothing, so no node is ever offered more than it has.
func (w *world) settle() {
	for quiet := 0; quiet < 2; quiet++ {
		for _, j := range w.jobs {
			if j.Attending() && !j.Spec.IsDriver() {
				w.speak(j)
			}
		}
		if slices.ContainsFunc(w.claims, func(c *claim) bool { return !c.preempting && c.due <= w.time }) {
			w.lapsedAt = w.time
		}
		plan := w.Pass(w.time, 1<<20)
		for _, c := range plan.Commands {
			if quiet = -1; c.GetPreempt() != "" {
				w.killed = append(w.killed, w.state.Containers[c.GetPreempt()])
				w.doomed[c.GetPreempt()] = w.time + w.lingering
			} else if c.GetGrant() != nil {
				w.grants++
			}
		}
		w.must(plan.Commands...)
		for _, id := range slices.Sorted(maps.Keys(w.state.Containers)) {
			if c := w.state.Containers[id]; c != nil && c.Exit == nil && ending(c) && w.doomed[id] <= w.time {
				w.end(c)
				quiet = -1
			}
		}
		if w.grants > 20_000 {
			w.t.Fatalf("grants go round in circles")
		}
	}
}

// run lets so many milliseconds pass.
func (w *world) run(ms int64) {
	for end := w.time + ms; ; w.time += roundEvery {
		if w.settle(); w.time >= end {
			return
		}
	}
}

func (w *world) says(j *job, phrases ...string) {
	w.t.Helper()
	w.Refresh()
	waiting, limited := w.Explain(j.Id)
	testkit.Fails(w.t, fmt.Errorf("%s%s", waiting, limited), phrases...)
}
