package scheduler

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

const (
	// roundEvery is in milliseconds.
	roundEvery = 200
	// maxEffort bounds how many things each half of a round looks at. Those who are
	// owed most come first, and later rounds go on from the claims that this one makes.
	maxEffort = 400_000
)

// A round changes the scheduler's accounts on paper, and undoes that at its end.
type round struct {
	*Scheduler
	undo   []func()
	effort int
	// taken has the containers that are to go, and seen how many of a leaf's newest are that or gone.
	taken map[*wire.Container]bool
	seen  map[*queue]int
	owed  map[*queue]bool // those that wait, below their guarantees
	// hopeless has those for whom nothing could be had from other leaves, so that their like need not look.
	hopeless     map[seeker]bool
	reservations int
}

// A seeker is all that decides what an application could have from other leaves.
type seeker struct {
	leaf  *queue
	class *class
	phase phase
}

func seekerOf(a *app) seeker { return seeker{a.leaf, a.class, a.phase()} }

// round reviews the claims, and makes new ones if a pass has handed out all that it could.
func (s *Scheduler) round(plan *Plan, exhausted bool) {
	r := &round{Scheduler: s, taken: map[*wire.Container]bool{}, seen: map[*queue]int{}, owed: map[*queue]bool{}}
	for _, a := range s.givers {
		a.limit, a.heirs = 0, nil
	}
	s.givers = emptied(s.givers)
	old := slices.Clone(s.claims)
	s.dropClaims(func(*claim) bool { return true })
	s.lastRound, s.onPaper = s.now, true
	r.findOwed()
	for _, c := range old {
		if c.preempting {
			r.confirm(c)
		} else if r.renew(c) {
			r.keep(c)
		}
	}
	if exhausted && s.Preempt && len(r.owed) > 0 {
		r.sweep(r.preempt)
	}
	// A reservation whose container is being preempted for keeps what it has gathered. Were that
	// to go back to a job in the same queue, the queue would be owed nothing, and all would start again.
	s.dropClaims(func(c *claim) bool { return !c.preempting && !r.wanted(c) && (c.app.claimed == 0 || c.node == nil) })
	for _, c := range s.claims {
		if !c.preempting && c.queue == nil {
			r.reservations++
			if c.victims = nil; c.app.claimed == 0 || r.wanted(c) {
				r.gather(c)
			}
		}
	}
	if exhausted {
		r.sweep(func(a *app, b barrier) bool { return r.reserve(a, b) || r.rebalance(a, b) })
	}
	r.rollBack(0)
	s.onPaper = false
	r.conclude(plan)
}

func (r *round) findOwed() {
	r.unparkAll()
	var visit func(*queue) []Size
	visit = func(q *queue) (requests []Size) {
		q.actual = q.used.Size
		for _, child := range q.children {
			requests = append(requests, visit(child)...)
		}
		for p := range phases {
			for _, l := range q.lines[p].items {
				if slices.Contains(requests, l.head().request()) {
					continue
				}
				if rule := r.barrier(l.head(), true).rule; (rule == noRule || rule == queueMaximum) && r.refusal(l.class.shape, q) == nil {
					requests = append(requests, l.head().request())
				}
			}
		}
		q.owedWhole = false
		if len(requests) > 0 && q.parent != nil && len(q.parent.children) > 1 && q.level < 1-slack && q.guarantee[0] > 0 {
			r.owed[q], q.owedWhole = true, slices.ContainsFunc(requests, func(size Size) bool { return byUse(q, size) <= 1+slack })
		}
		return requests
	}
	visit(r.root)
}

// sweep offers the applications that wait, in their turns, to something that may find them room.
func (r *round) sweep(try func(*app, barrier) bool) {
	var passed []*line
	r.effort, r.hopeless = 0, map[seeker]bool{}
	for p := range phases {
		for a := r.next(p); a != nil && r.effort < maxEffort; a = r.next(p) {
			if b := r.barrier(a, true); !b.ofRoom() || !try(a, b) {
				if b.rule == workersRoom {
					r.bar(a, b)
				}
				r.park(a.line, &passed)
			}
			r.effort += 20
		}
	}
	r.unpark(&passed)
}

func (r *round) rollBack(mark int) {
	for _, undo := range slices.Backward(r.undo[mark:]) {
		undo()
	}
	r.undo = r.undo[:mark]
}

