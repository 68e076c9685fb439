// Package resourcemanager is the daemon that shares a cluster's nodes among
// applications. One, three or five of them replicate the cluster's state by Raft.
//
// Raft holds what must not be lost: applications, grants, nodes, queues and tokens. What
// masters want and how far they have got is soft state, which they send in full
// to each new leader. A member that does not lead only replicates, and tells
// callers who does.
//
// One mutex guards the state and all that the leader keeps beside it. Nothing
// slow is done under it: a call proposes a command, and waits with it released.
package resourcemanager

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/raft"
	"golang.org/x/sync/errgroup"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/audit"
	"github.com/bobbin-mr/bobbin/resourcemanager/content"
	"github.com/bobbin-mr/bobbin/resourcemanager/replica"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

const contentDir = "content"

type manager struct {
	*daemon.Daemon
	keys     *creds.Keys
	founders []*wire.Token
	// firstPolicy is from this member's own settings, if they describe queues.
	firstPolicy *state.Policy
	builtIns    []string
	metrics     *metrics
	replica     *replica.Replica
	content     *replicatedContent
	audit       *audit.Log
	audited     rpc.Bell    // the state has new records
	agents      *rpc.Client // calls node managers
	fail        context.CancelCauseFunc
	term        atomic.Uint64 // in which it leads, or 0
	containers  atomic.Uint64 // how many the state has

	mu       sync.Mutex // guards what follows, and all of the leader's fields that change
	state    *state.State
	leader   *leader // nil unless this member leads, and has applied its whole log
	waiters  map[*waiter]bool
	refusals refusals
	stuck    bool // an entry could not be applied
}

// Run runs a resource manager until ctx ends. BuiltIns names the jobs that its own executable has.
func Run(ctx context.Context, settings *conf.Settings, logger *slog.Logger, builtIns []string) error {
	d, err := daemon.Open(daemon.ResourceManager, settings, logger)
	if err != nil {
		return err
	}
	defer d.Close()
	m := &manager{Daemon: d, builtIns: builtIns, state: state.New(), waiters: map[*waiter]bool{}, audited: rpc.NewBell(), agents: rpc.NewClient(d.Bundle.Dialing(creds.NodeManager), "")}
	running, fail := context.WithCancelCause(context.WithoutCancel(ctx))
	defer fail(nil)
	m.fail = fail
	if err := m.open(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), daemon.Signal{Signal: syscall.SIGTERM}) {
			m.replica.StepDown()
		}
		fail(nil)
	})()
	group, running := errgroup.WithContext(running)
	group.Go(func() error { return d.Run(running, m.routes(), m.web()) })
	group.Go(func() error { return m.replica.Bootstrap(running, m.wishes().Size) })
	group.Go(func() error { return m.content.run(running) })
	group.Go(func() error { return m.keepAudit(running) })
	group.Go(func() error { return m.followLeadership(running) })
	if err = group.Wait(); ctx.Err() != nil {
		err = nil
	}
	return errors.Join(err, m.replica.Close())
}

func (m *manager) open() (err error) {
	if m.keys, err = m.Bundle.Keys(); err != nil {
		return err
	}
	if m.founders, err = m.Bundle.Founders(); err != nil {
		return err
	}
	if err = m.readFirstPolicy(); err != nil {
		return err
	}
	store, err := content.Open(filepath.Join(m.Dir, contentDir))
	if err != nil {
		return err
	}
	if m.audit, err = openAudit(m.Daemon); err != nil {
		return err
	}
	m.metrics = newMetrics(m)
	m.content = newReplicatedContent(m, store)
	m.replica, err = replica.Open(m.Daemon, fsm{m})
	return err
}

func (m *manager) health() daemon.Health {
	m.mu.Lock()
	defer m.mu.Unlock()
	return daemon.Health{Healthy: m.leader != nil || m.replica.LeaderAddress() != "", Leader: m.leader != nil, Joined: m.state.Cluster != 0}
}

// followLeadership leads for as long as Raft says so, each time that it does.
func (m *manager) followLeadership(ctx context.Context) error {
	for ctx.Err() == nil {
		term, end := context.WithCancelCause(ctx)
		var leading sync.WaitGroup
		if m.replica.State() == raft.Leader {
			leading.Go(func() { end(m.lead(term)) })
		}
		select {
		case <-m.replica.LeaderCh():
		case <-term.Done():
			time.Sleep(10 * time.Millisecond) // Raft may not yet know that it has been deposed
		}
		end(rpc.NotLeader(""))
		leading.Wait()
	}
	return context.Cause(ctx)
}
