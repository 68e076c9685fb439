package scheduler

import (
	"math"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A claim keeps room for one container of an application's, as that room comes free.
type claim struct {
	app   *app
	phase phase
	// size is the room that it holds, and masters what it holds of its node's allowance for them.
	size    Size
	masters int64
	// node is nil if only a limit was in the way.
	node *node
	// A claim on a queue holds no room. It keeps later masters out, until few enough are left for its application's workers.
	queue *queue
	// A preempting claim has its victims ended when it is due. A reservation asks
	// for its victims between tasks, and lapses when it is due, which progress puts off.
	preempting bool
	victims    []*wire.Container
	due        int64
	progress   Size
}

func newClaim(a *app, due int64) *claim {
	c := &claim{app: a, phase: a.phase(), size: a.request(), due: due}
	if c.phase == forMaster {
		c.masters = c.size.MemoryMB
	}
	return c
}

// hold takes a claim's room out of others' reach, or with -1 gives it back.
func (s *Scheduler) hold(c *claim, sign int64) {
	if q := c.queue; q != nil {
		if q.keptFor = c.app; sign < 0 {
			q.keptFor = nil
			s.ease(q)
		}
		return
	}
	if c.node != nil {
		c.node.held = load{c.node.held.Plus(c.size, sign), c.node.held.masters + sign*c.masters}
		s.shelve(c.node)
	}
	if s.charge(c.app, account{held: Size{}.Plus(c.size, sign)}); c.preempting {
		c.app.claimed += int(sign)
		return
	}
	for q := c.app.leaf; q != nil; q = q.parent {
		q.reserved = q.reserved.Plus(c.size, sign)
	}
	if c.app.reservation = c; sign < 0 {
		c.app.reservation = nil
	}
}

func (s *Scheduler) dropClaims(matches func(*claim) bool) {
	s.claims = slices.DeleteFunc(s.claims, func(c *claim) bool {
		drop := matches(c)
		if drop {
			s.hold(c, -1)
		}
		return drop
	})
}

// redeem grants the claims whose room has come free. What comes free on a node is its earliest
// claim's, or a later one could take it, be named a victim in its turn, and put off the first for ever.
func (s *Scheduler) redeem(limit int) {
	earlier := map[*node]Size{}
	s.dropClaims(func(c *claim) bool {
		n := c.node
		if len(s.flights) < limit && (n == nil || n.usable && c.fits(n.room().Plus(earlier[n], -1))) && s.honour(c) {
			c.app.lapses = 0
			return true
		}
		earlier[n] = earlier[n].Plus(c.size, 1)
		return false
	})
}

// fits reports whether a claim's container fits in some room. A master needs no vcore, however many are owed to others.
func (c *claim) fits(room Size) bool {
	room.VCores = max(room.VCores, 0)
	return room.Holds(c.app.request())
}

// honour grants a claim's container, if it is still wanted and allowed.
func (s *Scheduler) honour(c *claim) bool {
	switch a := c.app; {
	case a.wants == 0 || a.phase() != c.phase || s.barrier(a, true).rule != noRule:
		return false
	case c.phase == forMaster:
		return s.admit(a, c.node)
	case c.node == nil:
		return s.feed(a)
	}
	s.grant(c.app, c.node, c.app.take())
	return true
}

// patience is how long a reservation lasts without progress, at first. The room that it waits for may
// be held by work that waits for the room that it holds, so it must lapse. Each next one lasts twice as long.
const patience = 30_000

// reserve gathers room for an application that smaller requests keep overtaking.
func (r *round) reserve(a *app, b barrier) bool {
	c := r.draft(a)
	if c == nil {
		return false
	}
	// It counts for a few rounds, since in the first a worker and its replacement may both be held, and spoil the sums.
	if r.overtaken(a, b) {
		a.overtakenAt = r.now
	}
	if r.now > a.overtakenAt+3*roundEvery || !r.site(c, b) {
		return false
	}
	r.reservations++
	r.keep(c)
	r.gather(c)
	return true
}

// bar claims a queue for an application whose workers would not fit beside the masters there, once others' keep
// overtaking it. Drivers may be waiting for the jobs that this keeps out, so it must fit beside those.
func (r *round) bar(a *app, b barrier) {
	q := b.queue
	if q.keptFor != nil || q.drivers+a.master.MemoryMB+a.worker.MemoryMB > q.maximum.MemoryMB || !r.overtaken(a, b) {
		return
	}
	if c := (&claim{app: a, queue: q, due: r.now + patience<<a.lapses}); !r.owedElsewhere(c) {
		r.keep(c)
	}
}

// draft returns the reservation that an application would have, if it may have one.
func (r *round) draft(a *app) *claim {
	if a.reservation != nil || r.reservations > len(r.nodes)/20 {
		return nil
	}
	return newClaim(a, r.now+patience<<a.lapses)
}

// site gives a reservation the node with the most room, of those that could ever have enough.
func (r *round) site(c *claim, b barrier) bool {
	if r.owedElsewhere(c) {
		return false
	} else if b.rule != noRule && r.roomFor(c.app.class, c.phase) {
		return true
	}
	c.node = r.free.find(c.app.need, Size{MemoryMB: math.MinInt64}, func(n *node) bool { return n.held == load{} && r.couldClear(c, n) })
	if c.node != nil {
		r.aim(c)
	}
	return c.node != nil
}

// aim has a master's reservation keep out only other masters, for as long as it is
// masters that are in its way. Their jobs need room for workers, or they would never end.
func (r *round) aim(c *claim) {
	if c.phase == forWorkers {
		return
	}
	c.size, c.masters = c.app.master, c.app.master.MemoryMB
	if r.crowded(c.app, c.node, c.node.used.masters) {
		c.size, c.masters = Size{}, c.node.capacity.MemoryMB
	}
}

// crowded reports whether so many MB of masters on a node keep an application's master off it.
func (r *round) crowded(a *app, n *node, masters int64) bool {
	homeless := r.homeFor(a.class, n) == nil && !n.capacity.Holds(a.worker.Plus(Size{MemoryMB: masters}, 1).Plus(a.master, 1))
	return homeless || n.allowance(masters) < a.master.MemoryMB
}

// couldGather reports whether a reservation would get an application its room just by asking for workers.
func (r *round) couldGather(a *app, b barrier) bool {
	c := r.draft(a)
	if c == nil || !r.site(c, b) {
		return false
	}
	defer r.rollBack(len(r.undo))
	defer r.hold(c, -1)
	r.hold(c, 1)
	r.gather(c)
	return c.node == nil || len(c.victims) > 0
}

// couldClear reports whether a claim would fit on a node once others' workers had
// ended, and for a master others' masters too. A driver may be waiting for anything.
func (r *round) couldClear(c *claim, n *node) bool {
	var staying Size
	if r.effort++; !n.capacity.Holds(c.size) {
		return false
	}
	for _, v := range n.record.Live {
		if r.effort++; v.Ask == nil && (c.phase == forWorkers || r.state.Apps[v.Application].Spec.IsDriver()) || v.Application == c.app.record.Id {
			staying = staying.Plus(sizeOf(v), 1)
		}
	}
	return n.capacity.Holds(staying.Plus(c.size, 1)) && (c.phase == forWorkers || !r.crowded(c.app, n, staying.MemoryMB))
}

// overtaken reports whether, since the last round, room that an application waited for went to a lesser request that stands behind it.
func (r *round) overtaken(a *app, b barrier) bool {
	for _, c := range r.classes {
		for p := a.phase(); p < phases; p++ {
			if c.platform != a.platform || p == a.phase() && c.size(p).Holds(a.request()) && c.worker.Holds(a.worker) {
				continue
			}
			for _, other := range c.served[p] {
				r.effort++
				if other.servedAt[p] < a.since || other == a {
					continue
				}
				// One that has ended since is taken to have come later.
				if other.leaf == nil || b.covers(a, other) && r.compare(a, other) <= 0 {
					return true
				}
			}
		}
	}
	return false
}

// covers reports whether another application's containers count toward what holds this one.
func (b barrier) covers(a, other *app) bool {
	return b.rule == noRule || other.leaf.within(b.queue) && (b.rule != userFactor || other.user == a.user)
}

// borrows reports whether a reservation would take the child of a queue that it is under past its guarantee.
func (r *round) borrows(c *claim, parent *queue) bool {
	q := c.app.leaf
	for q.parent != parent {
		q = q.parent
	}
	return byUse(q, c.size) > 1+slack
}

// owedElsewhere reports whether it would do that while a sibling waits for its own.
func (r *round) owedElsewhere(c *claim) bool {
	for q := c.app.leaf; q.parent != nil; q = q.parent {
		if r.borrows(c, q.parent) && slices.ContainsFunc(q.parent.children, func(sibling *queue) bool { return sibling != q && r.owed[sibling] }) {
			return true
		}
	}
	return false
}

// renew reports whether a reservation still stands.
func (r *round) renew(c *claim) bool {
	var room Size
	if c.node != nil {
		r.aim(c)
		room = c.node.room()
	} else if q := c.queue; q != nil {
		room.MemoryMB = q.maximum.MemoryMB - q.used.masters
	}
	if !c.progress.Holds(room) {
		c.due = r.now + patience<<c.app.lapses
	}
	c.progress = Size{MemoryMB: max(c.progress.MemoryMB, room.MemoryMB), VCores: max(c.progress.VCores, room.VCores)}
	if r.now >= c.due {
		c.app.lapses = min(c.app.lapses+1, 16)
	}
	return r.now < c.due && r.wanted(c) && !r.owedElsewhere(c)
}

// gather books a reservation, and asks for workers on its node that stand behind it, once those would be enough.
func (r *round) gather(c *claim) {
	defer r.book(c.app)
	n, mark := c.node, len(r.undo)
	if c.victims = nil; n == nil || c.size == (Size{}) {
		return
	}
	borrowing := map[*queue]bool{} // by parent, before any has gone
	for q := c.app.leaf.parent; q != nil; q = q.parent {
		borrowing[q] = r.borrows(c, q)
	}
	short := func() bool { return !n.unclaimed().Plus(n.leaving.Size, 1).Holds(Size{}) }
	// The room of a worker that is not in the way would only go back to its job.
	inTheWay := func(giver *app) bool {
		b := r.barrier(c.app, true)
		return short() || b.rule != noRule && giver != nil && b.covers(c.app, giver)
	}
	for _, v := range r.expendable(n) {
		if v.Ask != nil && !r.taken[v] && inTheWay(r.apps[v.Application]) && (ending(v) || r.makesWay(v, c.app, borrowing)) {
			r.take(c, v)
		}
	}
	if short() || r.barrier(c.app, true).rule != noRule {
		r.rollBack(mark)
		c.victims = nil
	}
}

// makesWay reports whether a worker should be asked back for a reservation.
func (r *round) makesWay(v *wire.Container, taker *app, borrowing map[*queue]bool) bool {
	giver := r.apps[v.Application]
	if giver == taker {
		return false
	}
	// A queue that came to be owed its guarantee would put an end to the reservation.
	if giver.leaf != taker.leaf {
		_, theirs := diverge(taker.leaf, giver.leaf)
		if borrowing[theirs.parent] && byUse(theirs, Size{}.Plus(sizeOf(v), -1)) < 1-slack {
			return false
		}
	}
	// What was asked for once stays asked for, since its master does not take that back.
	if r.recalled[v.Id] {
		return true
	}
	// A first worker comes before a second. That would undo the move of a last worker to a job that has one.
	if taker.held > 0 {
		return giver.held > 1 && r.yields(giver, taker, sizeOf(v))
	}
	return r.yields(giver, taker, sizeOf(v)) || giver.held > 1 && r.compare(taker, giver) < 0 && r.lends(giver, taker)
}
