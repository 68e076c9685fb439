package yarn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/appmaster/tracker"
	"github.com/bobbin-mr/bobbin/internal/amclient"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// What a master tells each of its workers.
const (
	masterVariable = "BOBBIN_MASTER"
	pinVariable    = "BOBBIN_MASTER_PIN"
)

// slowStart is how long a worker may take to start before that is worth saying.
const slowStart = 10 * time.Second

// A pool turns the cluster's containers into a job's workers. A worker joins
// once both its grant and its own call have come, in either order.
type pool struct {
	*leading
	ctx          context.Context // ends with the master's attempt
	address, pin string

	mu      sync.Mutex // guards what follows, and the fields of remotes that say so
	remotes map[int64]*remote
	wanted  int
	// While local is set, each ask names the hosts of the next map in turn.
	local   bool
	turn    int
	pending int // remotes that have no container
	// How many containers in a row have failed while they had no task, and the first one's cause.
	idleFailures int
	firstFailure error
	// What has been heard from the leader.
	limit    tracker.Limit
	departed []*wire.Departure
	draining bool
	probed   map[int64]*inquiry
}

func newPool(ctx context.Context, l *leading, departed []*wire.Departure) (*pool, error) {
	p := &pool{leading: l, ctx: ctx, remotes: map[int64]*remote{}, departed: departed, probed: map[int64]*inquiry{}}
	config, pin, err := creds.Ephemeral()
	if err != nil {
		return nil, err
	}
	// A node may be known by an address that is not its own, as behind NAT.
	host, _, _ := net.SplitHostPort(l.info.NodeAddress)
	bind := ""
	if host == "localhost" || net.ParseIP(host).IsLoopback() {
		bind = host
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(bind, "0"))
	if err != nil {
		return nil, err
	}
	p.address, p.pin = net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)), pin
	p.session.Equip(masterVariable+"="+p.address, pinVariable+"="+p.pin)
	_, service := wire.NewWorkerServiceHandler(p, rpc.Options(), connect.WithReadMaxBytes(wire.MaxReport))
	go rpc.Serve(ctx, listener, config, rpc.Check(service, func(r *http.Request) error { //nolint:errcheck // workers that cannot call say so
		if !creds.Same(rpc.Token(r), l.info.Token) {
			return rpc.Errorf(connect.CodeUnauthenticated, "this needs the job's own token")
		}
		return nil
	}))
	return p, nil
}

func (p *pool) Want(want tracker.Want) {
	p.session.Avoid(want.Avoid)
	p.session.Resize(want.MemoryMB)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.wanted, p.local = want.Workers, want.Local
	p.resize()
}

// resize asks for what is lacking, or withdraws asks that are too many. The caller holds the lock.
func (p *pool) resize() {
	for len(p.remotes) < p.wanted && p.pending < amclient.MaxPending {
		var hosts []string
		if p.local {
			hosts, p.turn = p.Hosts[p.turn], (p.turn+1)%len(p.Hosts)
		}
		ask := p.session.Ask(WorkerRole, nil, hosts...)
		p.remotes[ask] = newRemote(p, ask)
		p.pending++
	}
	p.session.Expect(p.wanted - len(p.remotes))
	if len(p.remotes) > p.wanted && p.pending > 0 {
		for _, ask := range slices.Backward(slices.Sorted(maps.Keys(p.remotes))) {
			if r := p.remotes[ask]; r.grant == nil && len(p.remotes) > p.wanted {
				p.remove(r)
			}
		}
	}
}

func (p *pool) remove(r *remote) {
	if r.grant == nil {
		p.pending--
	}
	delete(p.remotes, r.ask)
	p.session.Drop(r.ask)
	r.dismiss()
}

func (p *pool) Release(name tracker.Worker) {
	ask, _ := strconv.ParseInt(string(name), 10, 64) // we named it
	p.mu.Lock()
	defer p.mu.Unlock()
	if r := p.remotes[ask]; r != nil {
		p.remove(r)
		p.resize()
	}
}

