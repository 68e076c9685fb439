package scheduler

import "slices"

// rebalance moves a worker, on paper, to an application from the one that stands furthest
// behind it. Workers live as long as their job, so without this no order would
// count once the cluster was full. The giver is told how many to keep, and loses no work.
func (r *round) rebalance(a *app, b barrier) bool {
	if r.homeFor(a.class, nil) == nil {
		return false
	}
	giver := r.giverFor(a, b)
	// The room of a worker that is too small, or on the wrong node for a master, goes back to its giver, which is what starts a reservation.
	if giver == nil || (a.phase() == forMaster || !giver.typical().Holds(a.worker)) && !r.couldGather(a, b) {
		return false
	}
	r.shift(giver, giver.masterMB, Size{}.Plus(giver.typical(), -1), -1, giver.wants)
	r.newLimits[giver.record.Id] = giver.held
	r.book(a)
	r.effort += 400
	return true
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
	defer r.rollBack(len(r.undo))
	r.shift(giver, giver.masterMB, Size{}.Plus(worker, -1), -1, giver.wants)
	return r.compare(taker, giver) < 0
}
