package rest

import (
	"net"
	"net/http"
	"strings"

	"connectrpc.com/connect"
	"github.com/gorilla/mux"

	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// Info is what one member says of itself, given when the cluster was founded.
func Info(founded int64, leads bool) any {
	return object{"clusterInfo": object{
		"id": founded, "startedOn": founded, "state": "STARTED", "haState": map[bool]string{true: "ACTIVE", false: "STANDBY"}[leads],
		"rmStateStoreName": "raft", "resourceManagerVersion": daemon.Version,
	}}
}

// HistoryInfo is what a member says as the history server.
func HistoryInfo(founded int64) any { return object{"historyInfo": object{"startedOn": founded}} }

func (a api) caller(r *http.Request) (any, error) {
	token := a.Caller(r.Context())
	return object{"user": token.User, "role": token.Role, "expires": token.Expires}, nil
}

func (a api) managers(r *http.Request) (any, error) {
	members, err := a.ListMembers(r.Context(), &wire.Empty{})
	managers := []object{}
	for _, m := range members.GetMembers() {
		managers = append(managers, object{"id": m.Id, "address": m.Address, "role": m.Role, "up": m.Up, "version": m.Version})
	}
	return object{"managers": managers}, err
}

// audit gives the latest records that match, the oldest first.
func (a api) audit(r *http.Request) (any, error) {
	q := query{Values: r.URL.Query()}
	request, limit := &wire.AuditRequest{User: q.Get("user"), Target: q.Get("target"), Since: q.integer("since", 0, 0)}, q.pageSize()
	if q.err != nil {
		return nil, q.err
	}
	records := []*wire.AuditRecord{}
	err := a.Audit(r.Context(), request, func(record *wire.AuditRecord) error {
		records = append(records[max(len(records)+1-limit, 0):], record)
		return nil
	})
	return object{"records": records}, err
}

func (a api) metrics(r *http.Request) (any, error) {
	o := a.Overview(r.Context())
	m := object{
		"totalMB": o.Capacity.MemoryMB, "allocatedMB": o.Allocated.MemoryMB, "availableMB": max(o.Capacity.MemoryMB-o.Allocated.MemoryMB, 0),
		"totalVirtualCores": o.Capacity.VCores, "allocatedVirtualCores": o.Allocated.VCores, "availableVirtualCores": max(o.Capacity.VCores-o.Allocated.VCores, 0),
		"pendingMB": o.Pending.MemoryMB, "pendingVirtualCores": o.Pending.VCores, "containersAllocated": o.Containers, "containersPending": o.PendingContainers,
		"reservedMB": o.Reserved.MemoryMB, "reservedVirtualCores": o.Reserved.VCores, "containersReserved": o.ReservedContainers,
		// Bobbin has no nodes in these states.
		"decommissionedNodes": 0, "rebootedNodes": 0,
	}
	var apps, nodes int
	for state, name := range []string{"appsPending", "appsRunning", "appsCompleted", "appsFailed", "appsKilled"} {
		m[name], apps = o.Applications[wire.ApplicationState(state)], apps+o.Applications[wire.ApplicationState(state)]
	}
	for state, name := range []string{"activeNodes", "unhealthyNodes", "lostNodes", "shutdownNodes", "decommissioningNodes"} {
		m[name], nodes = o.Nodes[wire.NodeState(state)], nodes+o.Nodes[wire.NodeState(state)]
	}
	m["appsSubmitted"], m["totalNodes"] = apps, nodes
	return object{"clusterMetrics": m}, nil
}

const rack = "/default-rack"

func hostOf(url string) string {
	_, host, _ := strings.Cut(url, "://")
	return host
}

func nodeOf(s *wire.NodeStatus) object {
	n := s.Node
	host, _, _ := net.SplitHostPort(n.Address)
	view := object{
		"id": n.Address, "nodeHostName": host, "rack": rack, "version": n.Version, "state": n.State.Name(), "healthReport": n.HealthReport, "lastHealthUpdate": n.Since,
		"numContainers": s.Containers, "usedMemoryMB": s.Used.MemoryMb, "usedVirtualCores": s.Used.Vcores,
		"nodeHTTPAddress": "", "availMemoryMB": 0, "availableVirtualCores": 0, "memoryLimit": n.MemoryLimit, "cpuLimit": n.CpuLimit,
	}
	if n.Active() {
		view["nodeHTTPAddress"] = hostOf(n.WebUrl)
		view["availMemoryMB"], view["availableVirtualCores"] = n.Capacity.MemoryMb-s.Used.MemoryMb, n.Capacity.Vcores-s.Used.Vcores
	}
	return view
}

func (a api) nodes(r *http.Request) (any, error) {
	q := query{Values: r.URL.Query()}
	states := q.choice(nodeStates, "states")
	var nodes []object
	for _, s := range a.Nodes(r.Context()) {
		if states.allows(s.Node.State.Name()) {
			nodes = append(nodes, nodeOf(s))
		}
	}
	return daemon.List("nodes", "node", nodes), q.err
}

// node prefers, of the nodes that have had an address, the one that is up.
func (a api) node(r *http.Request) (any, error) {
	var found *wire.NodeStatus
	for _, s := range a.Nodes(r.Context()) {
		if s.Node.Address == mux.Vars(r)["node"] && (found == nil || s.Node.Active()) {
			found = s
		}
	}
	if found == nil {
		return nil, rpc.Errorf(connect.CodeNotFound, "there is no node %.80q; a node's ID is its host and port", mux.Vars(r)["node"])
	}
	return object{"node": nodeOf(found)}, nil
}

// discoveryPath lists the nodes for Prometheus's HTTP service discovery.
const discoveryPath = "/ws/v1/bobbin/prometheus/nodes"

func (a api) targets(r *http.Request) (any, error) {
	groups := []object{}
	for _, s := range a.Nodes(r.Context()) {
		if scheme, address, _ := strings.Cut(s.Node.WebUrl, "://"); s.Node.Active() {
			groups = append(groups, object{"targets": []string{address}, "labels": object{"__scheme__": scheme, "node": s.Node.Address}})
		}
	}
	return groups, nil
}
