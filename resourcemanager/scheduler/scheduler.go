// Package scheduler decides which node gets each container.
//
// It returns commands and launches nothing, because a leader can be deposed in
// mid-decision: a grant exists only once Raft has committed it. It is pure. It
// reads the state, is told which of its records change, and is given the time.
// Its API is not stable.
//
// A pass hands out free room. It goes down the tree of queues, each time to the
// child that has least of its guarantee, and in a leaf to the first application in
// that leaf's order. Applications of one user and one shape stand in one line, and
// a line that cannot be served is parked until what held it changes. So a grant
// costs a few steps in heaps, however many nodes, applications and containers there are.
//
// A round, five times a second while anyone waits, gets back room that is taken.
// It grants on paper what a pass could not, and takes that from whoever should
// come last: by preemption if a guarantee is owed, and otherwise by asking for
// workers as their tasks end. Room that is gathered for a request is claimed,
// so that it cannot go back to where it came from.
//
// Masters could fill a cluster and leave no room for any worker. So each size
// of worker that an admitted application needs has a home: a node on which
// masters may not take that much. They also take at most half of any node.
// A driver is a master with no workers, which waits for other masters, so drivers
// take at most an eighth of the cluster.
package scheduler

import (
	"maps"
	"slices"

	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// Size is an amount of room.
type Size = state.Size

// Options are what is set apart from the policy. Times are in milliseconds.
type Options struct {
	Preempt             bool
	Grace, LocalityWait int64
	// Trouble says why a node can take no containers now, if it cannot. Touch says when that changes.
	Trouble func(*state.Node) string
}

// A Scheduler is what a leader knows beside the state.
type Scheduler struct {
	Options
	state  *state.State
	now    int64
	passes int64

	nodes    map[string]*node
	hosts    map[string][]*node // by host, and by address
	troubled heap[*node]
	models   map[model]int // how many nodes there are of each
	// total is the room of the nodes that are running, even if a new leader has yet to hear from them.
	total, shared Size // shared is the total that the queues' shares were worked out from
	// The nodes by their room for a worker, for a master, and to be a home.
	free, forMasters, forHomes index
	behind                     []*node // those that the last two have yet to hear of

	root      *queue
	queues    map[string]*queue
	eased     []*queue         // those with parked lines whose use has fallen
	preempted map[string]int64 // by leaf
	apps      map[string]*app
	running   map[string]int32 // how many applications have masters, by user
	classes   []*class
	waiting   int // lines that are not empty
	mortal    heap[*app]

	// What has happened since the last pass.
	staleNodes  []*node
	staleApps   []*app
	stalePolicy bool
	heard       []message
	flights     []flight
	commands    []*state.Command

	deferred []*ask            // the first to be due first
	awaited  map[string][]*ask // by host

	claims    []*claim
	limits    map[string]int
	givers    []*app          // those that have limits
	recalled  map[string]bool // by container
	lastRound int64
	onPaper   bool
}

// New returns the scheduler of a state.
func New(st *state.State, options Options) *Scheduler {
	s := &Scheduler{
		Options: options, state: st, stalePolicy: true, nodes: map[string]*node{}, hosts: map[string][]*node{}, models: map[model]int{},
		apps: map[string]*app{}, running: map[string]int32{}, preempted: map[string]int64{}, awaited: map[string][]*ask{},
		troubled: heap[*node]{before: func(a, b *node) bool { return a.address < b.address }, at: func(n *node) *int { return &n.troubledAt }},
		mortal:   heap[*app]{before: func(a, b *app) bool { return a.expires < b.expires }, at: func(a *app) *int { return &a.mortalAt }},
	}
	for _, id := range slices.Sorted(maps.Keys(st.Nodes)) {
		s.Touch(id)
	}
	for _, record := range st.Ordered() {
		s.touchApp(record.Id)
	}
	return s
}

// Observe takes note of what an entry changed.
func (s *Scheduler) Observe(changes *state.Changes) {
	for _, id := range slices.Sorted(maps.Keys(changes.Nodes)) {
		s.Touch(id)
	}
	for _, c := range changes.Containers {
		if c.Exit != nil { // the pass that made a grant looks at its node again in any case
			s.noteUse(s.nodes[c.Node])
		}
	}
	first := len(s.staleApps)
	for id := range changes.Apps {
		s.touchApp(id)
	}
	slices.SortFunc(s.staleApps[first:], byAge)
	s.stalePolicy = s.stalePolicy || changes.Policy
}

// Refresh takes in what has been noted. A pass does so itself; call it before asking anything else.
func (s *Scheduler) Refresh() {
	for _, n := range s.staleNodes {
		s.refreshNode(n)
	}
	if s.stalePolicy {
		s.plant()
	} else if s.total != s.shared {
		s.divide()
	}
	for _, a := range s.staleApps {
		s.refreshApp(a)
	}
	s.staleNodes, s.staleApps, s.stalePolicy = emptied(s.staleNodes), emptied(s.staleApps), false
}

// emptied keeps a list's room, and lets go of what it held.
func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}

// Limit returns how many workers an application that has more than its share should keep, or 0.
func (s *Scheduler) Limit(application string) int { return s.limits[application] }

// Recalled reports whether a container's room is wanted, so that it should get no more work.
func (s *Scheduler) Recalled(container string) bool { return s.recalled[container] }
