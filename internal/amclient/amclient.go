// Package amclient is what an application master needs of the cluster: to ask
// for containers, hear of them, report, and finish. It knows nothing of what
// the containers do, which keeps the resource manager general.
package amclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// RoleArgument is the first argument of a program that has been started in
// a container, to play the part that the next argument names.
const RoleArgument = "-bobbin-task"

// MaxPending is how many asks a master should have waiting at once. More would
// only lengthen its messages.
const MaxPending = 256

// ErrOver is how Attend ends when the application has, as by being killed.
var ErrOver = errors.New("the application has ended")

// ReadFile reads a message from a file in the container's folder.
func ReadFile(name string, message proto.Message) error {
	data, err := os.ReadFile(name)
	if err != nil {
		return fmt.Errorf("%w; %s is for containers that a node manager starts", err, RoleArgument)
	}
	return proto.Unmarshal(data, message)
}

// A Handler hears of containers. Its methods are called one at a time, and must not block.
type Handler interface {
	Granted(ask int64, node string)
	// Ended comes after Granted. The ask has been dropped.
	Ended(ask int64, node string, exit *wire.Exit)
	// Limited says how many containers to shrink to as they come free, or 0 for no limit.
	Limited(limit int)
}

// A Session is a master's standing with the cluster. It is safe for concurrent use.
type Session struct {
	Info    *wire.ContainerInfo
	cluster *rpc.Cluster
	changed rpc.Bell
	opened  chan struct{}
	// committed is set before opened is closed.
	committed *wire.Report

	mu      sync.Mutex // guards what follows
	asks    map[int64]*wire.Ask
	granted map[int64]bool
	lastAsk int64
	avoid   []string
	report  *wire.Report
}

// Open returns the session of the master that runs in the working folder.
func Open() (*Session, error) {
	s := &Session{
		Info: new(wire.ContainerInfo), changed: rpc.NewBell(), opened: make(chan struct{}),
		asks: map[int64]*wire.Ask{}, granted: map[int64]bool{},
	}
	if err := ReadFile(wire.InfoFile, s.Info); err != nil {
		return nil, err
	}
	authority, err := creds.NewAuthority(s.Info.Authority)
	if err != nil {
		return nil, err
	}
	s.cluster = rpc.NewCluster(rpc.NewClient(authority.Dialing(creds.ResourceManager), s.Info.Token), s.Info.GetResourceManagers)
	// SIGTERM does not say whether the application has ended or only this
	// attempt. The session does, and SIGKILL follows in any case.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM)
	return s, nil
}

// Attend holds the session until ctx or the attempt ends.
func (s *Session) Attend(ctx context.Context, h Handler) error {
	open := func(ctx context.Context, t *rpc.Try) (*connect.BidiStreamForClientSimple[wire.MasterReport, wire.Allocation], error) {
		return rpc.On(t, wire.NewMasterServiceClient).Attend(ctx)
	}
	var first sync.Once
	var limit int32
	return over(rpc.Attend(ctx, s.cluster, open, s.changed, s.say, func(a *wire.Allocation) error {
		first.Do(func() {
			s.committed = a.Committed
			close(s.opened)
		})
		if a.Limit != limit {
			limit = a.Limit
			h.Limited(int(limit))
		}
		for _, grant := range a.Grants {
			s.hear(grant, h)
		}
		return nil
	}))
}

func over(err error) error {
	if err != nil && connect.CodeOf(err) == wire.CodeOver {
		return ErrOver
	}
	return err
}

func (s *Session) hear(grant *wire.Grant, h Handler) {
	s.mu.Lock()
	wanted, known := s.asks[grant.Ask] != nil, s.granted[grant.Ask]
	if wanted {
		s.granted[grant.Ask] = true
	}
	s.mu.Unlock()
	if wanted && !known {
		h.Granted(grant.Ask, grant.NodeAddress)
	}
	if wanted && grant.Exit != nil {
		s.Drop(grant.Ask)
		h.Ended(grant.Ask, grant.NodeAddress, grant.Exit)
	}
}

// Committed waits until the leader has answered, and returns what an earlier
// master passed to BeginCommit, or nil.
func (s *Session) Committed(ctx context.Context) (*wire.Report, error) {
	select {
	case <-s.opened:
		return s.committed, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (s *Session) say() *wire.MasterReport {
	s.mu.Lock()
	defer s.mu.Unlock()
	asks := slices.SortedFunc(maps.Values(s.asks), func(a, b *wire.Ask) int { return cmp.Compare(a.Id, b.Id) })
	return &wire.MasterReport{Asks: asks, Avoid: s.avoid, Report: s.report}
}

func (s *Session) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	s.changed.Ring()
}

// Ask asks for a container, and returns the ask's ID, which env is told of.
func (s *Session) Ask(label string, env func(id int64) map[string]string) (id int64) {
	s.change(func() {
		s.lastAsk++
		id = s.lastAsk
		s.asks[id] = &wire.Ask{Id: id, Label: label, Env: env(id)}
	})
	return id
}

// Drop withdraws an ask, which ends its container if it has one.
func (s *Session) Drop(ask int64) {
	s.change(func() {
		delete(s.asks, ask)
		delete(s.granted, ask)
	})
}

// Avoid names the nodes that new containers had better not be on.
func (s *Session) Avoid(nodes []string) {
	s.change(func() { s.avoid = slices.Clone(nodes[max(len(nodes)-wire.MaxAvoid, 0):]) })
}

// Report tells watchers how the work is going.
func (s *Session) Report(report *wire.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !proto.Equal(report, s.report) {
		s.report = report
		s.changed.Ring()
	}
}

// BeginCommit records a report through Raft. If it succeeds, the application can
// no longer be killed, and no other attempt has begun to commit anything else.
func (s *Session) BeginCommit(ctx context.Context, report *wire.Report) error {
	_, err := rpc.Unary(ctx, s.cluster, rpc.Forever, wire.NewMasterServiceClient, wire.MasterServiceClient.BeginCommit, report)
	return over(err)
}

// Finish ends the application, unless something already has.
func (s *Session) Finish(ctx context.Context, outcome *wire.Outcome) error {
	outcome.Diagnostics = wire.Text(outcome.Diagnostics, wire.MaxDiagnostics)
	_, err := rpc.Unary(ctx, s.cluster, rpc.Forever, wire.NewMasterServiceClient, wire.MasterServiceClient.Finish, outcome)
	if errors.Is(over(err), ErrOver) {
		return nil
	}
	return err
}

// Notices collects a master's warnings for the user. It is safe for concurrent use.
type Notices struct {
	mu     sync.Mutex // guards what follows
	topics map[string]bool
	list   []string
}

const maxNotices = 50

// Add adds a message, unless there has been one on its topic, or too many.
func (n *Notices) Add(topic, message string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.topics[topic] || len(n.list) > maxNotices {
		return
	}
	if n.topics == nil {
		n.topics = map[string]bool{}
	}
	if len(n.list) == maxNotices {
		message = "There are more warnings, which are not shown"
	}
	n.topics[topic], n.list = true, append(n.list, wire.Text(message, 1024))
}

// List returns the messages so far.
func (n *Notices) List() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clip(n.list)
}
