package resourcemanager

import (
	"cmp"
	"context"
	"net"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

type nodeService struct{}

type nodeSession struct {
	id, incarnation string
	settled         bool
	changed         rpc.Outbox
	end             context.CancelCauseFunc
	ended           map[string]*wire.Exit // in its last report
	news
}

// trouble says why a node can take no containers, if it cannot. The caller holds the lock.
func (l *leader) trouble(node *state.Node) string {
	switch session := l.nodes[node.Id]; {
	case node.State == wire.NodeState_NODE_STATE_DECOMMISSIONING:
		return "it is draining"
	case node.State != wire.NodeState_NODE_STATE_RUNNING:
		return node.HealthReport
	case session == nil || session.incarnation != node.Incarnation:
		return "it is out of touch with the leader"
	case !session.settled:
		return "it is joining"
	}
	return ""
}

func (nodeService) Attend(ctx context.Context, stream *connect.BidiStream[wire.NodeReport, wire.Assignment]) error {
	l := callerOf(ctx).leader
	first, err := stream.Receive()
	if err != nil {
		return rpc.Ended(ctx)
	}
	if err := cmp.Or(l.checkLineage(first.Lineage), l.checkJoining(ctx, first.Node, stream.Peer().Addr)); err != nil {
		l.Logger.Warn("Refused a node: " + rpc.Message(err))
		return err
	}
	session := &nodeSession{id: first.Node.Id, incarnation: first.Node.Incarnation, end: callerOf(ctx).end}
	l.mu.Lock()
	if old := l.nodes[session.id]; old != nil {
		old.end(nil)
	}
	l.nodes[session.id] = session
	l.reconsider(session.id)
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.nodes[session.id] == session {
			delete(l.nodes, session.id)
			l.reconsider(session.id)
		}
	}()
	receive := func(report *wire.NodeReport) error { return l.hearNode(session, first.Node, report) }
	if err := receive(first); err != nil {
		return err
	}
	return rpc.Host(ctx, session.end, stream, &session.changed, func() (*wire.Assignment, error) { return l.assignment(session) }, receive)
}

// checkLineage refuses a node of another cluster that has the same bundles, or of a later epoch of this one.
func (l *leader) checkLineage(its *wire.Lineage) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if its.GetOrigin() != 0 && (its.Origin != l.state.Origin || its.Epoch > l.state.Cluster) {
		// The node tries the other resource managers, among which its own may be.
		return rpc.Errorf(connect.CodeUnavailable, "the node belongs to the cluster %d, and %s leads the cluster %d; to move the node, empty its data folder",
			its.Epoch, l.Address, l.state.Cluster)
	}
	return nil
}

// checkJoining refuses a node that others could not reach at the address that it gives.
func (l *leader) checkJoining(ctx context.Context, node *wire.Node, from string) error {
	host, _, err := net.SplitHostPort(node.GetAddress())
	size := state.SizeOf(node.GetCapacity())
	if err != nil || !wire.IsWord(node.Id) || proto.Size(node) > 4096 || !largest.Holds(size) || !size.Holds(state.Size{MemoryMB: 1, VCores: 1}) {
		return rpc.Errorf(connect.CodeInvalidArgument, "the node at %s describes itself wrongly", from)
	}
	l.mu.Lock()
	var known *wire.Node
	if n := l.state.Nodes[node.Id]; n != nil && n.Active() {
		known = n.Node
	}
	l.mu.Unlock()
	if known.GetIncarnation() == node.Incarnation {
		return nil
	}
	ownHost, _, _ := net.SplitHostPort(l.Address)
	refusal := "it is a wildcard, or loopback while the cluster is not"
	if ip := net.ParseIP(host); !ip.IsUnspecified() && (!ip.IsLoopback() || ownHost == "localhost" || net.ParseIP(ownHost).IsLoopback()) {
		refusal = l.probe(ctx, node)
	}
	if refusal != "" {
		return rpc.Errorf(connect.CodeFailedPrecondition,
			"the resource manager at %s cannot reach the node that called from %s at the address that it advertises, %s: %s; set bobbin.advertise.host on the node, or open that port",
			l.Address, from, node.Address, refusal)
	}
	if known != nil && known.Address != node.Address && l.probe(ctx, known) == "" {
		return rpc.Errorf(connect.CodeFailedPrecondition, "the node at %s has the ID of the one at %s; empty the copied data folder", node.Address, known.Address)
	}
	return nil
}

