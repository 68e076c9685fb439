package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// A usage is what some applications hold and want.
type usage struct {
	used, pending, reserved                           Size
	containers, pendingContainers, reservedContainers int
	mastersMB                                         int64
	active, waiting                                   int
}

func (u *usage) add(a *app, claims []*claim) {
	u.used, u.containers, u.mastersMB = u.used.Plus(a.workers, 1).Plus(Size{MemoryMB: a.masterMB}, 1), u.containers+a.held, u.mastersMB+a.masterMB
	pending := 1
	if a.phase() == forMaster {
		u.waiting++
	} else {
		u.containers, u.active, pending = u.containers+1, u.active+1, len(a.asks)+a.backlog
	}
	u.pending, u.pendingContainers = u.pending.Plus(a.request(), int64(pending)), u.pendingContainers+pending
	for _, c := range claims {
		u.reserved, u.reservedContainers = u.reserved.Plus(c.size, 1), u.reservedContainers+1
	}
}

func (u *usage) wire() *wire.Usage {
	return &wire.Usage{
		Used: u.used.Wire(), Containers: int32(u.containers), Pending: u.pending.Wire(), PendingContainers: int32(u.pendingContainers),
		Reserved: u.reserved.Wire(), ReservedContainers: int32(u.reservedContainers), MastersMb: u.mastersMB,
		ActiveApplications: int32(u.active), PendingApplications: int32(u.waiting),
	}
}

// Pending returns what all the applications wait for.
func (s *Scheduler) Pending() (room Size, containers int) {
	var all usage
	for _, a := range s.apps {
		all.add(a, nil)
	}
	return all.pending, all.pendingContainers
}

// Queues describes the root, and all that are under it. It looks at every application.
func (s *Scheduler) Queues() *wire.QueueStatus {
	claims, byQueue, byUser := map[*app][]*claim{}, map[*queue]*usage{}, map[*user]*usage{}
	for _, c := range s.claims {
		claims[c.app] = append(claims[c.app], c)
	}
	for _, q := range s.queues {
		byQueue[q] = new(usage)
	}
	for _, a := range s.apps {
		if byUser[a.user] == nil {
			byUser[a.user] = new(usage)
		}
		byUser[a.user].add(a, claims[a])
		for q := a.leaf; q != nil; q = q.parent {
			byQueue[q].add(a, claims[a])
		}
	}
	var visit func(*queue) *wire.QueueStatus
	visit = func(q *queue) *wire.QueueStatus {
		status := s.describeQueue(q, byQueue[q])
		for _, name := range slices.Sorted(maps.Keys(q.users)) {
			u := q.users[name]
			status.Users = append(status.Users, &wire.UserUsage{User: name, Weight: u.weight, Usage: byUser[u].wire(), Limit: q.userLimit(u).Wire()})
		}
		for _, child := range q.children {
			status.Children = append(status.Children, visit(child))
			status.PreemptedContainers += status.Children[len(status.Children)-1].PreemptedContainers
		}
		return status
	}
	return visit(s.root)
}

// userLimit is the least of what a user's share of the leaf, its factor and its maximum allow.
func (q *queue) userLimit(u *user) Size {
	limits := []Size{q.maximum}
	if used := amountOf(q.used.Size); q.limitsUsers() {
		limits = append(limits, amount{max(q.guarantee[0], used[0]), max(q.guarantee[1], used[1])}.times(q.fraction(u)).floor())
	}
	if q.UserLimitFactor > 0 {
		limits = append(limits, q.userCeiling(u))
	}
	lowest := limits[0]
	for _, limit := range limits {
		lowest = Size{MemoryMB: min(lowest.MemoryMB, limit.MemoryMB), VCores: min(lowest.VCores, limit.VCores)}
	}
	return lowest
}

func (s *Scheduler) describeQueue(q *queue, sum *usage) *wire.QueueStatus {
	parent, whole := cmp.Or(q.parent, q), s.whole()
	percent := func(part, of amount) float64 { return 100 * part[0] / max(of[0], slack) }
	status := &wire.QueueStatus{
		Path: q.Path, Name: q.Name(), State: "RUNNING", OrderingPolicy: "utilization", Usage: sum.wire(), Weight: q.Capacity.GetWeight(),
		Capacity: percent(q.guarantee, parent.guarantee), MaximumCapacity: percent(q.ceiling, parent.ceiling),
		AbsoluteCapacity: percent(q.guarantee, whole), AbsoluteMaximumCapacity: percent(q.ceiling, whole),
		Guaranteed: new(wire.Size), Maximum: new(wire.Size), AbsoluteUsedCapacity: 100 * whole.taken(sum.used),
		MinimumUserLimitPercent: q.MinimumUserPercent, UserLimitFactor: q.UserLimitFactor, MaximumMasterFraction: q.MaxMasterFraction,
		MaximumApplications: q.MaxApplications, MaximumParallelApplications: q.MaxParallel, MaximumAllocation: state.SizeOf(q.MaxAllocation).Wire(),
		MaximumLifetimeSeconds: q.MaxLifetimeSeconds, DefaultLifetimeSeconds: q.DefaultLifetimeSeconds, DefaultPriority: q.DefaultPriority,
		PreemptionDisabled: q.NoPreemption || !s.Preempt, PreemptedContainers: s.preempted[q.Path],
	}
	if s.total != (Size{}) {
		status.Guaranteed, status.Maximum = q.guarantee.floor().Wire(), q.maximum.Wire()
	}
	if status.UsedCapacity = status.AbsoluteUsedCapacity; q.guarantee[0] > 0 && q.guarantee[1] > 0 {
		status.UsedCapacity = 100 * q.guarantee.taken(sum.used)
	}
	if q.Stopped {
		status.State = map[bool]string{true: "DRAINING", false: "STOPPED"}[sum.active+sum.waiting > 0]
	}
	if q.Leaf() {
		status.OrderingPolicy = map[bool]string{true: "fair", false: "fifo"}[q.Fair]
	}
	return status
}
