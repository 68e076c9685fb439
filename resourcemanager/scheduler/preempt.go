package scheduler

import (
	"cmp"
	"iter"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/wire"
)

const (
	// maxTries is on how many nodes room is sought for one request.
	maxTries = 256
	// overdue is how long, in milliseconds, room that was taken back is kept for a master that does not take it.
	overdue = 15_000
	// startup is how long after its victims' grace a master may take to get its room, start, and ask for workers.
	startup = 3000
)

// least is what a queue loses with even the smallest of workers.
var least = Size{MemoryMB: -1, VCores: -1}

// A measure says how much of its guarantee a queue would have with more room, or less.
type measure func(q *queue, more Size) float64

func byUse(q *queue, more Size) float64 { return q.scale.taken(q.used.Plus(more, 1)) }

// byMasters is for the half of each node that masters may have, which one queue's could fill without passing its guarantee.
func byMasters(q *queue, more Size) float64 {
	return float64(q.used.masters+more.MemoryMB) / (q.scale[0] / 2)
}

// entitled reports whether an application may have a container preempted. Where their
// queues part, either the taker's ends within its guarantee, or the giver's keeps
// all of its own. In neither case can the giver's take it back, so nothing goes round.
func (r *round) entitled(taker *app, v *wire.Container) bool {
	giver, level := r.apps[v.Application], measure(byUse)
	if giver.leaf == taker.leaf || giver.leaf.NoPreemption {
		return false
	}
	if v.Ask == nil {
		// A driver would run its user's program again from the start.
		if giver.driver() || giver.record.Committing || taker.phase() == forWorkers && giver.held > 0 {
			return false
		} else if taker.phase() == forMaster {
			level = byMasters
		}
	}
	ours, theirs := diverge(taker.leaf, giver.leaf)
	for q := giver.leaf; q != theirs.parent; q = q.parent {
		// A queue that has borrowed only on paper would claim the worker back.
		if level(q, Size{}) <= 1+slack || v.Ask != nil && q.scale.taken(q.actual) <= 1+slack {
			return false
		}
	}
	if !r.owed[ours] || level(ours, taker.request()) <= 1+slack {
		return r.owed[ours]
	}
	// What takes a queue past its guarantee would only be taken on by a third that is owed it.
	return level(ours, Size{}) < 1-slack && level(theirs, Size{}.Plus(sizeOf(v), -1)) >= 1-slack &&
		!slices.ContainsFunc(ours.parent.children, func(third *queue) bool { return third != ours && third.owedWhole })
}

// confirm keeps a preempting claim if all that it was made for still holds.
func (r *round) confirm(c *claim) {
	mark, victims := len(r.undo), c.victims
	c.victims = nil
	if !r.wanted(c) || r.now > c.due+overdue {
		return
	}
	for _, v := range victims {
		if v.Exit == nil && !r.taken[v] && (ending(v) || r.entitled(c.app, v)) {
			r.take(c, v)
		}
	}
	if room, allowance := r.lacks(c); room || allowance || r.barrier(c.app, true).rule != noRule {
		r.rollBack(mark)
		return
	}
	r.keep(c)
	r.book(c.app)
}

// lacks says what a claim's node would still be short of, once all that is leaving has left.
func (r *round) lacks(c *claim) (room, allowance bool) {
	n, a := c.node, c.app
	free, masters := n.unclaimed().Plus(n.leaving.Size, 1), n.used.masters+n.held.masters-n.leaving.masters
	if own := a.reservation; own != nil && own.node == n {
		free, masters = free.Plus(own.size, 1), masters-own.masters
	}
	if c.phase == forWorkers {
		return !free.Holds(c.size), false
	}
	return free.MemoryMB < c.size.MemoryMB, r.crowded(a, n, masters)
}

