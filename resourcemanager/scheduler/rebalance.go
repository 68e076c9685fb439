package scheduler

import "slices"

// rebalance moves a worker, on paper, to an application from the one that stands furthest
// behind it. Workers live as long as their job, so without this no order would
// count once the cluster was full. The giver is told how many to keep, and loses no work.
func (r *round) rebalance(a *app, b barrier) bool {
	if r.homeFor(a.class, nil) == nil {
		return false
	}
	// Room under a maximum that is free only on paper may be long in coming, and a worker from outside is no use until then.
	for q := a.leaf; q != nil; q = q.parent {
		if q.bounded && (b.rule == noRule || q.depth > b.queue.depth) && !q.maximum.Holds(q.actual.Plus(q.reserved, 1).Plus(a.request(), 1)) {
			b = barrier{queueMaximum, q}
		}
	}
	giver := r.giverFor(a, b)
	// The room of a worker that is too small, or on the wrong node for a master, goes back to its giver, which is what starts a reservation.
	if giver == nil || (a.phase() == forMaster || !giver.typical().Holds(a.worker)) && !r.couldGather(a, b) {
		return false
	}
	r.shift(giver, giver.masterMB, Size{}.Plus(giver.typical(), -1), -1, giver.wants)
	if len(giver.heirs) == 0 {
		r.givers = append(r.givers, giver)
	}
	giver.limit, giver.heirs = giver.held, append(giver.heirs, a)
	r.book(a)
	r.effort += 400
	return true
}

// bequeath gives the turn of an application that is at its limit to one that the limit is for, if any can use it. The
// round chose them as if all that it asked for had come back, and until it has the giver may well come first.
func (s *Scheduler) bequeath(giver *app) bool {
	if len(giver.heirs) == 0 || giver.held < giver.limit || !s.roomFor(giver.class, forWorkers) {
		return false
	}
	for ; len(giver.heirs) > 0; giver.heirs = giver.heirs[1:] {
		if a := giver.heirs[0]; a.wants > 0 && a.phase() == forWorkers && s.barrier(a, false).rule == noRule && s.feed(a) {
			giver.heirs = giver.heirs[1:]
			return true
		}
	}
	return false
}

// typical is the size of the application's workers, some of which may be from before it changed that.
func (a *app) typical() Size {
	return Size{MemoryMB: a.workers.MemoryMB / int64(a.held), VCores: a.workers.VCores / int64(a.held)}
}

func (r *round) giverFor(a *app, b barrier) *app {
	from := func(leaf *queue) (last *app) {
		r.effort += len(leaf.apps)
		for _, other := range slices.Backward(leaf.apps) {
			// It keeps one worker, and gives none in the round in which it is given one.
			if other.held > 1 && other.booked == 0 && other != a && other.platform == a.platform && b.covers(a, other) && (last == nil || r.compare(last, other) < 0) {
				last = other
			}
		}
		if last == nil || !r.yields(last, a, last.typical()) {
			return nil
		}
		return last
	}
	if b.rule != userFactor && !r.hopeless[seekerOf(a)] {
		top := r.root
		if b.rule == queueMaximum {
			top = b.queue
		}
		for leaf := range r.others(a.leaf, top, func(ours, theirs *queue) bool {
			return theirs.parent != ours.parent || theirs.level > 1+slack && byUse(theirs, least) > ours.level
		}) {
			if giver := from(leaf); giver != nil {
				return giver
			}
		}
		r.hopeless[seekerOf(a)] = true
	}
	return from(a.leaf)
}

// lends reports whether the giver is in the taker's leaf, or in a queue that has more than its guarantee.
func (r *round) lends(giver, taker *app) bool {
	if giver.leaf == taker.leaf {
		return true
	}
	_, theirs := diverge(taker.leaf, giver.leaf)
	return theirs.level > 1+slack
}

// yields reports whether the room of one of the giver's workers would go to the taker, were it
// free. The same comparison would decide a move back, so there is none.
func (r *round) yields(giver, taker *app, worker Size) bool {
	if !r.lends(giver, taker) || r.compare(taker, giver) >= 0 {
		return false
	}
	// What is only on paper does not keep the giver's queue from preempting to get the worker back.
	if giver.leaf != taker.leaf {
		ours, theirs := diverge(taker.leaf, giver.leaf)
		owed := theirs.scale.taken(theirs.actual.Plus(worker, -1)) < 1-slack
		if owed && (theirs.scale.taken(theirs.actual) <= 1+slack || ours.scale.taken(ours.actual) >= 1-slack) {
			return false
		}
	}
	defer r.rollBack(len(r.undo))
	r.shift(giver, giver.masterMB, Size{}.Plus(worker, -1), -1, giver.wants)
	return r.compare(taker, giver) < 0
}
