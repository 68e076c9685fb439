package scheduler

import (
	"cmp"
	"container/heap"
	"slices"
)

// A queue is a priority queue whose members can be moved and removed.
type queue[T comparable] struct {
	before func(a, b T) bool
	items  []T
	at     map[T]int
}

func newQueue[T comparable](before func(a, b T) bool) *queue[T] {
	return &queue[T]{before: before, at: map[T]int{}}
}

// set puts item in its place, which may have changed, or takes it out.
func (q *queue[T]) set(item T, member bool) {
	switch i, was := q.at[item]; {
	case member && was:
		heap.Fix(q, i)
	case member:
		heap.Push(q, item)
	case was:
		heap.Remove(q, i)
	}
}

// first returns the first member that is accepted. It looks past only those that are not.
func (q *queue[T]) first(accept func(T) bool) (best T, ok bool) {
	var visit func(i int)
	visit = func(i int) {
		switch {
		case i >= len(q.items) || ok && !q.before(q.items[i], best):
		case accept(q.items[i]):
			best, ok = q.items[i], true
		default:
			visit(2*i + 1)
			visit(2*i + 2)
		}
	}
	visit(0)
	return best, ok
}

// leading returns up to n members from near the front, the first among them.
func (q *queue[T]) leading(n int) []T { return q.items[:min(n, len(q.items))] }

func (q *queue[T]) Len() int           { return len(q.items) }
func (q *queue[T]) Less(i, j int) bool { return q.before(q.items[i], q.items[j]) }

func (q *queue[T]) Swap(i, j int) {
	q.items[i], q.items[j] = q.items[j], q.items[i]
	q.at[q.items[i]], q.at[q.items[j]] = i, j
}

func (q *queue[T]) Push(item any) {
	q.at[item.(T)], q.items = len(q.items), append(q.items, item.(T))
}

func (q *queue[T]) Pop() any {
	last := q.items[len(q.items)-1]
	q.items = q.items[:len(q.items)-1]
	delete(q.at, last)
	return last
}

// An index finds a node with room, by some measure of room, without looking at
// every node. Nodes are on a shelf for each kind and number of vcores, of which
// there are few, and each shelf is ordered by memory.
type index struct {
	shelves []*shelf // those with the most vcores first
	places  map[*node]*place
}

type shelf struct {
	kind   Kind
	vcores int64
	*queue[*place]
}

type place struct {
	node   *node
	shelf  *shelf
	memory int64
}

// set records a node's room, or takes it out.
func (x *index) set(n *node, room Size, member bool) {
	p := x.places[n]
	if p != nil && (!member || p.shelf.kind != n.Kind || p.shelf.vcores != room.VCores) {
		p.shelf.set(p, false)
		delete(x.places, n)
		p = nil
	}
	if !member {
		return
	}
	if p == nil {
		p = &place{node: n, shelf: x.shelfFor(n.Kind, room.VCores)}
		x.places[n] = p
	}
	p.memory = room.MemoryMB
	p.shelf.set(p, true)
}

func (x *index) shelfFor(kind Kind, vcores int64) *shelf {
	i, found := slices.BinarySearchFunc(x.shelves, &shelf{kind: kind, vcores: vcores}, func(a, b *shelf) int {
		return cmp.Or(cmp.Compare(b.vcores, a.vcores), a.kind.compare(b.kind))
	})
	if !found {
		x.shelves = slices.Insert(x.shelves, i, &shelf{kind, vcores, newQueue(func(a, b *place) bool {
			return a.memory > b.memory || a.memory == b.memory && a.node.ID < b.node.ID
		})})
	}
	return x.shelves[i]
}

// find returns a node for the need that has room and is not avoided: that with
// the most vcores, and of those the most memory, so that work spreads.
func (x *index) find(need Need, size Size, avoid []string) *node {
	for _, s := range x.shelves {
		if s.vcores < size.VCores {
			break
		}
		if s.Len() == 0 || !s.kind.serves(need) {
			continue
		}
		if p, ok := s.first(func(p *place) bool { return !slices.Contains(avoid, p.node.Address) }); ok && p.memory >= size.MemoryMB {
			return p.node
		}
	}
	return nil
}
