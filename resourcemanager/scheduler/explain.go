package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// Refusal says why an application could never run in a leaf, even if the cluster
// were empty. Lack of nodes is no reason, since any may yet join.
func (s *Scheduler) Refusal(record *state.App, leaf string) error {
	return s.refusal(shapeOf(record), s.queues[leaf])
}

func (s *Scheduler) refusal(of shape, leaf *queue) error {
	most := state.SizeOf(leaf.MaxAllocation)
	for _, size := range []Size{of.worker, of.master} {
		if most.MemoryMB > 0 && size.MemoryMB > most.MemoryMB {
			return fmt.Errorf("a container needs %d MB, and the maximum-allocation-mb of the queue %s is %d", size.MemoryMB, leaf.Path, most.MemoryMB)
		} else if most.VCores > 0 && size.VCores > most.VCores {
			return fmt.Errorf("a container needs %d vcores, and the maximum-allocation-vcores of the queue %s is %d", size.VCores, leaf.Path, most.VCores)
		}
	}
	if err := s.nodesRefusal(of); err != nil || s.total == (Size{}) {
		return err
	}
	for q := leaf; q != nil; q = q.parent {
		if both := of.worker.Plus(of.master, 1); q.bounded && !q.maximum.Holds(both) {
			return fmt.Errorf("its master and one container need %s, and on the cluster's present nodes the maximum-capacity of the queue %s is %s", describe(both), q.Path, describe(q.maximum))
		}
	}
	return nil
}

func (s *Scheduler) nodesRefusal(of shape) error {
	if len(s.nodes) == 0 {
		return nil
	}
	var largest Size
	var served int
	var holding [3]int // nodes that hold its master, a worker, and both
	for m, n := range s.models {
		if !m.serves(of.need) {
			continue
		}
		served += n
		largest = Size{MemoryMB: max(largest.MemoryMB, m.capacity.MemoryMB), VCores: max(largest.VCores, m.capacity.VCores)}
		for i, size := range [3]Size{of.master, of.worker, of.worker.Plus(of.master, 1)} {
			if m.capacity.Holds(size) {
				holding[i] += n
			}
		}
	}
	switch {
	case served == 0:
		platforms := map[string]bool{}
		for m := range s.models {
			platforms[m.platform] = true
		}
		if !platforms[of.platform] {
			return fmt.Errorf("its executable is built for %s, and the nodes run %s", of.platform, strings.Join(slices.Sorted(maps.Keys(platforms)), " and "))
		}
		return errors.New("no node manager runs as root, so none can keep users apart, and they serve only admins")
	case holding[1] == 0:
		return fmt.Errorf("a container needs %s, and no node has more than %s", describe(of.worker), describe(largest))
	case holding[0] == 0:
		return fmt.Errorf("its master needs %d MB, and no node has more than %d MB", of.master.MemoryMB, largest.MemoryMB)
	case holding[2] == 0 && max(holding[0], holding[1]) == 1:
		return fmt.Errorf("a container needs %s beside its master's %d MB, and no node has more than %s", describe(of.worker), of.master.MemoryMB, describe(largest))
	}
	return nil
}

func describe(s Size) string { return fmt.Sprintf("%d MB and %d vcores", s.MemoryMB, s.VCores) }

// Explain says what keeps an application from its next container, if it wants one and is not about to have it.
// That is the first result if it can do no work meanwhile, and otherwise the second.
func (s *Scheduler) Explain(id string) (waiting, limited string) {
	a := s.apps[id]
	switch {
	case a == nil || a.wants == 0:
		return "", ""
	case a.held > 0:
		return "", s.explain(a)
	}
	return s.explain(a), ""
}

func (s *Scheduler) explain(a *app) string {
	if len(s.nodes) == 0 {
		return "no node has joined the cluster, or all have gone"
	}
	if err := cmp.Or(s.nodesRefusal(a.shape), s.shrunk(a)); err != nil {
		return err.Error()
	}
	var reason string
	switch b := s.barrier(a, false); {
	case len(s.troubled.items) == len(s.nodes):
		reason = "no node can take containers"
	case b.rule != noRule:
		return s.explainBarrier(a, b)
	case a.phase() == forWorkers && !s.roomFor(a.class, forWorkers):
		reason = "no node has room for a container of " + describe(a.worker) + s.explainRoom(a)
	case a.phase() == forWorkers:
		return ""
	case s.homeFor(a.class, nil) == nil:
		reason = "no node has room, beside other jobs' masters, for a container of " + describe(a.worker) + s.explainRoom(a)
	case !s.roomFor(a.class, forMaster) || a.full[forMaster] == s.passes:
		reason = fmt.Sprintf("no node has room for its master of %d MB; masters take at most half of a node, and leave room for workers", a.master.MemoryMB) + s.explainRoom(a)
	default:
		return ""
	}
	for _, n := range s.troubled.items[:min(len(s.troubled.items), 3)] {
		reason += fmt.Sprintf("; %s: %s", n.address, n.trouble)
	}
	return reason
}

