package resourcemanager

import (
	"maps"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/scheduler"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// brief tells the scheduler what has changed. The caller holds the lock.
func (l *leader) brief() {
	for _, id := range slices.Sorted(maps.Keys(l.staleNodes)) {
		if node := l.state.Nodes[id]; node == nil || !node.Active() {
			l.scheduler.RemoveNode(id)
		} else {
			l.scheduler.SetNode(scheduler.Node{
				ID: id, Address: node.Address, Kind: scheduler.Kind{Platform: node.Platform, AdminsOnly: node.AdminsOnly},
				Capacity: state.SizeOf(node.Capacity), Used: node.Used, Masters: node.Masters, Trouble: l.trouble(node),
			})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(l.staleApps)) {
		if app := l.state.Apps[id]; app == nil || app.Over() {
			l.scheduler.RemoveApp(id)
		} else {
			l.scheduler.SetApp(l.demand(app))
		}
	}
	clear(l.staleNodes)
	clear(l.staleApps)
}

func shapeOf(app *state.App) scheduler.Shape {
	return scheduler.Shape{Need: scheduler.Need{Platform: app.Spec.Platform, Admin: app.Admin}, MasterMB: app.MasterSize().MemoryMB, Worker: app.WorkerSize()}
}

// schedule runs a pass, and returns its grants. The caller holds the lock.
func (l *leader) schedule() (grants []*state.Command) {
	l.brief()
	plan := l.scheduler.Pass(maxCommands)
	for _, g := range plan.Grants {
		c := &wire.Container{Application: g.App, Node: g.Node}
		if !g.Master {
			session := l.masters[g.App]
			c.Ask, session.pending = session.pending[0], session.pending[1:]
		}
		grants = append(grants, &state.Command{Kind: &state.Command_Grant{Grant: c}})
	}
	for _, limits := range []map[string]int{l.limits, plan.Limits} {
		for id := range limits {
			if session := l.masters[id]; session != nil && l.limits[id] != plan.Limits[id] {
				session.changed.Ring()
			}
		}
	}
	l.limits = plan.Limits
	return grants
}
