package scheduler

import "slices"

// An index finds a node with room, by some measure of room, without looking at
// every node. Nodes are on a shelf for each kind and number of vcores, of which
// there are few, and each shelf is ordered by memory.
type index struct {
	shelves []*shelf // those with the most vcores first
}

type shelf struct {
	kind   kind
	vcores int64
	heap[*place]
}

// A place is a node in one index.
type place struct {
	node   *node
	shelf  *shelf
	memory int64
	at     int
}

// set records a node's room, or takes it out.
func (x *index) set(p *place, room Size, member bool) {
	room.VCores = max(room.VCores, 0)
	if old := p.shelf; old != nil && (!member || old.vcores != room.VCores || old.kind != p.node.kind) {
		old.set(p, false)
		p.shelf = nil
	}
	if !member || p.shelf != nil && p.memory == room.MemoryMB {
		return
	}
	if p.memory = room.MemoryMB; p.shelf == nil {
		p.shelf = x.shelfFor(p.node.kind, room.VCores)
	}
	p.shelf.set(p, true)
}

func (x *index) shelfFor(of kind, vcores int64) *shelf {
	i, _ := slices.BinarySearchFunc(x.shelves, vcores, func(s *shelf, vcores int64) int { return int(vcores - s.vcores) })
	for ; i < len(x.shelves) && x.shelves[i].vcores == vcores; i++ {
		if x.shelves[i].kind == of {
			return x.shelves[i]
		}
	}
	x.shelves = slices.Insert(x.shelves, i, &shelf{of, vcores, heap[*place]{
		before: func(a, b *place) bool { return a.memory > b.memory }, at: func(p *place) *int { return &p.at },
	}})
	return x.shelves[i]
}

// find returns a node for the need that has room, and is accepted if accept is
// set: that with the most vcores, and of those the most memory, so that work spreads.
func (x *index) find(need need, size Size, accept func(*node) bool) *node {
	for _, s := range x.shelves {
		if s.vcores < size.VCores {
			break
		}
		if s.empty() || s.items[0].memory < size.MemoryMB || !s.kind.serves(need) {
			continue
		}
		if accept == nil {
			return s.items[0].node
		}
		if p, ok := s.first(func(p *place) bool { return p.memory < size.MemoryMB || accept(p.node) }); ok && p.memory >= size.MemoryMB {
			return p.node
		}
	}
	return nil
}
