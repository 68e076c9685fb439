package simulation

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/bobbin-mr/bobbin/appmaster/tracker"
	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

type account struct {
	records  []record
	manifest *manifest
}

type record struct {
	tracker.Settle
	node       string
	departures int
}

type manifest struct {
	parts   []commit.Part
	records int64
}

type master struct {
	*world
	node      *node
	job       *job
	ref       *state.MasterRef
	container string
	frozen    bool

	tracker           *tracker.Tracker // nil until it has recovered
	records           []record
	departures, heard int
	wanted            int
	lastAsk           int64
	workers           map[int64]*worker
	manifest          *manifest
	committed         bool
}

type worker struct {
	ask       int64
	node      *node // nil until it is granted
	container string
	launch    *tracker.Launch
	feed      map[int]engine.MapOutput
	read      map[int]uint32
}

func (w *worker) name() tracker.Worker { return tracker.Worker(strconv.FormatInt(w.ask, 10)) }

func (n *node) startMaster(container string) {
	id, attempt, _ := ids.ParseContainer(container)
	n.masters = append(n.masters, &master{
		world: n.world, node: n, container: container, ref: &state.MasterRef{Application: id, Attempt: int32(attempt)}, workers: map[int64]*worker{},
		job: n.jobs[slices.IndexFunc(n.jobs, func(j *job) bool { return j.id == id })],
	})
}

func (w *world) nodeAt(address string) *node {
	return w.nodes[slices.IndexFunc(w.nodes, func(n *node) bool { return n.id == address })]
}

// awake reports whether the master can hear a message.
func (m *master) awake() bool { return m.node.runs(m.container) && !m.frozen && !m.node.frozen }

func (m *master) act() {
	switch {
	case !m.node.runs(m.container):
		m.masters = slices.DeleteFunc(m.masters, func(other *master) bool { return other == m })
	case m.frozen && m.IntN(8) == 0:
		m.leader.queue(&state.Command{Kind: &state.Command_Expire{Expire: m.ref}})
	case !m.awake():
		m.frozen = m.frozen && m.IntN(12) != 0
	case m.tracker == nil:
		m.recover()
	case m.committed:
		m.publish(m.job, m.manifest)
		m.call(&state.Command{Kind: &state.Command_Finish{Finish: &state.Finish{Master: m.ref, FinalStatus: wire.FinalStatus_FINAL_STATUS_SUCCEEDED}}}, func(error) {})
	case m.manifest != nil:
		begin := &state.BeginCommit{Master: m.ref, Report: m.store(account{manifest: m.manifest})}
		m.call(&state.Command{Kind: &state.Command_BeginCommit{BeginCommit: begin}}, func(err error) { m.committed = m.committed || err == nil })
	case m.IntN(3) == 0:
		m.step(tracker.Tick{})
		m.report()
	default:
		if w := pick(m.world, sorted(m.workers)); w != nil && w.launch != nil {
			m.work(w)
		}
	}
}

func (m *master) recover() {
	app, err := m.state.Mastered(m.ref)
	if err != nil {
		return
	}
	tasks := func(count int) tracker.Tasks { return tracker.Tasks{Count: count, MaxRunning: 100, MaxFailures: 1} }
	m.tracker = tracker.New(tracker.Config{Maps: tasks(m.job.maps), Reduces: tasks(m.job.reduces), Remote: true, FirstAttempt: 1000 * int(m.ref.Attempt-1), NodeFailures: 3})
	if m.manifest, m.committed = m.stored[app.Report].manifest, app.Committing; m.committed {
		return
	}
	// The account may have gaps, as when a leader was lost in the middle of hearing it.
	m.records, m.departures = slices.Concat(m.stored[app.Report].records, m.leader.ledgers[app.Id]), len(app.Departures)
	slices.SortFunc(m.records, func(a, b record) int { return a.Attempt.Compare(b.Attempt) })
	m.records = slices.CompactFunc(m.records, func(a, b record) bool { return a.Attempt == b.Attempt })
	m.records = slices.DeleteFunc(m.records, func(record) bool { return m.faulty && m.IntN(10) == 0 })
	var earlier []tracker.Past
	for _, r := range m.records {
		node := (&wire.TaskAttempt{NodeAddress: r.node, Departures: int32(r.departures)}).OutputNode(app.Departures)
		earlier = append(earlier, tracker.Past{Settle: r.Settle, Node: node, Gone: node == "" && r.Attempt.Phase == ids.Map})
	}
	m.step(tracker.Start{Earlier: earlier})
}