// shrunk is for a queue's maximum that has become too small for even one worker.
func (s *Scheduler) shrunk(a *app) error {
	if b := s.barrier(a, true); s.total != (Size{}) && b.queue != nil && b.queue.bounded && !b.queue.maximum.Holds(a.worker.Plus(a.master, 1)) {
		return s.refusal(a.shape, a.leaf)
	}
	return nil
}

func (s *Scheduler) explainBarrier(a *app, b barrier) string {
	q, need := b.queue, describe(a.request())
	switch b.rule {
	case queueMaximum:
		return fmt.Sprintf("the queue %s is at its maximum-capacity: it holds %s of at most %s, and a container needs %s", q.Path, describe(q.used.Plus(q.held, 1)), describe(q.maximum), need)
	case userFactor:
		return fmt.Sprintf("%s is at the user limit of the queue %s: they hold %s, its user-limit-factor of %v allows %s, and a container needs %s",
			a.user.name, q.Path, describe(a.user.used.Plus(a.user.held, 1)), q.UserLimitFactor, describe(q.userCeiling(a.user)), need)
	case workersRoom:
		return fmt.Sprintf("masters hold %d MB of the %d MB that is the maximum-capacity of the queue %s, and one more of %d MB would leave no room for a container of %d MB",
			q.used.masters, q.maximum.MemoryMB, q.Path, a.master.MemoryMB, q.largestWorker(a))
	case mastersBarred:
		return fmt.Sprintf("masters hold %d MB of the %d MB that is the maximum-capacity of the queue %s, and no more start until %s, which comes first, has room for a container of %d MB",
			q.used.masters, q.maximum.MemoryMB, q.Path, q.keptFor.record.Id, q.keptFor.worker.MemoryMB)
	case driversShare:
		of := "the cluster's memory"
		if q != s.root {
			of = "the maximum-capacity of the queue " + q.Path
		}
		return fmt.Sprintf("drivers take at most an eighth of %s, and others have %d MB of those %d MB", of, q.drivers, q.maximum.MemoryMB/8)
	case mastersShare:
		return fmt.Sprintf("masters hold %d MB in the queue %s, its maximum-am-resource-percent of %.3g allows %d MB, and this one needs %d MB",
			q.used.masters-q.drivers, q.Path, q.MaxMasterFraction, q.mastersCeiling(), a.master.MemoryMB)
	case queueParallel:
		return fmt.Sprintf("the queue %s runs %d applications, and its max-parallel-apps is %d", q.Path, q.running, q.MaxParallel)
	}
	return fmt.Sprintf("%s runs %d applications, and their max-parallel-apps is %d", a.user.name, s.running[a.user.name], s.parallelFor(a.user.name))
}

// explainRoom says who has the room, and who will get it next.
func (s *Scheduler) explainRoom(a *app) string {
	text := fmt.Sprintf("; %s of the cluster's %s are in use", describe(s.root.used.Size), describe(s.total))
	q := a.leaf
	if s.state.Policy != nil {
		text += fmt.Sprintf("; the queue %s holds %s, and is guaranteed %s", q.Path, describe(q.used.Size), describe(q.guarantee.floor()))
	}
	if q.limitsUsers() && s.beyondShare(a) {
		text += fmt.Sprintf("; %s holds %s there, and by its minimum-user-limit-percent comes after others once past %.3g%% of it", a.user.name, describe(a.user.used.Size), 100*q.fraction(a.user))
	} else if lines := &q.lines[a.phase()]; !q.Fair && !lines.empty() && precedes(lines.items[0].head(), a) {
		first := lines.items[0].head()
		text += fmt.Sprintf("; %s, of priority %d, is ahead of it there", first.record.Id, first.priority)
	}
	switch {
	case a.reservation != nil:
		text += "; room is being kept for it as it comes free"
	case a.claimed > 0:
		text += "; " + describe(Size{}.Plus(a.request(), int64(a.claimed))) + " are being taken back for it"
	case s.root.held != Size{}:
		text += "; " + describe(s.root.held) + " are being kept for requests that come first"
	}
	return text
}

// Slots returns, by platform, how many such workers the nodes that serve a user hold when empty.
func (s *Scheduler) Slots(admin bool, worker Size) map[string]int64 {
	slots := map[string]int64{}
	for m, n := range s.models {
		if m.serves(need{m.platform, admin}) {
			slots[m.platform] += int64(n) * min(m.capacity.MemoryMB/max(worker.MemoryMB, 1), m.capacity.VCores/max(worker.VCores, 1))
		}
	}
	return slots
}

// MostMemory returns the most MB that an application's worker may grow to.
func (s *Scheduler) MostMemory(id string) int64 {
	if a := s.apps[id]; a != nil && a.leaf != nil {
		return s.mostMemory(a)
	}
	return 0
}

// mostMemory is what masters leave of the largest node that could hold the worker, and of its queues' maximums.
func (s *Scheduler) mostMemory(a *app) (most int64) {
	for m := range s.models {
		if m.serves(a.need) && m.capacity.VCores >= a.worker.VCores {
			most = max(most, m.capacity.MemoryMB/2)
		}
	}
	for q := a.leaf; q != nil; q = q.parent {
		if q.bounded {
			most = min(most, q.maximum.MemoryMB/2)
		}
	}
	return min(most, cmp.Or(a.leaf.MaxAllocation.GetMemoryMb(), most))
}
