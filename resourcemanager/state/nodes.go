package state

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/wire"
)

// Houses reports whether an application, which may be nil, is the node's tenant.
func (n *Node) Houses(app *App) bool {
	return app != nil && n.slot/64 < len(app.housed) && app.housed[n.slot/64]&(1<<(n.slot%64)) != 0
}

func (n *Node) describe(record *wire.Node) {
	if n.Node, n.offered = record, SizeOf(record.Capacity); record.State != wire.NodeState_NODE_STATE_RUNNING {
		n.offered = Size{MemoryMB: -1}
	}
}

// admit makes an application a tenant, and reports whether it was not one.
func (n *Node) admit(app *App) bool {
	if n.Houses(app) {
		return false
	}
	app.housed = append(app.housed, make([]uint64, max(n.slot/64+1-len(app.housed), 0))...)
	app.housed[n.slot/64] |= 1 << (n.slot % 64)
	n.Tenants = append(n.Tenants, app)
	return true
}

// without takes an item out of a list whose order does not matter.
func without[T any](list []*T, item *T) []*T {
	if i, last := slices.Index(list, item), len(list)-1; i >= 0 {
		list[i], list[last] = list[last], nil
		return list[:last]
	}
	return list
}

func (s *State) updateNode(record *wire.Node) {
	node := s.Nodes[record.Id]
	if node == nil {
		node = s.addNode(&wire.Node{Id: record.Id, State: wire.NodeState_NODE_STATE_LOST})
	}
	old, wasActive := node.Node, node.Active()
	node.describe(record)
	if record.Since = old.Since; record.State != old.State || old.Since == 0 {
		record.Since = s.now
	}
	s.changes.Nodes[node.Id] = true
	for _, app := range node.Tenants { // whose masters are told of the node's state
		s.changes.Apps[app.Id] = true
	}
	s.changes.Containers = append(s.changes.Containers, node.Live...)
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
	for _, app := range node.Tenants { // the order leaves no trace
		if wasActive {
			app.Departures = append(app.Departures, &wire.Departure{NodeAddress: old.Address})
		}
		maps.DeleteFunc(app.Heirs, func(from, heir string) bool {
			if heir == node.Id {
				s.changes.Nodes[from] = true
			}
			return from == node.Id || heir == node.Id
		})
	}
	for _, c := range slices.SortedFunc(slices.Values(node.Live), byContainerID) {
		s.end(c, &wire.Exit{Status: wire.ExitAborted, Diagnostics: fmt.Sprintf("its node %s %s", old.Address, reason)})
	}
}

func byContainerID(a, b *wire.Container) int { return strings.Compare(a.Id, b.Id) }

func (s *State) addNode(record *wire.Node) *Node {
	node := &Node{slot: s.slots, id: record.Id}
	node.describe(record)
	s.Nodes[node.Id], s.slots = node, s.slots+1
	return node
}

// bequeath houses an application on its heir, or records that the heir has its map output.
func (s *State) bequeath(c *Bequeath) {
	app, node, heir := s.Active[c.Application], s.Nodes[c.Node], s.Nodes[c.Heir]
	if app == nil || node == nil || heir == nil || node.State != wire.NodeState_NODE_STATE_DECOMMISSIONING || heir.State != wire.NodeState_NODE_STATE_RUNNING {
		return
	}
	switch named, known := app.Heirs[c.Node]; {
	case known && named == "":
	case !c.Handed:
		if app.Heirs == nil {
			app.Heirs = map[string]string{}
		}
		app.Heirs[c.Node] = c.Heir
		house(app, heir)
		s.changes.Nodes[heir.Id] = true
	case named == c.Heir:
		app.Heirs[c.Node], app.Departures = "", append(app.Departures, &wire.Departure{NodeAddress: node.Address, HeirAddress: heir.Address})
	}
	s.changes.Apps[app.Id], s.changes.Nodes[c.Node] = true, true
}
