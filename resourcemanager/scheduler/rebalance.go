package scheduler

import "slices"

// rebalance moves a worker, on paper, to an application from the one that stands furthest
// behind it. Workers live as long as their job, so without this no order would
// count once the cluster was full. The giver is told how many to keep, and loses no work.
func (r *round) rebalance(a *app, b barrier) bool {
	// Workers' going helps only a master that they, and not other masters, keep out.
	if home := r.homeFor(a.class, nil); home == nil || a.phase() == forMaster && r.forHomes.find(a.need, a.master, func(n *node) bool {
		r.effort++
		return n.allowance(n.used.masters) >= a.master.MemoryMB
	}) == nil {
		return false
	}
	giver := r.giverFor(a, b)
	if giver == nil {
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
	if b.rule != userFactor {
		top := r.root
		if b.rule == queueMaximum {
			top = b.queue
		}
		for leaf := range r.others(a.leaf, top, func(ours, theirs *queue) bool {
			return theirs.level > max(1+slack, ours.level) || theirs.parent != ours.parent
		}) {
			if giver := from(leaf); giver != nil {
				return giver
			}
		}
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
