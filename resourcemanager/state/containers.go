package state

import (
	"fmt"
	"maps"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// MasterSize returns the room that the application's next master takes.
func (a *App) MasterSize() Size {
	return Size{MemoryMB: max(a.Spec.Master.GetSize().GetMemoryMb(), a.MasterMemoryMb)}
}

// WorkerSize returns the room that each of its other containers takes from now on.
func (a *App) WorkerSize() Size {
	size := SizeOf(a.Spec.Worker.GetSize())
	size.MemoryMB = max(size.MemoryMB, a.WorkerMemoryMb)
	return size
}

// Containers returns those that take room, in no order.
func (a *App) Containers() []*wire.Container {
	all := slices.AppendSeq(slices.Collect(maps.Values(a.ByAsk)), maps.Values(a.stopping))
	return slices.DeleteFunc(append(all, a.Master), func(c *wire.Container) bool { return c == nil || c.Exit != nil })
}

// grant makes a container of c, which names its application, node and ask. Only
// one entry is proposed at a time, so an ask is always the present attempt's, or
// that attempt has ended earlier in this entry.
func (s *State) grant(c *wire.Container) error {
	app, node := s.Apps[c.Application], s.Nodes[c.Node]
	s.changes.Apps[c.Application] = true
	if app == nil || app.Over() {
		return ErrOver
	}
	size := app.WorkerSize()
	if c.Ask == nil {
		size = app.MasterSize()
	}
	switch {
	case node == nil || !node.offered.Holds(node.Used.Plus(size, 1)):
		return fmt.Errorf("%w: the node has no room", ErrRefused)
	case c.Ask == nil && app.Master != nil, c.Ask != nil && (!app.Attending() || app.ByAsk[c.Ask.Id] != nil):
		return fmt.Errorf("%w: the container is not wanted", ErrRefused)
	case c.Ask == nil:
		app.Attempts = append(app.Attempts, &wire.Attempt{NodeAddress: node.Address, Started: s.now})
		s.tellNodes(app)         // of the new token, which opens the map output that they hold
		if app.Spec.IsDriver() { // which never calls
			app.State = wire.ApplicationState_APPLICATION_STATE_RUNNING
		}
	}
	attempt := app.Attempts[len(app.Attempts)-1]
	attempt.Containers++
	if SizeOf(app.sized) != size {
		app.sized = size.Wire()
	}
	c.Id, c.Size, c.Started = ids.Container(app.Id, len(app.Attempts), attempt.Containers), app.sized, s.now
	house(app, node)
	s.addContainer(c, app, node)
	s.changes.Containers = append(s.changes.Containers, c)
	return nil
}

// house makes an application a node's tenant.
func house(app *App, node *Node) {
	if node.admit(app) {
		app.Nodes = append(app.Nodes, node.id)
	}
}

func (s *State) addContainer(c *wire.Container, app *App, node *Node) {
	s.Containers[c.Id], c.Application = c, app.Id // so that one copy of each ID is kept
	switch {
	case c.Ask == nil:
		app.Master = c
	case !c.Stop:
		app.ByAsk[c.Ask.Id] = c
	case c.Exit == nil:
		app.stopping[c.Id] = c
	}
	if c.Exit == nil {
		node.Live, c.Node = append(node.Live, c), node.id
		account(c, app, node, 1)
	}
}

// account takes a container's room, or with -1 gives it back.
func account(c *wire.Container, app *App, node *Node, sign int64) {
	size := SizeOf(c.Size)
	app.Live, app.Allocated, node.Used = app.Live+int(sign), app.Allocated.Plus(size, sign), node.Used.Plus(size, sign)
	if c.Ask == nil {
		node.Masters += sign * size.MemoryMB
	}
}

// release has a container stopped if it runs, and forgotten once it does not.
func (s *State) release(c *wire.Container) {
	if c == nil || c.Stop {
		return
	}
	app := s.Apps[c.Application]
	if c.Stop, s.changes.Apps[app.Id] = true, true; c.Ask != nil {
		if delete(app.ByAsk, c.Ask.Id); c.Exit == nil {
			app.stopping[c.Id] = c
		}
	}
	if c.Exit == nil {
		s.changes.Containers = append(s.changes.Containers, c)
	} else {
		delete(s.Containers, c.Id)
	}
}

// preempt has a container stopped, at no cost to its task or its application's attempts.
func (s *State) preempt(c *wire.Container) {
	if c == nil || c.Stop || c.Preempted || c.Exit != nil {
		return
	}
	switch app := s.Apps[c.Application]; {
	case c.Ask != nil:
		c.Preempted, s.changes.Apps[app.Id], s.changes.Containers = true, true, append(s.changes.Containers, c)
		app.PreemptedWorkers++
	case !app.Committing:
		c.Preempted, app.Attempts[len(app.Attempts)-1].Diagnostics = true, preempted
		app.PreemptedMasters++
		s.stopAll(app)
	}
}

const preempted = "it was preempted, to give another queue its guarantee"

// stopAll ends the application's attempt, and so its token, on every node.
func (s *State) stopAll(app *App) {
	s.release(app.Master)
	for _, c := range app.ByAsk { // the order leaves no trace
		s.release(c)
	}
	s.changes.Apps[app.Id] = true
	s.tellNodes(app)
}

func (s *State) tellNodes(app *App) {
	for _, id := range app.Nodes {
		s.changes.Tenancies = append(s.changes.Tenancies, Tenancy{id, app.Id})
	}
}

func (s *State) end(c *wire.Container, exit *wire.Exit) {
	if c == nil || c.Exit != nil {
		return
	}
	app, node := s.Apps[c.Application], s.Nodes[c.Node]
	if c.Exit = exit; c.Preempted { // whatever its exit code, since it was told to stop
		c.Exit = &wire.Exit{Status: wire.ExitPreempted, Diagnostics: preempted}
	}
	account(c, app, node, -1)
	node.Live = without(node.Live, c)
	s.changes.Apps[app.Id], s.changes.Containers = true, append(s.changes.Containers, c)
	if c.Stop || c.Ask == nil {
		delete(s.Containers, c.Id)
		delete(app.stopping, c.Id)
	}
	if c.Ask == nil {
		s.endAttempt(app, c)
	}
}
