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
	size  Size
	// node is nil if only a limit was in the way.
	node *node
	// A preempting claim has its victims ended when it is due. A reservation asks
	// for its victims between tasks, and lapses when it is due, which progress puts off.
	preempting bool
	victims    []*wire.Container
	due        int64
	progress   Size
}

// hold takes a claim's room out of others' reach, or with -1 gives it back.
func (s *Scheduler) hold(c *claim, sign int64) {
	if c.node != nil {
		c.node.held.add(c.size, c.phase == forMaster, sign)
		s.shelve(c.node)
	}
	if s.charge(c.app, account{held: Size{}.Plus(c.size, sign)}); c.preempting {
		c.app.claimed += int(sign)
		return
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

// redeem grants the claims whose room has come free.
func (s *Scheduler) redeem(limit int) {
	s.dropClaims(func(c *claim) bool {
		a, n := c.app, c.node
		if a.wants == 0 || a.phase() != c.phase || len(s.flights) >= limit || n != nil && (!n.usable || !n.room().Holds(a.request())) || s.barrier(a, true).rule != noRule {
			return false
		}
		switch {
		case c.phase == forMaster && !s.admit(a, n), c.phase == forWorkers && n == nil && !s.feed(a):
			return false
		case c.phase == forWorkers && n != nil:
			s.grant(a, n, a.take())
		}
		a.lapses = 0
		return true
	})
}

// patience is how long a reservation lasts without progress, at first. The room that it waits for may
// be held by work that waits for the room that it holds, so it must lapse. Each next one lasts twice as long.
const patience = 30_000

// reserve gathers room for an application that smaller requests keep overtaking.
func (r *round) reserve(a *app, b barrier) bool {
	c := &claim{app: a, phase: a.phase(), size: a.request(), due: r.now + patience<<a.lapses}
	homeless := c.phase == forMaster && r.homeFor(a.class, nil) == nil
	if homeless {
		c.size = c.size.Plus(a.worker, 1)
	}
	if a.reservation != nil || r.reservations > len(r.nodes)/20 || !r.overtaken(a, c.size, b) || r.owedElsewhere(c) {
		return false
	}
	if b.rule == noRule || !r.roomFor(a.class, c.phase) {
		c.node = r.free.find(a.need, Size{MemoryMB: math.MinInt64}, func(n *node) bool { return n.held == load{} && r.couldClear(c, n) })
		if c.node == nil {
			return false
		}
	}
	r.reservations++
	r.keep(c)
	r.gather(c)
	return true
}

// couldClear reports whether a claim would fit on a node once others' workers had ended, and for a master others' masters.
func (r *round) couldClear(c *claim, n *node) bool {
	room := n.capacity
	if r.effort++; c.phase == forMaster || !room.Holds(c.size) {
		return room.Holds(c.size)
	}
	for _, v := range n.record.Live {
		if r.effort++; v.Ask == nil || v.Application == c.app.record.Id {
			room = room.Plus(sizeOf(v), -1)
		}
	}
	return room.Holds(c.size)
}

// overtaken reports whether, since the last round, room that an application waited for went to a smaller request that stands behind it.
func (r *round) overtaken(a *app, size Size, b barrier) bool {
	for _, c := range r.classes {
		for p := a.phase(); p < phases; p++ {
			if c.size(p).Holds(size) || c.platform != a.platform {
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

// owedElsewhere reports whether a reservation would take its queue past its guarantee while a sibling waits for its own.
func (r *round) owedElsewhere(c *claim) bool {
	for q := c.app.leaf; q.parent != nil; q = q.parent {
		if q.scale.taken(q.used.Plus(c.size, 1)) > 1+slack && slices.ContainsFunc(q.parent.children, func(sibling *queue) bool {
			return sibling != q && r.owed[sibling]
		}) {
			return true
		}
	}
	return false
}

// renew reports whether a reservation still stands.
func (r *round) renew(c *claim) bool {
	if c.node != nil {
		room := c.node.room()
		if !c.progress.Holds(room) {
			c.due = r.now + patience<<c.app.lapses
		}
		c.progress = Size{MemoryMB: max(c.progress.MemoryMB, room.MemoryMB), VCores: max(c.progress.VCores, room.VCores)}
	}
	if r.now >= c.due {
		c.app.lapses = min(c.app.lapses+1, 16)
	}
	return r.now < c.due && r.wanted(c) && !r.owedElsewhere(c)
}

// gather books a reservation, and asks for the workers on its node that stand behind it.
func (r *round) gather(c *claim) {
	c.victims = nil
	if n := c.node; n != nil {
		for _, v := range r.expendable(n) {
			if n.unclaimed().Plus(n.leaving.Size, 1).Holds(Size{}) {
				break
			}
			// What was asked for once stays asked for, since its master does not take that back.
			if giver := r.apps[v.Application]; v.Ask != nil && !r.taken[v] && giver != c.app {
				if ending(v) || r.recalled[v.Id] || r.yields(giver, c.app, sizeOf(v)) || c.app.held == 0 && r.compare(c.app, giver) < 0 && r.lends(giver, c.app) {
					r.take(c, v)
				}
			}
		}
	}
	r.book(c.app)
}
