// Package scheduler decides which node gets each container.
//
// It returns a plan and launches nothing, because a leader can be deposed in
// mid-decision: a grant exists only once Raft has committed it. It is pure, and
// knows only what it is told of nodes and applications as they change. A pass
// costs in proportion to its grants, and never looks at every node or
// application. Its API is not stable.
//
// There is one queue. Room goes to the application with the smallest dominant
// share, and one with more than its share is asked to give workers back.
//
// Masters could fill a cluster and leave no room for any worker. So each size
// of worker that an admitted application needs has a home: a node on which
// masters may not take that much. They also take at most half of any node.
// A driver is a master with no workers, which waits for other masters, so drivers
// take at most an eighth of the cluster.
package scheduler

import (
	"cmp"
	"slices"

	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// Size is an amount of room.
type Size = state.Size

// A Kind says which applications a node can run.
type Kind struct {
	Platform   string
	AdminsOnly bool
}

// A Need says which nodes an application can run on.
type Need struct {
	Platform string
	Admin    bool
}

func (k Kind) serves(n Need) bool { return k.Platform == n.Platform && (n.Admin || !k.AdminsOnly) }

func (k Kind) compare(other Kind) int {
	rank := map[bool]int{true: 1}
	return cmp.Or(cmp.Compare(k.Platform, other.Platform), rank[k.AdminsOnly]-rank[other.AdminsOnly])
}

// A Node is a member of the cluster.
type Node struct {
	ID, Address string
	Kind
	Capacity, Used Size
	// Masters is the part of the used memory that masters hold.
	Masters int64
	// Trouble says why it can take no containers now, if it cannot.
	Trouble string
}

// A Shape is what an application needs. Applications of one shape are scheduled alike.
type Shape struct {
	Need
	MasterMB int64
	Worker   Size
}

// An App is an application that has not ended.
type App struct {
	ID string
	// Order is its place among submissions.
	Order int64
	Shape
	HasMaster bool
	// It holds Held workers, and wants Pending more.
	Held, Pending int
	// Avoid has the addresses of nodes to use only if no other has room.
	Avoid []string
}

type node struct {
	Node
	homeOf []*class
}

// A class is the applications of one shape.
type class struct {
	Shape
	waiting  *queue[*App] // for a master, the oldest first
	hungry   *queue[*App] // for workers, the poorest first
	admitted *queue[*App] // those with a master, the richest first
	home     *node
}

type model struct {
	Kind
	capacity Size
}

// A Scheduler is a view of a cluster's nodes and applications.
type Scheduler struct {
	nodes    map[string]*node
	troubled *queue[*node]
	models   map[model]int // how many nodes there are of each
	total    Size          // of those without trouble
	// The nodes by their room for a worker, for a master, and to be a home.
	free, forMasters, forHomes index

	apps    map[string]*App
	classes []*class
}

// New returns the scheduler of an empty cluster.
func New() *Scheduler {
	s := &Scheduler{
		nodes: map[string]*node{}, models: map[model]int{}, apps: map[string]*App{},
		troubled: newQueue(func(a, b *node) bool { return a.Address < b.Address }),
	}
	for _, x := range []*index{&s.free, &s.forMasters, &s.forHomes} {
		x.places = map[*node]*place{}
	}
	return s
}

// SetNode adds a node, or says how it is now.
func (s *Scheduler) SetNode(now Node) {
	n := s.nodes[now.ID]
	if n == nil {
		n = new(node)
		s.nodes[now.ID] = n
	} else {
		s.count(n, -1)
	}
	if now.Trouble != "" || now.Kind != n.Kind || now.Capacity != n.Capacity {
		n.evictHomes()
	}
	n.Node = now
	s.count(n, 1)
	s.troubled.set(n, n.Trouble != "")
	s.shelve(n, n.Trouble == "")
}

// RemoveNode removes a node, if it is there.
func (s *Scheduler) RemoveNode(id string) {
	if n := s.nodes[id]; n != nil {
		n.evictHomes()
		s.count(n, -1)
		s.troubled.set(n, false)
		s.shelve(n, false)
		delete(s.nodes, id)
	}
}

func (n *node) evictHomes() {
	for _, c := range n.homeOf {
		c.home = nil
	}
	n.homeOf = nil
}

func (s *Scheduler) count(n *node, sign int) {
	m := model{n.Kind, n.Capacity}
	if s.models[m] += sign; s.models[m] == 0 {
		delete(s.models, m)
	}
	if n.Trouble == "" {
		s.total = s.total.Plus(n.Capacity, int64(sign))
	}
}

func (s *Scheduler) shelve(n *node, usable bool) {
	free := n.Capacity.Plus(n.Used, -1)
	s.free.set(n, free, usable)
	s.forMasters.set(n, Size{MemoryMB: min(free.MemoryMB, n.allowance())}, usable)
	s.forHomes.set(n, n.Capacity.Plus(Size{MemoryMB: n.Masters}, -1), usable)
}

// allowance is how much more memory masters may take here, if it is free.
func (n *node) allowance() int64 {
	limit := n.Capacity.MemoryMB
	if n.Masters > 0 {
		limit /= 2
	}
	for _, c := range n.homeOf {
		limit = min(limit, n.Capacity.MemoryMB-c.Worker.MemoryMB)
	}
	return limit - n.Masters
}

// SetApp adds an application, or says how it is now.
func (s *Scheduler) SetApp(now App) {
	if old := s.apps[now.ID]; old != nil && old.Shape != now.Shape {
		s.RemoveApp(now.ID)
	}
	app := s.apps[now.ID]
	if app == nil {
		app = new(App)
		s.apps[now.ID] = app
	}
	*app = now
	s.classOf(app.Shape).file(app, true)
}

// RemoveApp removes an application, if it is there.
func (s *Scheduler) RemoveApp(id string) {
	app := s.apps[id]
	if app == nil {
		return
	}
	delete(s.apps, id)
	c := s.classOf(app.Shape)
	if c.file(app, false); c.waiting.Len()+c.admitted.Len() == 0 {
		s.setHome(c, nil)
		s.classes = slices.DeleteFunc(s.classes, func(other *class) bool { return other == c })
	}
}

func (s *Scheduler) classOf(shape Shape) *class {
	if i := slices.IndexFunc(s.classes, func(c *class) bool { return c.Shape == shape }); i >= 0 {
		return s.classes[i]
	}
	c := &class{
		Shape:    shape,
		waiting:  newQueue(func(a, b *App) bool { return a.Order < b.Order }),
		hungry:   newQueue(func(a, b *App) bool { return a.Held < b.Held || a.Held == b.Held && a.Order < b.Order }),
		admitted: newQueue(func(a, b *App) bool { return a.Held > b.Held || a.Held == b.Held && a.Order > b.Order }),
	}
	s.classes = append(s.classes, c)
	return c
}

func (c *class) file(app *App, member bool) {
	c.waiting.set(app, member && !app.HasMaster)
	c.admitted.set(app, member && app.HasMaster)
	c.hungry.set(app, member && app.HasMaster && app.Pending > 0)
}

func (s *Scheduler) setHome(c *class, n *node) {
	if old := c.home; old != nil {
		old.homeOf = slices.DeleteFunc(old.homeOf, func(other *class) bool { return other == c })
		s.shelve(old, true)
	}
	if c.home = n; n != nil {
		n.homeOf = append(n.homeOf, c)
		s.shelve(n, true)
	}
}
