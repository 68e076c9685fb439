package simulation

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/scheduler"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

var capacity = &wire.Size{MemoryMb: 1400, Vcores: 2}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{T: t, Rand: rand.New(rand.NewPCG(seed, 0)), seed: seed, state: state.New(), stored: map[string]account{}}
	w.commit(&state.Command{Kind: &state.Command_Found{Found: &state.Found{}}})
	queues := []string{state.DefaultQueue}
	if w.IntN(2) == 0 { // so that jobs preempt one another
		queues = []string{"root.a", "root.b"}
		half := &state.Share{Kind: &state.Share_Percent{Percent: 50}}
		w.commit(&state.Command{Kind: &state.Command_SetPolicy{SetPolicy: &state.Policy{Root: &state.Queue{Path: "root", Children: []*state.Queue{
			{Path: queues[0], Capacity: half}, {Path: queues[1], Capacity: half},
		}}}}})
	}
	for range 1 + w.IntN(3) {
		reserved := w.commit(&state.Command{Kind: &state.Command_Reserve{Reserve: &wire.Empty{}}})
		w.jobs = append(w.jobs, &job{id: reserved[0].Application, queue: pick(w, queues), maps: 1 + w.IntN(6), reduces: 1 + w.IntN(4), random: w.IntN(2) == 0})
	}
	for i := range 1 + w.IntN(3) {
		w.nodes = append(w.nodes, &node{world: w, id: fmt.Sprint("n", i)})
		w.nodes[i].restart()
	}
	w.elect()
	return w
}

// commit passes commands through their stored form, as Raft does.
func (w *world) commit(commands ...*state.Command) []state.Result {
	data, encodeErr := (&state.Entry{Version: state.Version, Time: w.clock(), History: 10, Commands: commands}).Encode()
	entry, err := state.DecodeEntry(data)
	testkit.Must(seeded{w}, errors.Join(encodeErr, err))
	stale := map[int]bool{}
	for i, c := range commands {
		if ref := c.GetBeginCommit().GetMaster(); ref != nil {
			stale[i] = ref.Attempt < w.state.Apps[ref.Application].Attempt()
		}
	}
	changes := w.state.Apply(w.state.Index+1, entry)
	for i, result := range changes.Results {
		if stale[i] && result.Err == nil {
			w.broken("a master that has been replaced is let publish: %v", commands[i])
		}
	}
	if w.leader != nil {
		w.leader.scheduler.Observe(changes)
	}
	return changes.Results
}

// clock has a step take ten milliseconds.
func (w *world) clock() int64 { return 1_700_000_000_000 + 10*int64(w.now) }

// A leader is the soft state of a term.
type leader struct {
	*world
	scheduler *scheduler.Scheduler
	proposals []proposal
	heard     map[string]int // when each master's last message was sent, by its container
	ledgers   map[string][]record
}

type proposal struct {
	command *state.Command
	answer  func(error)
}

// elect starts a term from a snapshot. The last one's proposals may have been committed, and are not answered.
func (w *world) elect() {
	if w.leader != nil && w.IntN(2) == 0 {
		for _, p := range w.leader.proposals {
			w.commit(p.command)
		}
	}
	data, marshalErr := w.state.Marshal()
	restored, err := state.Unmarshal(data)
	testkit.Must(seeded{w}, errors.Join(marshalErr, err))
	w.state, w.leader = restored, &leader{world: w, heard: map[string]int{}, ledgers: map[string][]record{}}
	w.leader.scheduler = scheduler.New(restored, scheduler.Options{Preempt: true, Grace: 200, Trouble: func(*state.Node) string { return "" }})
}

// call sends a command to whoever leads when it arrives, and sends the answer back.
func (w *world) call(command *state.Command, answer func(error)) {
	w.send(func() {
		w.leader.proposals = append(w.leader.proposals, proposal{command, func(err error) { w.send(func() { answer(err) }) }})
	})
}

func (l *leader) queue(command *state.Command) {
	l.proposals = append(l.proposals, proposal{command, func(error) {}})
}

// turn commits the proposals and a pass that was planned without knowing of them.
func (l *leader) turn() {
	batch := l.proposals
	var commands []*state.Command
	for _, p := range batch {
		commands = append(commands, p.command)
	}
	commands, l.proposals = append(commands, l.scheduler.Pass(l.clock(), 100).Commands...), nil
	for i, result := range l.commit(commands...)[:len(batch)] {
		batch[i].answer(result.Err)
	}
	if app := pick(l.world, sorted(l.state.Active)); app != nil && l.IntN(10) == 0 {
		digest := l.store(account{records: slices.Concat(l.stored[app.Report].records, l.ledgers[app.Id])})
		l.queue(&state.Command{Kind: &state.Command_Checkpoint{Checkpoint: &state.Checkpoint{Application: app.Id, Replaces: app.Report, Report: digest}}})
	}
}