// probe says why a node's process does not answer at its address, or "" if it does.
func (l *leader) probe(ctx context.Context, node *wire.Node) string {
	ctx, cancel := context.WithTimeout(ctx, 2*rpc.DialTimeout)
	defer cancel()
	switch answer, err := rpc.Stub(wire.NewAgentServiceClient, l.agents, node.Address).Identify(ctx, &wire.Empty{}); {
	case err != nil:
		return rpc.Message(err)
	case answer.Incarnation != node.Incarnation:
		return "another node answers there"
	}
	return ""
}

// hearNode takes a report from a node that described itself at first as joined.
func (l *leader) hearNode(session *nodeSession, joined *wire.Node, report *wire.NodeReport) error {
	health := wire.Text(report.Node.GetHealthReport(), 1024)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.nodes[session.id] != session {
		return rpc.Errorf(connect.CodeUnavailable, "the node has a later session")
	}
	l.silence.nodes.hear(session.id)
	if session.settled != report.Settled {
		session.settled = report.Settled
		l.reconsider(session.id)
	}
	node := l.state.Nodes[session.id]
	l.hearEnds(session, report.Ended)
	if node != nil {
		l.findHeirs(node, report)
	}
	if node == nil || node.Incarnation != joined.Incarnation || node.State != report.Node.GetState() || node.HealthReport != health {
		now := proto.CloneOf(joined)
		now.State, now.HealthReport = report.Node.GetState(), health
		l.Logger.Info("Node "+now.State.Name(), "node", now.Address, "memoryMB", now.Capacity.MemoryMb, "vcores", now.Capacity.Vcores, "health", now.HealthReport)
		l.queue(&state.Command{Kind: &state.Command_UpdateNode{UpdateNode: now}})
	}
	return nil
}

// hearEnds proposes the ends that are news. A node repeats each until it is told that the container is gone. The caller holds the lock.
func (l *leader) hearEnds(session *nodeSession, ended map[string]*wire.Exit) {
	repeats := len(ended) > 0
	for id, exit := range ended {
		if _, known := session.ended[id]; known {
			continue
		}
		if c := l.state.Containers[id]; c != nil && c.Node == session.id && c.Exit == nil {
			exit = &wire.Exit{
				Status: exit.GetStatus(), Diagnostics: wire.Text(exit.GetDiagnostics(), 2048), StderrTail: wire.Text(exit.GetStderrTail(), 8192),
			}
			l.queue(&state.Command{Kind: &state.Command_End{End: &state.End{Container: id, Exit: exit}}})
			repeats = false
		}
	}
	if session.ended = ended; repeats || len(session.containers) >= maxUntoldEnds {
		session.changed.Ring()
	}
}

// maxUntoldEnds keeps a node's reports short, since each end brings its last words.
const maxUntoldEnds = 8

// findHeirs sees that each application with map output on a draining node has a node to take it. The caller holds the lock.
func (l *leader) findHeirs(node *state.Node, report *wire.NodeReport) {
	for _, id := range report.Bequests {
		app := l.state.Apps[id]
		if !node.Houses(app) {
			continue
		}
		heirID, named := app.Heirs[node.Id]
		bequeath := &state.Bequeath{Application: id, Node: node.Id}
		switch heir := l.state.Nodes[heirID]; {
		case named && heirID == "":
		case heir == nil || heir.State != wire.NodeState_NODE_STATE_RUNNING:
			bequeath.Heir = l.heirFor(app)
		case report.Handed[id] == heir.Address:
			bequeath.Heir, bequeath.Handed = heirID, true
		}
		if bequeath.Heir != "" {
			l.queue(&state.Command{Kind: &state.Command_Bequeath{Bequeath: bequeath}})
		}
	}
}

// heirFor picks the node that joined last, since in a rolling change it will stay longest.
func (l *leader) heirFor(app *state.App) (id string) {
	var since int64
	for _, node := range l.state.Nodes {
		if l.trouble(node) == "" && node.State == wire.NodeState_NODE_STATE_RUNNING && (app.Admin || !node.AdminsOnly) && node.Since > since {
			id, since = node.Id, node.Since
		}
	}
	return id
}

func (nodeService) GetSecrets(ctx context.Context, ref *wire.ApplicationRef) (*wire.Secrets, error) {
	l := callerOf(ctx).leader
	l.mu.Lock()
	var item state.Item
	if app := l.state.Apps[ref.Id]; app != nil {
		item = state.Item{User: app.User, Digest: app.Secrets}
	}
	l.mu.Unlock()
	if item.Digest == "" {
		return nil, rpc.Errorf(connect.CodeNotFound, "%.80s has no secrets", ref.Id)
	}
	data, err := l.content.read(ctx, item)
	if err == nil {
		data, err = l.keys.Open(ref.Id, data)
	}
	if err != nil {
		return nil, err
	}
	secrets := new(wire.Secrets)
	return secrets, proto.Unmarshal(data, secrets)
}
