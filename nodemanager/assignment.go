//go:build unix

package nodemanager

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/nodemanager/keeper"
)

// A tenant is an application with a folder on this node.
type tenant struct {
	id string
	// prepare makes its folders, once, and returns the account that it runs as.
	prepare    func() (account, error)
	containers sync.WaitGroup

	user string
	// retained says that its map output outlives it for a while.
	retained bool
	token    string
	// attempt ends when the token does.
	attempt    context.Context
	endAttempt context.CancelFunc
}

type container struct {
	application string
	size        *wire.Size
	stop        context.CancelCauseFunc
	exit        *wire.Exit
	revoked     bool
}

// apply makes the node as an assignment says.
func (n *node) apply(a *wire.Assignment) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if a = a.After(n.assigned); a.Lineage.GetEpoch() == n.assigned.GetLineage().GetEpoch() && a.Term < n.assigned.GetTerm() {
		return rpc.Errorf(connect.CodeUnavailable, "it is the leader of an earlier term")
	}
	if n.leaving {
		return nil
	}
	if n.assigned == nil {
		n.Logger.Info("Joined the cluster", "memoryMB", n.self.Capacity.MemoryMb, "vcores", n.self.Capacity.Vcores)
		n.changed.Ring()
	}
	if !slices.Equal(a.ResourceManagers, n.assigned.GetResourceManagers()) {
		n.publishManagers(a.ResourceManagers)
	}
	n.SetLineage(a.Lineage)
	n.assigned = a
	n.revoke(a)
	described := n.house(a)
	for _, c := range a.Containers {
		switch known, t := n.containers[c.Id], described[c.Application]; {
		case known != nil && c.Stop:
			known.stop(nil)
		case known != nil:
		case c.Stop || t == nil || n.draining:
			n.containers[c.Id] = &container{application: c.Application, stop: func(error) {}, exit: &wire.Exit{Status: wire.ExitAborted, Diagnostics: "it was never started"}}
			n.changed.Ring()
		default:
			n.start(&launch{node: n, Container: c, app: t, tenant: n.tenants[t.Id], managers: a.ResourceManagers})
		}
	}
	return nil
}

// publishManagers tells masters where the resource managers are now.
func (n *node) publishManagers(addresses []string) {
	temp := filepath.Join(n.cache.temp, "managers")
	if os.WriteFile(temp, []byte(strings.Join(addresses, "\n")), 0o600) == nil && os.Chmod(temp, 0o644) == nil {
		_ = os.Rename(temp, n.path("apps", "application", "container", wire.ManagersFile)) // they still have the addresses that they started with
	}
}

// revoke forgets the containers that the assignment lacks, and kills those of them that still run.
func (n *node) revoke(a *wire.Assignment) {
	listed := map[string]bool{}
	for _, c := range a.Containers {
		listed[c.Id] = true
	}
	for id, c := range n.containers {
		switch {
		case listed[id] || c.revoked:
		case c.exit != nil:
			delete(n.containers, id)
		default:
			c.revoked = true
			n.revoked++
			c.stop(keeper.ErrAtOnce)
		}
	}
}

// house brings the tenants up to date, and returns the assignment's by ID.
func (n *node) house(a *wire.Assignment) map[string]*wire.Tenant {
	described := map[string]*wire.Tenant{}
	for _, app := range a.Tenants {
		if !ids.IsApplication(app.Id) {
			continue
		}
		described[app.Id] = app
		t := n.tenants[app.Id]
		if t == nil {
			t = &tenant{id: app.Id, user: app.User, endAttempt: func() {}, prepare: n.preparer(app)}
			n.tenants[app.Id] = t
		}
		if t.token != app.Token {
			t.endAttempt()
			t.token = app.Token
			t.attempt, t.endAttempt = context.WithCancel(context.Background())
		}
	}
	for id, t := range n.tenants {
		if described[id] == nil {
			delete(n.tenants, id)
			t.endAttempt()
			n.working.Go(func() { n.evict(t) })
		}
	}
	return described
}

// preparer returns a tenant's prepare. A failure, as of a full disk, is not remembered.
func (n *node) preparer(app *wire.Tenant) func() (account, error) {
	var mu sync.Mutex
	var ready *account
	return func() (account, error) {
		mu.Lock()
		defer mu.Unlock()
		if ready != nil {
			return *ready, nil
		}
		a, err := accountFor(n.Settings, app)
		if err == nil {
			err = mkdir(n.path("logs", app.Id), 0o700)
		}
		if err == nil {
			err = n.disks[0].house(app.Id, a)
		}
		if err == nil {
			ready = &a
		}
		return a, err
	}
}

func (n *node) evict(t *tenant) {
	t.containers.Wait()
	for _, d := range n.ownDisks() {
		if t.retained {
			_ = os.Rename(d.shared(t.id), d.path("kept", t.id)) // a replay says whose output is missing
		}
		if err := removeAll(d.path("apps", t.id)); err != nil {
			n.Logger.Warn("Cannot clear an application's folder: " + err.Error())
		}
	}
	_ = os.Chtimes(n.path("logs", t.id), time.Time{}, time.Now()) // its logs' age counts from now, if it has any
}

func (n *node) start(l *launch) {
	ctx, stop := context.WithCancelCause(context.Background())
	c := &container{application: l.Application, stop: stop, size: l.Size}
	n.containers[l.Id] = c
	l.tenant.containers.Add(1)
	n.working.Go(func() {
		defer l.tenant.containers.Done()
		defer stop(nil)
		exit := l.run(ctx)
		if errors.Is(context.Cause(ctx), errDrained) { // whatever its exit code, since it was told to stop
			exit = &wire.Exit{Status: wire.ExitAborted, Diagnostics: errDrained.Error()}
		}
		n.metrics.ended(exit, ctx.Err() != nil)
		n.Logger.Debug("Container ended", "container", l.Id, "status", exit.Status)
		n.mu.Lock()
		if c.exit = exit; c.revoked {
			n.revoked--
			delete(n.containers, l.Id)
		}
		n.mu.Unlock()
		n.changed.Ring()
		for _, dir := range append(l.localDirs, l.dir()) {
			if err := removeAll(dir); err != nil {
				n.Logger.Warn("Cannot clear a container's folder: " + err.Error())
			}
		}
	})
}
