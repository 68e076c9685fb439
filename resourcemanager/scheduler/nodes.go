package scheduler

import (
	"slices"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// A kind says which applications a node can run.
type kind struct {
	platform   string
	adminsOnly bool
}

// A need says which nodes an application can run on.
type need struct {
	platform string
	admin    bool
}

func (k kind) serves(n need) bool { return k.platform == n.platform && (n.admin || !k.adminsOnly) }

type model struct {
	capacity Size
	kind
}

// A load is room on a node, and the part of its memory that is masters'.
type load struct {
	Size
	masters int64
}

func (l *load) add(size Size, master bool, sign int64) {
	if l.Size = l.Plus(size, sign); master {
		l.masters += sign * size.MemoryMB
	}
}

// A node has first what every grant reads, since with many nodes each line of it misses the cache.
type node struct {
	record *state.Node
	id     string
	inFree place
	// used includes grants that are on their way, and held is claimed.
	used, held      load
	usable          bool
	running, joined bool
	stale, changed  bool // in its use, and in more than that
	behind          bool // in the masters' indexes
	model

	// In a round, leaving is what would be freed.
	leaving                  load
	homeOf                   []*class
	inForMasters, inForHomes place
	address, trouble         string
	troubledAt               int
}

// Touch says that a node's record or trouble has changed.
func (s *Scheduler) Touch(id string) {
	n := s.nodes[id]
	if n == nil {
		n = &node{id: id}
		n.inFree.node, n.inForMasters.node, n.inForHomes.node, s.nodes[id] = n, n, n, n
	}
	n.changed = true
	s.noteUse(n)
}

func (s *Scheduler) noteUse(n *node) {
	if n != nil && !n.stale {
		n.stale, s.staleNodes = true, append(s.staleNodes, n)
	}
}

func (s *Scheduler) refreshNode(n *node) {
	if n.stale = false; n.changed {
		s.describe(n)
	}
	if !n.joined {
		return
	}
	if used := (load{n.record.Used, n.record.Masters}); used != n.used {
		n.used = used
		s.shelve(n)
	}
	s.wakeFor(n)
}

// describe reads all of a node's record again.
func (s *Scheduler) describe(n *node) {
	was, address := n.model, n.address
	if n.changed = false; n.joined {
		s.count(n, -1)
	}
	n.record = s.state.Nodes[n.id]
	if n.joined = n.record != nil && n.record.Active(); n.joined {
		n.model = model{state.SizeOf(n.record.Capacity), kind{n.record.Platform, n.record.AdminsOnly}}
		n.address, n.trouble, n.running = n.record.Address, s.Trouble(n.record), n.record.State == wire.NodeState_NODE_STATE_RUNNING
		s.count(n, 1)
	} else {
		n.address = ""
		delete(s.nodes, n.id)
	}
	if n.address != address {
		s.rename(n, address)
	}
	if n.usable = n.joined && n.running && n.trouble == ""; !n.usable || n.model != was {
		for _, c := range n.homeOf {
			c.home = nil
		}
		n.homeOf = nil
	}
	s.troubled.set(n, false) // its address may have changed
	s.troubled.set(n, n.joined && !n.usable)
	s.shelve(n)
}

// namesOf returns what an ask may call the node at an address.
func namesOf(address string) []string {
	if address = strings.ToLower(address); address == "" {
		return nil
	}
	return []string{address, strings.Trim(address[:max(strings.LastIndexByte(address, ':'), 0)], "[]")}
}

func (s *Scheduler) rename(n *node, was string) {
	for _, name := range namesOf(was) {
		if s.hosts[name] = without(s.hosts[name], n); len(s.hosts[name]) == 0 {
			delete(s.hosts, name)
		}
	}
	for _, name := range namesOf(n.address) {
		s.hosts[name] = append(s.hosts[name], n)
	}
}

func (s *Scheduler) count(n *node, sign int) {
	if s.models[n.model] += sign; s.models[n.model] == 0 {
		delete(s.models, n.model)
	}
	if n.running {
		s.total = s.total.Plus(n.capacity, int64(sign))
	}
}

func without[T comparable](list []T, item T) []T {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}

func (n *node) room() Size { return n.capacity.Plus(n.used.Size, -1) }

func (n *node) unclaimed() Size { return n.room().Plus(n.held.Size, -1) }

func (s *Scheduler) shelve(n *node) {
	if s.free.set(&n.inFree, n.unclaimed(), n.usable); !n.behind {
		n.behind, s.behind = true, append(s.behind, n)
	}
	if !n.joined { // so that it is not kept
		s.catchUp()
	}
}

// catchUp brings the masters' two indexes up to date. Most grants are workers', so that waits until one is read.
func (s *Scheduler) catchUp() {
	for _, n := range s.behind {
		n.behind = false
		s.forMasters.set(&n.inForMasters, Size{MemoryMB: min(n.unclaimed().MemoryMB, n.allowance(n.used.masters+n.held.masters))}, n.usable)
		s.forHomes.set(&n.inForHomes, n.capacity.Plus(Size{MemoryMB: n.used.masters}, -1), n.usable)
	}
	s.behind = emptied(s.behind)
}

// nodeFor returns a node with room for one of a class's masters, or workers.
func (s *Scheduler) nodeFor(c *class, p phase) *node {
	if p == forWorkers {
		return s.free.find(c.need, c.worker, nil)
	}
	s.catchUp()
	return s.forMasters.find(c.need, c.master, nil)
}

// allowance is how much more memory masters may take here, if it is free, once they have so much.
func (n *node) allowance(masters int64) int64 {
	limit := n.capacity.MemoryMB
	if masters > 0 {
		limit /= 2
	}
	for _, c := range n.homeOf {
		limit = min(limit, n.capacity.MemoryMB-c.worker.MemoryMB)
	}
	return limit - masters
}

// homeFor returns a class's home, or a node that could be that, other than the one given.
func (s *Scheduler) homeFor(c *class, not *node) *node {
	if c.home != nil {
		return c.home
	}
	s.catchUp()
	return s.forHomes.find(c.need, c.worker, func(n *node) bool { return n != not })
}

func (s *Scheduler) setHome(c *class, n *node) {
	if c.home == n {
		return
	}
	if old := c.home; old != nil {
		old.homeOf = without(old.homeOf, c)
		s.shelve(old)
	}
	if c.home = n; n != nil {
		n.homeOf = append(n.homeOf, c)
		s.shelve(n)
	}
}
