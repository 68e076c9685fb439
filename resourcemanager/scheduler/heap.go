package scheduler

// A heap is a priority queue whose members can be moved and removed. Each keeps
// its own place, which counts from 1, since a map of places was most of a grant's cost.
type heap[T any] struct {
	before func(a, b T) bool
	at     func(T) *int
	items  []T
}

func (h *heap[T]) empty() bool { return len(h.items) == 0 }

// set puts item in its place, which may have changed, or takes it out.
func (h *heap[T]) set(item T, member bool) {
	at := h.at(item)
	switch i := *at - 1; {
	case member && i >= 0:
		h.settle(item, i)
	case member:
		h.items = append(h.items, item)
		h.settle(item, len(h.items)-1)
	case i >= 0:
		last := h.items[len(h.items)-1]
		clear(h.items[len(h.items)-1:])
		if *at, h.items = 0, h.items[:len(h.items)-1]; i < len(h.items) {
			h.settle(last, i)
		}
	}
}

// settle puts item in the hole at i, or as far up or down from there as it belongs.
func (h *heap[T]) settle(item T, i int) {
	from := i
	for ; i > 0 && h.before(item, h.items[(i-1)/2]); i = (i - 1) / 2 {
		h.put(h.items[(i-1)/2], i)
	}
	for child := 2*i + 1; i >= from && child < len(h.items); i, child = child, 2*child+1 {
		if child+1 < len(h.items) && h.before(h.items[child+1], h.items[child]) {
			child++
		}
		if !h.before(h.items[child], item) {
			break
		}
		h.put(h.items[child], i)
	}
	h.put(item, i)
}

func (h *heap[T]) put(item T, i int) { h.items[i], *h.at(item) = item, i+1 }

// reorder is for when many members' order has changed at once.
func (h *heap[T]) reorder() {
	all := h.items
	for i, item := range all {
		h.items = all[:i+1]
		h.settle(item, i)
	}
}

// first returns the first member that is accepted. It looks past only those that are not.
func (h *heap[T]) first(accept func(T) bool) (best T, ok bool) {
	var visit func(i int)
	visit = func(i int) {
		switch {
		case i >= len(h.items) || ok && !h.before(h.items[i], best):
		case accept(h.items[i]):
			best, ok = h.items[i], true
		default:
			visit(2*i + 1)
			visit(2*i + 2)
		}
	}
	visit(0)
	return best, ok
}
