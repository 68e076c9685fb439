package state

import (
	"fmt"
	"maps"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// SizeOf returns the room that one of the application's containers takes.
func (a *App) SizeOf(c *wire.Container) Size {
	if c.Ask == nil {
		return SizeOf(a.Spec.Master.GetSize())
	}
	return SizeOf(a.Spec.Worker.GetSize())
}

// grant makes a container of c, which names its application, node and ask. Only
// one entry is proposed at a time, so an ask is always the present attempt's, or
// that attempt has ended earlier in this entry.
func (s *State) grant(c *wire.Container) error {
	app, node := s.Apps[c.Application], s.Nodes[c.Node]
	s.changes.Apps[c.Application], s.changes.Nodes[c.Node] = true, true
	switch {
	case app == nil || app.Over():
		return ErrOver
	case node == nil || node.State != wire.NodeState_NODE_STATE_RUNNING || !SizeOf(node.Capacity).Holds(node.Used.Plus(app.SizeOf(c), 1)):
		return fmt.Errorf("%w: the node has no room", ErrRefused)
	case c.Ask == nil && app.Master != nil, c.Ask != nil && (!app.Attending() || app.ByAsk[c.Ask.Id] != nil):
		return fmt.Errorf("%w: the container is not wanted", ErrRefused)
	case c.Ask == nil:
		app.Attempts = append(app.Attempts, &wire.Attempt{NodeAddress: node.Address, Started: s.now})
	}
	attempt := app.Attempts[len(app.Attempts)-1]
	attempt.Containers++
	c.Id = ids.Container(app.Id, len(app.Attempts), attempt.Containers)
	if !app.nodes[node.Id] {
		app.nodes[node.Id], app.Nodes = true, append(app.Nodes, node.Id)
	}
	node.Tenants[app.Id] = app
	s.addContainer(c)
	return nil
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
	size := app.SizeOf(c)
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

func (s *State) updateNode(record *wire.Node) {
	node := s.Nodes[record.Id]
	if node == nil {
		node = s.addNode(&wire.Node{Id: record.Id, State: wire.NodeState_NODE_STATE_LOST})
	}
	old, wasActive := node.Node, node.Active()
	if node.Node, record.Since = record, old.Since; record.State != old.State || old.Since == 0 {
		record.Since = s.now
	}
	s.changes.Nodes[node.Id] = true
	if !wasActive {
		s.departed = slices.DeleteFunc(s.departed, func(n *Node) bool { return n == node })
	}
	var reason string
	switch {
	case !node.Active():
		record.Since, s.departed = s.now, append(s.departed, node)
		reason = map[bool]string{true: "was lost", false: "shut down"}[record.State == wire.NodeState_NODE_STATE_LOST]
	case old.Incarnation != record.Incarnation || !SizeOf(record.Capacity).Holds(node.Used):
		reason = "restarted"
	default:
		return
	}
	for _, id := range slices.Sorted(maps.Keys(node.Live)) {
		s.end(node.Live[id], &wire.Exit{Status: wire.ExitAborted, Diagnostics: fmt.Sprintf("its node %s %s", old.Address, reason)})
	}
}

func (s *State) addNode(record *wire.Node) *Node {
	node := &Node{Node: record, Live: map[string]*wire.Container{}, Tenants: map[string]*App{}}
	s.Nodes[node.Id] = node
	return node
}