func (m *master) step(event tracker.Event) {
	for _, effect := range m.tracker.Step(event) {
		switch e := effect.(type) {
		case tracker.Want:
			m.wanted = e.Workers
		case tracker.Release:
			maps.DeleteFunc(m.workers, func(_ int64, w *worker) bool { return w.name() == e.Worker })
		case tracker.Launch:
			ask, _ := strconv.ParseInt(string(e.Worker), 10, 64)
			w := m.workers[ask]
			w.launch, w.feed, w.read = &e, map[int]engine.MapOutput{}, map[int]uint32{}
			for _, output := range e.Maps {
				w.feed[output.Attempt.Index] = output
			}
		case tracker.Settle:
			for _, w := range m.workers {
				if w.launch != nil && w.launch.Attempt == e.Attempt {
					w.launch, m.records = nil, append(m.records, record{e, w.node.id, m.departures})
				}
			}
		case tracker.Offer:
			for _, w := range m.workers {
				if w.launch != nil {
					w.feed[e.Map.Attempt.Index] = e.Map
				}
			}
		case tracker.Commit:
			m.manifest = &manifest{e.Parts, m.tracker.Counters()[counters.MapInputRecords]}
			m.frozen = m.faulty && m.IntN(2) == 0 // which chance alone would seldom do at this, the worst moment
		case tracker.Finish:
			m.broken("%s failed by the cluster's fault: %v", m.job.id, e.Cause)
		}
	}
	for _, w := range sorted(m.workers) {
		if w.node == nil && len(m.workers) > m.wanted {
			delete(m.workers, w.ask)
		}
	}
	for len(m.workers) < m.wanted {
		m.lastAsk++
		m.workers[m.lastAsk] = &worker{ask: m.lastAsk}
	}
}

// tell sends an event that may come late, twice or never. A worker whose word is lost does the work again.
func (m *master) tell(event tracker.Event) {
	m.send(func() {
		if m.awake() {
			m.step(event)
		}
	})
}

func (m *master) work(w *worker) {
	id, result := w.launch.Attempt, engine.Result{Counters: counters.Set{counters.MapInputRecords: 1}}
	if !w.node.runs(w.container) || w.node.frozen || m.IntN(30) == 0 {
		m.step(tracker.Straggling{Attempt: id})
		return
	}
	if id.Phase == ids.Map {
		if w.read[id.Index] == 0 {
			m.made++
			w.read[id.Index] = map[bool]uint32{true: m.made, false: 1}[m.job.random]
		}
		result.Digest, w.node.disk[output{m.job.id, id}] = w.read[id.Index], w.read[id.Index]
		m.tell(tracker.AttemptSucceeded{Attempt: id, Result: result})
		return
	}
	for i := range m.job.maps {
		from, offered := w.feed[i]
		if w.read[i] != 0 || !offered || from.Lost || m.nodeAt(from.Node).frozen {
			continue
		}
		digest := m.nodeAt(from.Node).disk[output{m.job.id, from.Attempt}]
		if digest == 0 {
			m.tell(tracker.AttemptFailed{Attempt: id, Err: &engine.FetchError{From: from, Err: errors.New("it is gone")}})
			return
		}
		if w.read[i] = digest; m.IntN(2) == 0 {
			return
		}
	}
	if len(w.read) == m.job.maps {
		result.Parts = []commit.Part{{Attempt: id, Name: fmt.Sprint(w.read)}}
		m.tell(tracker.AttemptSucceeded{Attempt: id, Result: result})
	}
}

func (m *master) report() {
	said, sent, records := new(wire.MasterReport), m.now, slices.Clone(m.records)
	for _, w := range sorted(m.workers) {
		said.Asks = append(said.Asks, &wire.Ask{Id: w.ask})
	}
	m.send(func() {
		app, err := m.state.Mastered(m.ref)
		if err != nil || sent < m.leader.heard[m.container] {
			return
		}
		m.leader.heard[m.container], m.leader.ledgers[app.Id] = sent, records
		m.leader.scheduler.Hear(m.ref, said)
		a, at := &wire.Allocation{Limit: int32(m.leader.scheduler.Limit(app.Id)), Departures: app.Departures}, m.now
		for _, c := range sorted(app.ByAsk) {
			a.Grants = append(a.Grants, &wire.Grant{
				Ask: c.Ask.Id, Container: c.Id, NodeAddress: c.Node, Exit: c.Exit,
				Retire: m.state.Nodes[c.Node].State != wire.NodeState_NODE_STATE_RUNNING || m.leader.scheduler.Recalled(c.Id),
			})
		}
		m.send(func() {
			if at > m.heard && m.awake() {
				m.heard = at
				m.hear(a)
			}
		})
	})
}

func (m *master) hear(a *wire.Allocation) {
	m.step(tracker.Limit{Workers: int(a.Limit)})
	for _, d := range a.Departures[min(m.departures, len(a.Departures)):] {
		m.departures++
		m.step(tracker.NodeLeft{Node: d.NodeAddress, Heir: d.HeirAddress})
	}
	for _, g := range a.Grants {
		switch w := m.workers[g.Ask]; {
		case w == nil:
		case g.Exit != nil:
			delete(m.workers, g.Ask)
			m.step(tracker.WorkerLost{Worker: w.name()})
		case w.node == nil:
			w.node, w.container = m.nodeAt(g.NodeAddress), g.Container
			m.step(tracker.WorkerJoined{Worker: w.name(), Node: g.NodeAddress})
		case g.Retire:
			m.step(tracker.Retire{Worker: w.name()})
		}
	}
}