func (w *world) store(a account) (digest string) {
	digest = fmt.Sprint(len(w.stored))
	w.stored[digest] = a
	return digest
}

func (l *leader) update(n *node, incarnation string, now wire.NodeState) {
	l.queue(&state.Command{Kind: &state.Command_UpdateNode{UpdateNode: &wire.Node{Id: n.id, Address: n.id, Incarnation: incarnation, State: now, Capacity: capacity}}})
}

func (l *leader) lose(n *node) {
	if known := l.state.Nodes[n.id]; known != nil && known.Active() {
		l.update(n, known.Incarnation, wire.NodeState_NODE_STATE_LOST)
	}
}

type node struct {
	*world
	id, incarnation  string
	frozen, draining bool
	// containers holds nil for one that runs.
	containers map[string]*wire.Exit
	disk       map[output]uint32
	// A stream keeps its order, so an older message than the last that was heard has been lost.
	reportHeard, assignmentHeard int
}

type output struct {
	job     string
	attempt ids.Attempt
}

func (n *node) restart() {
	n.made++
	n.incarnation, n.frozen, n.draining = fmt.Sprint(n.made), false, false
	n.containers, n.disk, n.assignmentHeard = map[string]*wire.Exit{}, map[output]uint32{}, n.now
}

func (n *node) runs(container string) bool {
	exit, known := n.containers[container]
	return known && exit == nil
}

func (n *node) end(container string, status int32) {
	if n.runs(container) {
		n.containers[container] = &wire.Exit{Status: status}
	}
}

func (n *node) report() {
	sent, incarnation, ended, now := n.now, n.incarnation, maps.Clone(n.containers), wire.NodeState_NODE_STATE_RUNNING
	if n.draining {
		now = wire.NodeState_NODE_STATE_DECOMMISSIONING
		n.drain()
	}
	n.send(func() {
		if sent < n.reportHeard {
			return
		}
		n.reportHeard = sent
		known := n.state.Nodes[n.id]
		if known == nil || known.Incarnation != incarnation || known.State != now {
			n.leader.update(n, incarnation, now)
			return
		}
		assigned, at := map[string]bool{}, n.now
		for _, c := range slices.SortedFunc(slices.Values(known.Live), func(a, b *wire.Container) int { return cmp.Compare(a.Id, b.Id) }) {
			if assigned[c.Id] = !c.Stop && !c.Preempted; ended[c.Id] != nil {
				n.leader.queue(&state.Command{Kind: &state.Command_End{End: &state.End{Container: c.Id, Exit: ended[c.Id]}}})
			}
		}
		n.send(func() {
			if at > n.assignmentHeard && incarnation == n.incarnation && !n.frozen {
				n.assignmentHeard = at
				n.obey(assigned)
			}
		})
	})
}

func (n *node) obey(assigned map[string]bool) {
	maps.DeleteFunc(n.containers, func(id string, _ *wire.Exit) bool { _, listed := assigned[id]; return !listed })
	for _, id := range slices.Sorted(maps.Keys(assigned)) {
		if _, known := n.containers[id]; !known {
			if n.containers[id] = nil; ids.ContainerNumber(id) == 1 {
				n.startMaster(id)
			}
		}
		if !assigned[id] || n.draining && n.IntN(4) == 0 {
			n.end(id, wire.ExitAborted)
		}
	}
}

// drain takes one step of handing the node's output on, and in the end has the node come back as new.
func (n *node) drain() {
	known := n.state.Nodes[n.id]
	if known == nil || len(known.Live) > 0 {
		return
	}
	app, heir := pick(n.world, slices.DeleteFunc(sorted(n.state.Active), func(app *state.App) bool { return !known.Houses(app) })), pick(n.world, n.nodes)
	if app == nil || n.IntN(8) == 0 {
		n.restart()
		return
	}
	handed := app.Heirs[n.id] == heir.id
	if handed {
		maps.Copy(heir.disk, n.disk)
	}
	n.call(&state.Command{Kind: &state.Command_Bequeath{Bequeath: &state.Bequeath{Application: app.Id, Node: n.id, Heir: heir.id, Handed: handed}}}, func(error) {})
}
