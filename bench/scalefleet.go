//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bobbin-mr/bobbin/internal/amclient"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A fleet is simulated nodes and masters, each with a session of its own with a real cluster's leader. No container is a process.
type fleet struct {
	ctx      context.Context
	sessions sync.WaitGroup
	bundle   *creds.Bundle
	managers []string
	nodes    []*simulatedNode
	perJob   int
	turn     int // of the nodes, to end a container

	// Ended counts the containers that nodes have ended, granted those that masters have heard of, and troubles what should not happen.
	joined, ended, granted, troubles atomic.Int64

	mu      sync.Mutex // guards what follows
	masters []*simulatedMaster
	// waits has how long each ask took, of those made since a time, unless that is zero.
	since time.Time
	waits []time.Duration
}

// perRack nodes share a port and their connections, since one process may not open enough files for each to have its own.
const perRack = 100

// A rack answers the leader, which calls each node that joins.
type rack struct {
	wire.UnimplementedAgentServiceHandler
	address, incarnation string
	client               *rpc.Client
}

func (r *rack) Identify(context.Context, *wire.Empty) (*wire.Node, error) {
	return &wire.Node{Incarnation: r.incarnation}, nil
}

func (f *fleet) addRack() {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	r := &rack{address: listener.Addr().String(), incarnation: rand.Text(), client: rpc.NewClient(f.bundle.Dialing(creds.ResourceManager), "")}
	routes := http.NewServeMux()
	routes.Handle(wire.NewAgentServiceHandler(r, rpc.Options()))
	f.attend(func() error { return rpc.Serve(f.ctx, listener, f.bundle.Serving(), routes) })
	for _, address := range f.managers { // so that its nodes find a connection, and do not each dial one
		_, _ = rpc.Stub(wire.NewPeerServiceClient, r.client, address).Describe(f.ctx, &wire.Empty{}) // which is refused
	}
	for range perRack {
		n := &simulatedNode{fleet: f, changed: rpc.NewBell(), known: map[string]bool{}, exits: map[string]*wire.Exit{}, self: &wire.Node{
			Id: fmt.Sprintf("node%012d", len(f.nodes)), Incarnation: r.incarnation, Address: r.address, Platform: simulated,
			Capacity: &wire.Size{MemoryMb: 128 << 10, Vcores: perNode + 1}, // so that there is room to ask for
		}}
		f.nodes = append(f.nodes, n)
		f.attend(func() error {
			return rpc.AttendAsNode(f.ctx, rpc.NewCluster(r.client, f.members), n.changed, n.report, n.apply)
		})
	}
}

func (f *fleet) members() []string { return f.managers }

func (f *fleet) attend(session func() error) {
	f.sessions.Go(func() {
		if err := session(); f.ctx.Err() == nil && f.troubles.Add(1) == 1 {
			log.Print("A simulated session has ended: ", err)
		}
	})
}

type simulatedNode struct {
	*fleet
	self    *wire.Node
	changed rpc.Bell

	mu      sync.Mutex // guards what follows
	settled bool
	// Of the containers that are known, exits has those that have ended, and workers the workers that run, the oldest first.
	known   map[string]bool
	exits   map[string]*wire.Exit
	workers []string
}

func (n *simulatedNode) report() *wire.NodeReport {
	n.mu.Lock()
	defer n.mu.Unlock()
	return &wire.NodeReport{Node: n.self, Settled: n.settled, Ended: maps.Clone(n.exits)}
}

func (n *simulatedNode) apply(a *wire.Assignment) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.settled {
		n.settled = true
		n.joined.Add(1)
		n.changed.Ring()
	}
	gone := a.GoneContainers
	if !a.Partial {
		gone = slices.DeleteFunc(slices.Collect(maps.Keys(n.known)), func(id string) bool {
			return slices.ContainsFunc(a.Containers, func(c *wire.Container) bool { return c.Id == id })
		})
	}
	for _, id := range gone {
		if n.exits[id] == nil && n.troubles.Add(1) == 1 {
			log.Print("A simulated container was revoked as it ran: ", id)
		}
		delete(n.known, id)
		delete(n.exits, id)
	}
	for _, c := range a.Containers {
		switch {
		case c.Stop && n.exits[c.Id] == nil:
			n.exits[c.Id] = &wire.Exit{Status: wire.ExitAborted}
			n.changed.Ring()
		case n.known[c.Id] || c.Stop:
		case c.Ask != nil:
			n.workers = append(n.workers, c.Id)
		default:
			n.startMaster(a.Tenants[slices.IndexFunc(a.Tenants, func(t *wire.Tenant) bool { return t.Id == c.Application })])
		}
		n.known[c.Id] = true
	}
	return nil
}

// finish ends the node's oldest worker, if it has one.
func (n *simulatedNode) finish() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.workers) > 0 {
		n.exits[n.workers[0]], n.workers = new(wire.Exit), n.workers[1:]
		n.ended.Add(1)
		n.changed.Ring()
	}
}

// A simulatedMaster keeps so many workers, through the client that real masters use.
type simulatedMaster struct {
	*fleet
	session *amclient.Session

	asking sync.Mutex // guards asked
	asked  map[int64]time.Time
}

func (f *fleet) startMaster(app *wire.Tenant) {
	cluster := rpc.NewCluster(rpc.NewClient(f.bundle.Relaying(creds.ResourceManager), app.Token), f.members)
	m := &simulatedMaster{fleet: f, asked: map[int64]time.Time{}, session: amclient.New(&wire.ContainerInfo{Application: app.Id, Attempt: app.Attempt}, cluster)}
	m.session.Equip("BOBBIN_MASTER=host1234.example.com:40123", fmt.Sprintf("BOBBIN_MASTER_PIN=%064d", 0)) // as a MapReduce master does
	for range f.perJob {
		m.ask()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.masters = append(f.masters, m)
	f.attend(func() error { return m.session.Attend(f.ctx, m) })
}

func (m *simulatedMaster) ask() {
	m.asking.Lock()
	defer m.asking.Unlock()
	at := time.Now()
	m.asked[m.session.Ask("worker", nil)] = at
}

func (*simulatedMaster) Allocated(*wire.Allocation) {}

func (m *simulatedMaster) Granted(grant *wire.Grant) {
	m.asking.Lock()
	asked := m.asked[grant.Ask]
	delete(m.asked, grant.Ask)
	m.asking.Unlock()
	m.granted.Add(1)
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.since.IsZero() && asked.After(m.since) {
		m.waits = append(m.waits, time.Since(asked))
	}
}

func (m *simulatedMaster) Ended(grant *wire.Grant) {
	if grant.Exit.Status != 0 && m.troubles.Add(1) == 1 {
		log.Print("A simulated container has ended: ", grant.Exit.Cause())
	}
	m.ask()
}