// preempt claims room for an application's next container, if its queue is owed that and others have borrowed it.
func (r *round) preempt(a *app, b barrier) bool {
	if b.rule == userFactor || r.hopeless[seekerOf(a)] || r.spokenFor(a) {
		return false
	}
	c, mark := newClaim(a, r.deadline(a)), len(r.undo)
	c.preempting = true
	placed := b.rule == queueMaximum && r.placeUnder(c, b.queue) || r.placeBeside(c) || r.place(c, r.root, false) || r.place(c, r.root, true)
	for b = r.barrier(a, true); placed && b.rule == queueMaximum; b = r.barrier(a, true) {
		placed = false
		for v := range r.borrowed(a, b.queue, false) {
			r.take(c, v)
			placed = true
			break
		}
	}
	// Room that is free already is being kept for another, or a pass would have granted it.
	if !placed || b.rule != noRule || len(c.victims) == 0 && c.node.leaving == (load{}) {
		if r.rollBack(mark); len(c.victims) > 0 {
			clear(r.seen)
		}
		r.hopeless[seekerOf(a)] = true
		return false
	}
	if c.phase == forMaster {
		a.graceEnds = c.due
	}
	r.keep(c)
	r.book(a)
	return true
}

// deadline returns when the victims of a new claim are to be ended. A master says what
// its job wants only once it runs, so its first workers' victims share the grace of its own.
func (r *round) deadline(a *app) int64 {
	if a.phase() == forWorkers && r.now < a.graceEnds+startup {
		return min(a.graceEnds, r.now+r.Grace)
	}
	return r.now + r.Grace
}

// spokenFor reports whether the room that a limit leaves an application is reserved
// for another in its leaf, which would only ask for it back.
func (r *round) spokenFor(a *app) bool {
	if a.leaf.reserved == (Size{}) || a.reservation != nil || r.barrier(a, true).rule != noRule {
		return false
	}
	defer r.rollBack(len(r.undo))
	r.shift(a, a.masterMB, a.leaf.reserved, 0, a.wants)
	return r.barrier(a, true).rule != noRule
}

// placeUnder is for a claim that a queue's maximum holds. Some node may well have room, and
// otherwise those that go to make it had best be the ones that count toward the maximum.
func (r *round) placeUnder(c *claim, full *queue) bool {
	n := r.nodeFor(c.app.class, c.phase)
	return n != nil && r.clear(c, n, false) || r.place(c, full, false)
}

// placeBeside tries the last claim's node, since a large victim makes room for several.
func (r *round) placeBeside(c *claim) bool {
	if len(r.claims) == 0 {
		return false
	}
	if c.node = r.claims[len(r.claims)-1].node; c.node == nil || c.node.leaving.MemoryMB == 0 || !c.node.serves(c.app.need) {
		return false
	}
	room, allowance := r.lacks(c)
	return !room && !allowance
}

// place finds a node that could be cleared for a claim, among those of the workers, or masters, under a queue.
func (r *round) place(c *claim, top *queue, masters bool) bool {
	tried := map[string]bool{}
	for v := range r.borrowed(c.app, top, masters) {
		if !tried[v.Node] && r.clear(c, r.nodes[v.Node], masters) {
			return true
		}
		if tried[v.Node] = true; len(tried) == maxTries {
			break
		}
	}
	return false
}

// clear takes containers on a node until a claim would fit there, or takes none.
func (r *round) clear(c *claim, n *node, masters bool) bool {
	if c.node = n; !n.usable || !n.serves(c.app.need) || !n.capacity.Holds(c.size) {
		return false
	}
	mark, had, candidates := len(r.undo), len(c.victims), r.expendable(n)
	// Only masters' going raises the allowance, and it may free room enough too.
	for _, forRoom := range []bool{false, true} {
		for _, v := range candidates {
			if room, allowance := r.lacks(c); forRoom && (!room || allowance) || !forRoom && !allowance {
				break
			}
			if !r.taken[v] && (forRoom || v.Ask == nil) && (ending(v) || (masters || v.Ask != nil) && r.entitled(c.app, v)) {
				r.take(c, v)
			}
		}
	}
	if room, allowance := r.lacks(c); room || allowance {
		r.rollBack(mark)
		c.victims = c.victims[:had]
		return false
	}
	return true
}

