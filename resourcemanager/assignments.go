package resourcemanager

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// news is what a node has yet to be told. A node may house hundreds of
// applications, and telling it of them all for each grant would be most of the leader's work.
type news struct {
	// partial says that it has been told all, but for what follows.
	partial    bool
	containers []*wire.Container
	tenants    []string
}

// maxNews bounds what is kept for a node that does not listen, which is then told everything.
const maxNews = 1024

func (s *nodeSession) note(c *wire.Container, tenant string) {
	switch {
	case !s.partial || len(s.containers)+len(s.tenants) >= maxNews:
		s.news = news{}
	case c != nil && !slices.Contains(s.containers, c):
		s.containers = append(s.containers, c)
	case c == nil && !slices.Contains(s.tenants, tenant):
		s.tenants = append(s.tenants, tenant)
	}
}

// tellNode passes on a container's change. The caller holds the lock.
func (l *leader) tellNode(c *wire.Container) {
	session := l.nodes[c.Node]
	if session == nil {
		return
	}
	// That an end has been heard can wait for the next grant, or until the node repeats itself.
	if session.note(c, ""); c.Exit == nil || l.state.Active[c.Application] == nil || l.state.Nodes[c.Node].State != wire.NodeState_NODE_STATE_RUNNING {
		session.changed.Ring()
	}
}

// watchManagers keeps the nodes told of where the resource managers are.
func (l *leader) watchManagers() {
	for {
		changed, addresses := l.Gossip.Changed(), l.Gossip.ManagerAddresses()
		l.mu.Lock()
		if addresses = slices.Insert(addresses, 0, l.Address); !slices.Equal(addresses, l.addresses) {
			l.addresses = addresses
			for _, session := range l.nodes {
				session.news = news{}
				session.changed.Ring()
			}
		}
		l.mu.Unlock()
		select {
		case <-l.ctx.Done():
			return
		case <-changed:
		}
	}
}

// assignment returns what a node should be told, or nil if that is nothing, or its joining is not committed.
func (l *leader) assignment(session *nodeSession) (*wire.Assignment, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	node, untold := l.state.Nodes[session.id], session.news
	switch {
	case node == nil || node.Incarnation != session.incarnation || node.State == wire.NodeState_NODE_STATE_LOST:
		return nil, nil
	case node.State == wire.NodeState_NODE_STATE_SHUTDOWN:
		return nil, rpc.Errorf(wire.CodeOver, "the node has left")
	case untold.partial && len(untold.containers)+len(untold.tenants) == 0:
		return nil, nil
	}
	a := &wire.Assignment{Partial: untold.partial}
	if session.news = (news{partial: true}); !a.Partial {
		a.Lineage, a.Term, a.ResourceManagers = l.state.Lineage(), l.term, l.addresses
		untold.containers = node.Live
		for _, app := range node.Tenants {
			untold.tenants = append(untold.tenants, app.Id)
		}
	}
	described := make(map[string]bool, 8)
	for _, c := range untold.containers {
		if c.Exit != nil {
			if a.GoneContainers = append(a.GoneContainers, c.Id); l.state.Active[c.Application] == nil {
				untold.tenants = append(untold.tenants, c.Application)
			}
			continue
		}
		told := &wire.Container{Id: c.Id, Application: c.Application, Stop: c.Stop || c.Preempted, Size: c.Size}
		if a.Containers = append(a.Containers, told); told.Stop && a.Partial {
			continue
		}
		if told.Ask = c.Ask; !described[c.Application] { // an ask, like a spec, never changes
			app := l.state.Apps[c.Application]
			tenant := l.tenant(app, node)
			tenant.Spec, tenant.WorkerEnv, described[app.Id], a.Tenants = l.briefingOf(app).spec, app.WorkerEnv, true, append(a.Tenants, tenant)
		}
	}
	for _, id := range untold.tenants {
		switch {
		case described[id]:
		case node.Houses(l.state.Apps[id]) || slices.ContainsFunc(node.Live, func(c *wire.Container) bool { return c.Application == id }):
			a.Tenants = append(a.Tenants, l.tenant(l.state.Apps[id], node))
		default:
			a.GoneTenants = append(a.GoneTenants, id)
		}
		described[id] = true
	}
	return a, nil
}

func (l *leader) tenant(app *state.App, node *state.Node) *wire.Tenant {
	t := &wire.Tenant{Id: app.Id, User: app.User, Admin: app.Admin, Account: app.Account, Attempt: app.Attempt(), HasSecrets: app.Secrets != ""}
	t.Token = l.briefingOf(app).token
	if heir, named := app.Heirs[node.Id]; l.state.Nodes[heir] != nil {
		t.HeirAddress = l.state.Nodes[heir].Address
	} else {
		t.Handed = named
	}
	return t
}

// A briefing is kept since each of an attempt's grants needs it.
type briefing struct {
	attempt int32
	token   string
	spec    []byte
}

// briefingOf returns an empty one if the application's attempt has ended, so that none of its containers may start.
func (l *leader) briefingOf(app *state.App) briefing {
	if !app.Attending() {
		return briefing{}
	}
	known := l.briefings[app.Id]
	if known.attempt != app.Attempt() {
		spec, _ := proto.Marshal(app.Spec) // which has been through the log
		known = briefing{app.Attempt(), l.keys.JobToken(app.Id, app.Attempt()), spec}
		l.briefings[app.Id] = known
	}
	return known
}
