package state

import (
	"fmt"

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

// grant makes a container of c, which names its application, node and ask. Only
// one entry is proposed at a time, so an ask is always the present attempt's, or
// that attempt has ended earlier in this entry.
func (s *State) grant(c *wire.Container) error {
	app, node := s.Apps[c.Application], s.Nodes[c.Node]
	s.changes.Apps[c.Application], s.changes.Nodes[c.Node] = true, true
	if app == nil || app.Over() {
		return ErrOver
	}
	size := app.WorkerSize()
	if c.Ask == nil {
		size = app.MasterSize()
	}
	switch {
	case node == nil || node.State != wire.NodeState_NODE_STATE_RUNNING || !SizeOf(node.Capacity).Holds(node.Used.Plus(size, 1)):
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
	c.Id, c.Size, c.Started = ids.Container(app.Id, len(app.Attempts), attempt.Containers), size.Wire(), s.now
	s.house(app, node)
	s.addContainer(c)
	return nil
}

// house makes an application a node's tenant.
func (s *State) house(app *App, node *Node) {
	if !app.nodes[node.Id] {
		app.nodes[node.Id], app.Nodes = true, append(app.Nodes, node.Id)
	}
	node.Tenants[app.Id], s.changes.Nodes[node.Id] = app, true
}

func (s *State) addContainer(c *wire.Container) {
	app := s.Apps[c.Application]
	s.Containers[c.Id] = c
	if c.Ask == nil {
		app.Master = c
	} else if !c.Stop {
		app.ByAsk[c.Ask.Id] = c
	}
	if c.Exit == nil {
		app.Live[c.Id], s.Nodes[c.Node].Live[c.Id] = c, c
		s.account(c, 1)
	}
}

// account takes a container's room, or with -1 gives it back.
func (s *State) account(c *wire.Container, sign int64) {
	app, node := s.Apps[c.Application], s.Nodes[c.Node]
	size := SizeOf(c.Size)
	app.Allocated, node.Used = app.Allocated.Plus(size, sign), node.Used.Plus(size, sign)
	if c.Ask == nil {
		node.Masters += sign * size.MemoryMB
	}
}

// release has a container stopped if it runs, and forgotten once it does not.
func (s *State) release(c *wire.Container) {
	if c == nil || c.Stop {
		return
	}
	c.Stop = true
	s.changes.Apps[c.Application] = true
	if c.Ask != nil {
		delete(s.Apps[c.Application].ByAsk, c.Ask.Id)
	}
	if c.Exit == nil {
		s.changes.Nodes[c.Node] = true
	} else {
		delete(s.Containers, c.Id)
	}
}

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
		s.changes.Nodes[id] = true
	}
}

func (s *State) end(c *wire.Container, exit *wire.Exit) {
	if c == nil || c.Exit != nil {
		return
	}
	app := s.Apps[c.Application]
	c.Exit = exit
	s.account(c, -1)
	delete(app.Live, c.Id)
	delete(s.Nodes[c.Node].Live, c.Id)
	s.changes.Apps[app.Id], s.changes.Nodes[c.Node] = true, true
	if c.Stop || c.Ask == nil {
		delete(s.Containers, c.Id)
	}
	if c.Ask == nil {
		s.endAttempt(app, c)
	}
}