// borrowed yields the workers, or the masters, under a queue that an application may have
// preempted: those of the queues that are furthest over their guarantees, and of them the newest, first.
func (r *round) borrowed(a *app, top *queue, masters bool) iter.Seq[*wire.Container] {
	return func(yield func(*wire.Container) bool) {
		for leaf := range r.others(a.leaf, top, func(ours, theirs *queue) bool {
			return r.owed[ours] && (theirs.level > 1+slack || masters && byMasters(theirs, Size{}) > 1+slack)
		}) {
			for v := range r.newest(leaf, masters) {
				if r.effort++; r.entitled(a, v) && !yield(v) || r.effort > maxEffort {
					return
				} else if !masters && leaf.workers > 0 && !r.mayLose(a, leaf) {
					break
				}
			}
		}
	}
}

// mayLose reports whether a leaf could lose even the smallest of workers to an application, so that no more are looked at if not.
func (r *round) mayLose(a *app, leaf *queue) bool {
	ours, theirs := diverge(a.leaf, leaf)
	return byUse(ours, a.request()) <= 1+slack || ours.level < 1-slack && byUse(theirs, least) >= 1-slack
}

// newest yields a leaf's workers that are not yet taken, or its masters, of which those without workers come first.
func (r *round) newest(leaf *queue, masters bool) iter.Seq[*wire.Container] {
	return func(yield func(*wire.Container) bool) {
		if masters {
			apps := slices.DeleteFunc(slices.Clone(leaf.apps), func(a *app) bool { return a.record.Master == nil || r.taken[a.record.Master] })
			slices.SortFunc(apps, func(a, b *app) int { return cmp.Or(cmp.Compare(a.held, b.held), byAge(b, a)) })
			for _, a := range apps {
				if !yield(a.record.Master) {
					return
				}
			}
			return
		}
		if leaf.mixed {
			slices.SortFunc(leaf.recent, func(a, b *wire.Container) int { return newestFirst(b, a) })
			leaf.recent, leaf.mixed = slices.Compact(leaf.recent), false
		}
		for i := r.seen[leaf]; i < len(leaf.recent); i++ {
			v := leaf.recent[len(leaf.recent)-1-i]
			if a := r.apps[v.Application]; v.Exit == nil && !r.taken[v] && a != nil && a.leaf == leaf {
				if !yield(v) {
					return
				}
			} else if i == r.seen[leaf] {
				r.seen[leaf]++
			}
		}
	}
}

// others yields the leaves under top but for one, the most distant first, and among siblings the richest.
// It goes into a queue only if that is worth it, given the one's own branch where the two part.
func (r *round) others(leaf, top *queue, worth func(ours, theirs *queue) bool) iter.Seq[*queue] {
	return func(yield func(*queue) bool) {
		var down func(q, ours *queue) bool
		down = func(q, ours *queue) bool {
			if q.Leaf() {
				return yield(q)
			}
			for child := r.richest(q, nil); child != nil; child = r.richest(q, child) {
				if child != ours && worth(ours, child) && !down(child, ours) {
					return false
				}
			}
			return true
		}
		var path []*queue
		for q := leaf; q != top; q = q.parent {
			path = append(path, q)
		}
		for _, ours := range slices.Backward(path) {
			if !down(ours.parent, ours) {
				return
			}
		}
	}
}

// richest returns the child that has most of its guarantee, after the one given, if any that holds something is left.
func (r *round) richest(q, after *queue) (best *queue) {
	richer := func(a, b *queue) bool { return a.level > b.level || a.level == b.level && a.order > b.order }
	r.effort += len(q.children) / 8
	for _, child := range q.children {
		if child.level > 0 && (after == nil || richer(after, child)) && (best == nil || richer(child, best)) {
			best = child
		}
	}
	return best
}