func (p *pool) Allocated(a *wire.Allocation) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if limit := (tracker.Limit{Workers: int(a.Limit), MemoryMB: a.MaxMemoryMb}); limit != p.limit {
		p.limit = limit
		p.master.Tell(limit)
	}
	for _, d := range a.Departures[min(len(p.departed), len(a.Departures)):] {
		p.departed = append(p.departed, d)
		p.master.Tell(tracker.NodeLeft{Node: d.NodeAddress, Heir: d.HeirAddress})
	}
	for _, grant := range a.Grants {
		if r := p.remotes[grant.Ask]; r != nil && grant.Retire && !r.retired {
			r.retired = true
			p.master.Tell(tracker.Retire{Worker: r.name()})
		}
	}
	p.draining = a.Draining
	p.probe(a.Probes)
}

// vacated reports whether the master's node is leaving, and it alone is left of the job there.
func (p *pool) vacated() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.remotes {
		if r.grant.GetNodeAddress() == p.info.NodeAddress {
			return false
		}
	}
	return p.draining
}

func (p *pool) Granted(grant *wire.Grant) {
	p.mu.Lock()
	defer p.mu.Unlock()
	ask, node := grant.Ask, grant.NodeAddress
	if r := p.remotes[ask]; r != nil {
		r.grant = grant
		p.pending--
		p.master.Tell(tracker.WorkerComing{Worker: r.name(), Node: node})
		p.join(r)
		time.AfterFunc(slowStart, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.remotes[ask] == r && r.stream == nil {
				p.notices.Add("slow "+node, fmt.Sprintf("A worker on %s has not called its master after %v; the node may be fetching the job's files", node, slowStart))
			}
		})
		p.resize()
	}
}

func (p *pool) join(r *remote) {
	switch {
	case r.grant == nil || r.stream == nil:
	case r.retired:
		p.lose(r)
	default:
		p.master.Join(tracker.WorkerJoined{Worker: r.name(), Node: r.grant.NodeAddress, MemoryMB: r.grant.MemoryMb}, r)
	}
}

// maxOutOfTouch workers in a row that cannot reach the master fail the job, as behind a firewall.
const maxOutOfTouch = 50

func (p *pool) Ended(grant *wire.Grant) {
	ask, node, exit := grant.Ask, grant.NodeAddress, grant.Exit
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.remotes[ask]
	if r == nil {
		return
	}
	r.exit = exit
	close(r.ended)
	if r.busy { // its attempt says what this means, and the tracker then lets it go
		return
	}
	p.lose(r)
	if !exit.Blames() {
		return
	}
	p.session.Avoid([]string{node})
	if p.idleFailures++; p.idleFailures == 1 {
		p.firstFailure = errors.New(wire.WithTail(fmt.Sprintf("a worker failed on %s before it had a task: %s", node, exit.Cause()), exit.StderrTail))
	}
	allowed := conf.MapAttempts.Get(p.Settings)
	if exit.Status == exitOutOfTouch || exit.Status == wire.ExitKilled {
		allowed = maxOutOfTouch
		p.notices.Add("idle "+node, fmt.Sprintf("A worker on %s was killed, or could not reach its master at %s", node, p.address))
	}
	if p.idleFailures >= allowed {
		p.master.Tell(tracker.Abort{Err: p.firstFailure})
	}
}

// lose replaces a worker. The caller holds the lock.
func (p *pool) lose(r *remote) {
	if p.remotes[r.ask] == r {
		p.remove(r)
		p.master.Tell(tracker.WorkerLost{Worker: r.name()})
		p.resize()
	}
}

// Work takes a worker's call, and holds it for as long as the worker is wanted.
func (p *pool) Work(_ context.Context, stream *connect.BidiStream[wire.WorkerReport, wire.Order]) error {
	hello, err := stream.Receive()
	if err != nil {
		return err
	}
	p.mu.Lock()
	r := p.remotes[hello.Ask]
	if r == nil || r.stream != nil {
		p.mu.Unlock()
		return nil
	}
	r.stream = stream
	p.join(r)
	p.mu.Unlock()
	r.serve()
	return nil
}
