package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// A Plan is the outcome of a pass.
type Plan struct {
	// Commands must be applied, and observed, before the next pass.
	Commands []*state.Command
	// Limited has the applications whose Limit has changed, and Recalled the containers that now are.
	Limited  []string
	Recalled []*wire.Container
	// Next, unless it is 0, is when to pass again even if nothing has changed.
	Next int64
}

// A flight is a grant that the state has yet to take or refuse.
type flight struct {
	app  *app
	node *node
	ask  *ask // nil for a master
}

// Pass grants at most limit containers. Now is in milliseconds, as the state's times are.
func (s *Scheduler) Pass(now int64, limit int) (plan Plan) {
	s.now = now
	s.passes++
	s.land()
	s.listen()
	s.wakeDue()
	s.Refresh()
	s.expire()
	for _, c := range s.classes {
		if c.admitted > 0 {
			s.setHome(c, s.homeFor(c, nil))
		} else {
			s.setHome(c, nil)
		}
	}
	s.serve(limit)
	needed := func() bool { return s.waiting+len(s.claims)+len(s.limits)+len(s.recalled) > 0 }
	if needed() && (now >= s.lastRound+roundEvery || now < s.lastRound) { // the clock may be set back
		s.round(&plan, len(s.flights) < limit)
		s.serve(limit) // with the room of claims that were dropped
	}
	due := func(at int64) { plan.Next = min(cmp.Or(plan.Next, at), at) }
	if needed() {
		due(s.lastRound + roundEvery)
	}
	if len(s.deferred) > 0 {
		due(s.deferred[0].due)
	}
	if !s.mortal.empty() {
		due(s.mortal.items[0].expires)
	}
	plan.Commands, s.commands = s.commands, nil
	return plan
}

// land looks at what became of the last pass's grants.
func (s *Scheduler) land() {
	for _, f := range s.flights {
		a := f.app
		s.noteUse(f.node)
		if s.noteApp(a); f.ask == nil || a.leaf == nil {
			continue
		}
		if c := a.record.ByAsk[f.ask.Id]; c != nil {
			s.remember(a.leaf, c)
		} else if a.attempt != 0 {
			a.add(&ask{Ask: f.ask.Ask, app: a})
		}
	}
	s.flights = emptied(s.flights)
}

// expire kills the applications that have outlived their lifetimes. The state spares one that is publishing.
func (s *Scheduler) expire() {
	for !s.mortal.empty() && s.mortal.items[0].expires <= s.now {
		r := s.mortal.items[0].record
		s.mortal.set(s.mortal.items[0], false)
		reason := fmt.Sprintf("killed by the cluster: it outlived its lifetime of %d seconds", (r.Expires-r.Submitted)/1000)
		s.commands = append(s.commands, &state.Command{
			Kind:  &state.Command_Kill{Kill: &state.Kill{Application: r.Id, Reason: reason}},
			Audit: &wire.AuditRecord{Action: "kill", Target: r.Id, Outcome: "done", Reason: reason, Details: map[string]string{"owner": r.User, "was": r.State.Name()}},
		})
	}
}

// serve hands out free room: first to those who have claimed it or been given it, then to masters, and then to workers.
func (s *Scheduler) serve(limit int) {
	s.redeem(limit)
	for _, a := range s.givers { // or a master could take what was given back for a worker, and be preempted for it
		for given := a.leaf != nil; given && a.held < a.limit+len(a.heirs) && len(s.flights) < limit; {
			given = s.bequeath(a)
		}
	}
	for _, q := range s.eased {
		q.eased = false
		s.unpark(&q.parked)
	}
	s.eased = emptied(s.eased)
	for p := range phases {
		for _, c := range s.classes {
			if len(c.parked[p]) > 0 && s.roomFor(c, p) {
				s.unpark(&c.parked[p])
			}
		}
		for a := s.next(p); a != nil && len(s.flights) < limit; a = s.next(p) {
			if b := s.barrier(a, false); b.rule != noRule {
				s.park(a.line, &b.queue.parked)
			} else if p == forMaster && !s.admit(a, nil) || p == forWorkers && !s.bequeath(a) && !s.feed(a) {
				// In a full cluster, parking every line only to bring it back would be most of the work.
				first := a.full[p] != s.passes
				if a.full[p] = s.passes; first && !slices.ContainsFunc(s.classes, func(c *class) bool { return c.open[p] > 0 && s.roomFor(c, p) }) {
					break
				}
				s.park(a.line, &a.parked[p])
			}
		}
	}
}

func (s *Scheduler) roomFor(c *class, p phase) bool {
	return s.nodeFor(c, p) != nil && (p == forWorkers || s.homeFor(c, nil) != nil)
}

// admit grants a master, on a node that it has claimed or else on any.
func (s *Scheduler) admit(a *app, claimed *node) bool {
	var n *node
	if s.setHome(a.class, cmp.Or(s.homeFor(a.class, claimed), s.homeFor(a.class, nil))); a.home != nil {
		if n = claimed; n == nil || !n.room().Holds(a.master) || n.allowance(n.used.masters) < a.master.MemoryMB {
			n = s.nodeFor(a.class, forMaster)
		}
	}
	if n != nil {
		s.grant(a, n, nil)
	} else if a.admitted == 0 {
		s.setHome(a.class, nil)
	}
	return n != nil
}

// feed grants a worker or defers an ask, unless no node has room.
func (s *Scheduler) feed(a *app) bool {
	var n *node
	if len(a.avoid) > 0 {
		n = s.free.find(a.need, a.worker, func(n *node) bool { return !slices.Contains(a.avoid, n.address) })
	}
	if n == nil {
		if n = s.nodeFor(a.class, forWorkers); n == nil {
			return false
		}
	}
	k := a.take()
	if near, hope := s.nearby(k); near == nil && hope && s.await(k) {
		s.want(a, a.demand())
	} else {
		s.grant(a, cmp.Or(near, n), k)
	}
	return true
}

// A grantCommand is one allocation in place of three.
type grantCommand struct {
	command   state.Command
	kind      state.Command_Grant
	container wire.Container
}

// grant takes a container as made, until the next pass learns otherwise.
func (s *Scheduler) grant(a *app, n *node, k *ask) {
	p, g := a.phase(), new(grantCommand)
	g.command.Kind, g.kind.Grant, g.container.Application, g.container.Node = &g.kind, &g.container, a.record.Id, n.id
	n.used.add(a.request(), k == nil, 1)
	s.shelve(n)
	if k == nil {
		s.seat(a, a.master.MemoryMB)
	} else {
		if g.container.Ask = k.Ask; len(k.Hosts) > 0 { // which are of no more use
			g.container.Ask = &wire.Ask{Id: k.Id, Label: k.Label, Env: k.Env}
		}
		a.remove(k)
		s.chargeWorkers(a, a.worker, 1)
	}
	s.want(a, a.demand())
	if a.overtakenAt = 0; s.waiting > 0 {
		if a.servedAt[p] == 0 {
			a.served[p] = append(a.served[p], a)
		}
		a.servedAt[p] = s.passes
	}
	s.commands, s.flights = append(s.commands, &g.command), append(s.flights, flight{a, n, k})
}
