//go:build unix

package nodemanager

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/machine"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/nodemanager/cgroup"
	"github.com/bobbin-mr/bobbin/nodemanager/keeper"
)

type node struct {
	*daemon.Daemon
	self      *wire.Node // as it joins
	cluster   *rpc.Cluster
	disks     []*disk // the data folder, and then the local dirs
	cache     *cache
	keepers   *keeper.Pool
	cgroups   *cgroup.Claim
	metrics   *metrics
	changed   rpc.Bell           // the report has
	dismissed chan time.Duration // an admin has asked it to drain
	working   sync.WaitGroup     // containers, and the clearing of folders

	mu                sync.Mutex // guards what follows, and the fields of tenants and containers that change
	assigned          *wire.Assignment
	containers        map[string]*container
	tenants           map[string]*tenant
	revoked           int // containers that run and that the leader does not know of
	healthy           bool
	trouble           string // what is wrong with its disks, even if enough are left
	turn              int    // of the disk that is used first
	draining, leaving bool
	// bequests are the tenants that a draining node has map output of, each with the heir that has it too.
	bequests map[string]string
}

// Run runs a node manager until ctx ends, and then ends its containers. If the
// cause is SIGTERM, it drains first.
func Run(ctx context.Context, settings *conf.Settings, logger *slog.Logger) error {
	d, err := daemon.Open(daemon.NodeManager, settings, logger)
	if err != nil {
		return err
	}
	defer d.Close()
	n, err := newNode(d)
	if err != nil {
		return err
	}
	n.openLimits()
	defer n.closeLimits()
	defer n.keepers.Close()
	defer n.cluster.Close()

	// The node goes on for a moment after ctx, to say goodbye.
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	group, running := errgroup.WithContext(running)
	group.Go(func() error { return d.Run(running, n.routes(), n.web()) })
	group.Go(func() error { return n.tidy(running) })
	group.Go(func() error {
		defer stop()
		return n.attend(running)
	})
	select {
	case <-ctx.Done():
		if errors.Is(context.Cause(ctx), daemon.Signal{Signal: syscall.SIGTERM}) {
			n.drain(running, 0)
		}
	case deadline := <-n.dismissed:
		n.drain(running, deadline)
	case <-running.Done():
	}
	defer time.AfterFunc(n.leave(), stop).Stop()
	err = group.Wait()
	n.working.Wait()
	return errors.Join(err, n.closeDisks())
}

func newNode(d *daemon.Daemon) (n *node, err error) {
	capacity := &wire.Size{MemoryMb: conf.NodeMemory.Get(d.Settings), Vcores: conf.NodeCores.Get(d.Settings)}
	if capacity.MemoryMb == conf.Auto {
		capacity.MemoryMb = machine.Memory() >> 20 * 4 / 5
	}
	if capacity.Vcores == conf.Auto {
		capacity.Vcores = int64(machine.Cores())
	}
	n = &node{
		Daemon: d, changed: rpc.NewBell(), containers: map[string]*container{}, tenants: map[string]*tenant{},
		dismissed: make(chan time.Duration, 1),
		self: &wire.Node{
			Id: d.ID, Incarnation: rand.Text(), Address: d.Address, WebUrl: d.WebURL,
			Capacity: capacity, Platform: wire.Platform, AdminsOnly: os.Geteuid() != 0, Version: daemon.Version,
		},
	}
	n.metrics, n.cluster = newMetrics(n), rpc.NewCluster(rpc.NewClient(d.Bundle.Dialing(creds.ResourceManager), ""), n.managers)
	keeper.KillMarked(n.marker())
	n.cache = &cache{dir: n.path("cache"), temp: n.path("tmp"), cluster: n.cluster}
	if err := errors.Join(n.openDisks(), mkdir(n.cache.dir, 0o700), mkdir(n.path("logs"), 0o700)); err != nil {
		return nil, err
	}
	n.keepers, err = keeper.NewPool()
	return n, err
}

// managers returns where the resource managers are, by gossip and by the last leader's word.
func (n *node) managers() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return append(n.Gossip.ManagerAddresses(), n.assigned.GetResourceManagers()...)
}

func (n *node) path(names ...string) string { return filepath.Join(n.Dir, filepath.Join(names...)) }

// marker is in the environment of every process of this node's containers.
func (n *node) marker() string { return "BOBBIN_NODE=" + n.ID }

func (n *node) health() daemon.Health {
	n.mu.Lock()
	defer n.mu.Unlock()
	return daemon.Health{Healthy: n.assigned != nil && n.healthy, Joined: n.assigned != nil}
}

func (n *node) routes() http.Handler {
	routes := http.NewServeMux()
	path, agent := wire.NewAgentServiceHandler(agentService{n}, rpc.Options())
	routes.Handle(path, rpc.Check(agent, daemon.NeedRole(creds.ResourceManager)))
	path, heir := wire.NewHeirServiceHandler(heirService{n}, rpc.Options())
	routes.Handle(path, rpc.Check(heir, daemon.NeedRole(creds.NodeManager)))
	path, shuffle := wire.NewShuffleServiceHandler(shuffleService{n}, rpc.Options())
	routes.Handle(path, rpc.Guard(shuffle, n.admitJob))
	return routes
}

// attend holds the session with the leader. A node that is refused as it first
// joins is wrongly set up, and stops; later, it tries again.
func (n *node) attend(ctx context.Context) error {
	for {
		err := rpc.AttendAsNode(ctx, n.cluster, n.changed, n.report, n.apply)
		n.mu.Lock()
		joined, leaving := n.assigned != nil, n.leaving
		n.mu.Unlock()
		switch {
		case leaving || ctx.Err() != nil:
			return nil
		case !joined:
			return err
		}
		n.Logger.Warn("Refused by the leader: " + err.Error())
		select {
		case <-ctx.Done():
		case <-time.After(2 * time.Second):
		}
	}
}

func (n *node) report() *wire.NodeReport {
	n.mu.Lock()
	defer n.mu.Unlock()
	r := &wire.NodeReport{Node: proto.CloneOf(n.self), Ended: map[string]*wire.Exit{}, Settled: n.assigned != nil && n.revoked == 0, Lineage: n.Lineage()}
	if n.leaving { // which ends its containers through no fault of theirs
		r.Node.State = wire.NodeState_NODE_STATE_SHUTDOWN
		return r
	}
	if n.draining {
		r.Node.State, r.Bequests, r.Handed = wire.NodeState_NODE_STATE_DECOMMISSIONING, slices.Collect(maps.Keys(n.bequests)), maps.Clone(n.bequests)
	} else if r.Node.HealthReport = n.trouble; !n.healthy {
		r.Node.State = wire.NodeState_NODE_STATE_UNHEALTHY
	}
	for id, c := range n.containers {
		if c.exit != nil && len(r.Ended) < maxEndedReported {
			r.Ended[id] = c.exit
		}
	}
	return r
}

// maxEndedReported keeps a report, with each container's last words, within the size of a message.
const maxEndedReported = 200

// leave ends the containers, and returns how long to try to say goodbye. A node
// that has drained waits out an election, so that it is not thought lost.
func (n *node) leave() time.Duration {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.leaving = true
	n.changed.Ring()
	for _, c := range n.containers {
		c.stop(nil)
	}
	if n.draining {
		return 3 * time.Second
	}
	return 500 * time.Millisecond
}

type agentService struct{ *node }

func (s agentService) Identify(context.Context, *wire.Empty) (*wire.Node, error) { return s.self, nil }
