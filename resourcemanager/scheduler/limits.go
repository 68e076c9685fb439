package scheduler

import "cmp"

// A rule is one of the policy's limits.
type rule int

const (
	noRule rule = iota
	queueMaximum
	userFactor
	workersRoom
	mastersBarred
	driversShare
	mastersShare
	queueParallel
	userParallel
)

// A barrier is a limit that holds an application, and the queue whose use has to fall before it may not.
type barrier struct {
	rule
	queue *queue
}

// ofRoom reports whether the barrier goes if workers do.
func (b barrier) ofRoom() bool { return b.rule <= userFactor }

// barrier returns what keeps an application from its next container, whether or not a
// node has room. Room that is claimed counts as taken, unless the application has a claim.
func (s *Scheduler) barrier(a *app, claimant bool) barrier {
	if a.phase() == forMaster {
		if b := s.masterBarrier(a); b.rule != noRule {
			return b
		}
	}
	after := func(of *account) Size {
		if claimant {
			return of.used.Plus(a.request(), 1)
		}
		return of.used.Plus(a.request(), 1).Plus(of.held, 1)
	}
	// As in Hadoop, a user's first master and first worker start however small the limit is.
	first := a.phase() == forMaster && a.user.running == 0 || a.phase() == forWorkers && a.user.workers == 0
	if a.leaf.UserLimitFactor > 0 && !first && !a.leaf.userCeiling(a.user).Holds(after(&a.user.account)) {
		return barrier{userFactor, a.leaf}
	}
	for q := a.leaf; q != nil; q = q.parent {
		if q.bounded && !q.maximum.Holds(after(&q.account)) {
			return barrier{queueMaximum, q}
		}
	}
	return barrier{}
}

func (q *queue) userCeiling(u *user) Size {
	return q.guarantee.times(q.UserLimitFactor * u.weight).ceil()
}

// masterBarrier leaves drivers out of the limits on masters, since one that took the last place would wait for ever for its job.
func (s *Scheduler) masterBarrier(a *app) barrier {
	more := a.master.MemoryMB
	for q := a.leaf; q != nil; q = q.parent {
		switch masters := q.used.masters - q.drivers; {
		case q.bounded && q.used.masters+more+q.largestWorker(a) > q.maximum.MemoryMB:
			return barrier{workersRoom, q}
		case q.keptFor != nil && a.claimed == 0 && cmp.Or(s.compare(q.keptFor, a), byAge(q.keptFor, a)) < 0:
			return barrier{mastersBarred, q}
		case a.driver():
			if (q.bounded || q == s.root) && q.drivers > 0 && q.drivers+more > q.maximum.MemoryMB/8 {
				return barrier{driversShare, q}
			}
		case q.MaxParallel > 0 && q.running >= q.MaxParallel:
			return barrier{queueParallel, q}
		case q.MaxMasterFraction > 0 && masters > 0 && masters+more > q.mastersCeiling():
			return barrier{mastersShare, q}
		}
	}
	if most := s.parallelFor(a.user.name); most > 0 && !a.driver() && s.running[a.user.name] >= most {
		return barrier{userParallel, s.root}
	}
	return barrier{}
}

func (q *queue) mastersCeiling() int64 { return q.ceiling.times(q.MaxMasterFraction).floor().MemoryMB }

// largestWorker returns the most memory that a worker in the queue would need, were the application to run.
func (q *queue) largestWorker(a *app) int64 {
	most := a.worker.MemoryMB
	for size := range q.workerSizes {
		most = max(most, size)
	}
	return most
}

func (s *Scheduler) parallelFor(user string) int32 {
	if most, own := s.state.Queues.ParallelByUser[user]; own {
		return most
	}
	return s.state.Queues.UserParallel
}
