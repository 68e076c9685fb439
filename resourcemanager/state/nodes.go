package state

import (
	"fmt"
	"maps"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/wire"
)

// Houses reports whether an application is the node's tenant, or has ended and still has a container there.
func (n *Node) Houses(application string) bool {
	if n.Tenants[application] != nil {
		return true
	}
	for _, c := range n.Live {
		if c.Application == application {
			return true
		}
	}
	return false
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
	for id := range node.Tenants { // whose masters are told of the node's state
		s.changes.Apps[id] = true
	}
	s.changes.Containers = slices.AppendSeq(s.changes.Containers, maps.Values(node.Live))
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
	for _, id := range slices.Sorted(maps.Keys(node.Live)) {
		s.end(node.Live[id], &wire.Exit{Status: wire.ExitAborted, Diagnostics: fmt.Sprintf("its node %s %s", old.Address, reason)})
	}
}

func (s *State) addNode(record *wire.Node) *Node {
	node := &Node{Node: record, Live: map[string]*wire.Container{}, Tenants: map[string]*App{}}
	s.Nodes[node.Id] = node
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
		s.house(app, heir)
		s.changes.Nodes[heir.Id] = true
	case named == c.Heir:
		app.Heirs[c.Node], app.Departures = "", append(app.Departures, &wire.Departure{NodeAddress: node.Address, HeirAddress: heir.Address})
	}
	s.changes.Apps[app.Id], s.changes.Nodes[c.Node] = true, true
}