// wanted reports whether a claim's application still wants a container that it has not been given on paper.
func (r *round) wanted(c *claim) bool {
	a, b := c.app, r.barrier(c.app, true)
	return a.phase() == c.phase && (c.node == nil || c.node.usable) && (b.ofRoom() || b.rule == workersRoom && c.queue != nil) &&
		(c.phase == forMaster && a.wants > 0 || c.phase == forWorkers && len(a.asks) > 0 && len(a.asks)+a.backlog > a.booked)
}

func (r *round) keep(c *claim) {
	r.claims = append(r.claims, c)
	r.hold(c, 1)
}

// shift changes what an application holds and wants, on paper.
func (r *round) shift(a *app, masterMB int64, workers Size, count, wants int) {
	hadMB, wanted := a.masterMB, a.wants
	apply := func(masterMB int64, sign, wants int) {
		r.seat(a, masterMB)
		r.chargeWorkers(a, Size{}.Plus(workers, int64(sign)), sign*count)
		a.booked += sign * max(count, 0)
		r.want(a, wants)
	}
	apply(masterMB, 1, wants)
	r.undo = append(r.undo, func() { apply(hadMB, -1, wanted) })
}

// book grants an application its next container, on paper.
func (r *round) book(a *app) {
	if a.phase() == forMaster {
		r.shift(a, a.master.MemoryMB, Size{}, 0, 0)
	} else {
		r.shift(a, a.masterMB, a.worker, 1, max(len(a.asks)+a.backlog-a.booked-1, 0))
	}
}

func sizeOf(c *wire.Container) Size { return state.SizeOf(c.Size) }

// ending reports whether a container has already been told to stop.
func ending(c *wire.Container) bool { return c.Stop || c.Preempted }

// take ends a container on paper, for a claim. A master's workers go with it.
func (r *round) take(c *claim, v *wire.Container) {
	n, size := r.nodes[v.Node], sizeOf(v)
	r.taken[v], c.victims = true, append(c.victims, v)
	n.leaving.add(size, v.Ask == nil, 1)
	r.undo = append(r.undo, func() {
		delete(r.taken, v)
		n.leaving.add(size, v.Ask == nil, -1)
	})
	switch a := r.apps[v.Application]; {
	case a == nil:
	case v.Ask != nil:
		r.shift(a, a.masterMB, Size{}.Plus(size, -1), -1, a.wants)
	default:
		for _, worker := range slices.SortedFunc(slices.Values(a.record.Containers()), newestFirst) {
			if !r.taken[worker] {
				r.take(new(claim), worker)
			}
		}
		r.shift(a, 0, Size{}, 0, 0)
	}
}

func newestFirst(a, b *wire.Container) int {
	return cmp.Or(cmp.Compare(b.Started, a.Started), strings.Compare(b.Id, a.Id))
}

// expendable returns a node's containers, those whose loss costs least first.
func (r *round) expendable(n *node) []*wire.Container {
	cost := func(c *wire.Container) int {
		switch {
		case ending(c):
			return 0
		case c.Ask != nil:
			return 1
		}
		return 2 + r.apps[c.Application].held
	}
	r.effort += 4 * len(n.record.Live)
	return slices.SortedFunc(slices.Values(n.record.Live), func(a, b *wire.Container) int { return cmp.Or(cmp.Compare(cost(a), cost(b)), newestFirst(a, b)) })
}

// conclude turns the claims and limits into what others must do.
func (r *round) conclude(plan *Plan) {
	recalled := map[string]bool{}
	for _, c := range r.claims {
		for _, v := range c.victims {
			switch {
			case ending(v):
			case c.preempting && c.due <= r.now:
				r.preempted[r.apps[v.Application].leaf.Path]++
				r.commands = append(r.commands, &state.Command{Kind: &state.Command_Preempt{Preempt: v.Id}})
			case v.Ask != nil:
				if recalled[v.Id] = true; !r.recalled[v.Id] {
					plan.Recalled = append(plan.Recalled, v)
				}
			}
		}
	}
	limits := make(map[string]int, len(r.givers))
	for _, a := range r.givers {
		limits[a.record.Id] = a.limit
	}
	for id := range r.limits {
		if limits[id] == 0 {
			plan.Limited = append(plan.Limited, id)
		}
	}
	for id, limit := range limits {
		if r.limits[id] != limit {
			plan.Limited = append(plan.Limited, id)
		}
	}
	r.recalled, r.limits = recalled, limits
	for _, c := range r.classes {
		for p := range phases {
			for _, a := range c.served[p] {
				a.servedAt[p] = 0
			}
			c.served[p] = emptied(c.served[p])
		}
	}
}
