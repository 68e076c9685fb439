// Package amclient is what an application master needs of the cluster: to ask
// for containers, hear of them, report, and finish. It knows nothing of what
// the containers do, which keeps the resource manager general.
package amclient

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/journal"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// MaxPending is how many asks a master should have waiting at once. More would
// only lengthen its messages.
const MaxPending = 256

// ErrOver is how Attend ends when the application has, as by being killed.
var ErrOver = errors.New("the application has ended")

// ReadFile reads a message from a file.
func ReadFile(path string, message proto.Message) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := proto.Unmarshal(data, message); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

// ReadInfo returns what the node has left for the container that is the working folder.
func ReadInfo() (*wire.ContainerInfo, error) {
	info := new(wire.ContainerInfo)
	if err := ReadFile(wire.InfoFile, info); err != nil {
		return nil, fmt.Errorf("%w; %s is for containers that a node manager starts", err, wire.RoleArgument)
	}
	return info, nil
}

// A Handler hears of containers. Its methods are called one at a time, and must not block.
type Handler interface {
	// Allocated comes first, with each of the leader's messages.
	Allocated(*wire.Allocation)
	Granted(*wire.Grant)
	// Ended comes after Granted. The ask has been dropped.
	Ended(*wire.Grant)
}

// A Session is a master's standing with the cluster. It is safe for concurrent use.
type Session struct {
	Info *wire.ContainerInfo
	// Journal holds what Record has been given.
	Journal journal.Journal
	cluster *rpc.Cluster
	changed rpc.Bell

	mu      sync.Mutex // guards what follows
	asks    map[int64]*wire.Ask
	granted map[int64]bool
	lastAsk int64
	backlog int
	env     []string
	// Once this stream has had all the asks, it gets only those that have been made and dropped since.
	partial       bool
	made, dropped []int64
	avoid         []string
	memory        int64
	report        *wire.Report
	// streaming says that the leader has answered on this stream, and unsent is what it has yet to hear there.
	streaming bool
	unsent    []*wire.TaskAttempt
}

// New returns the session of a master that has its own way to the cluster.
func New(info *wire.ContainerInfo, cluster *rpc.Cluster) *Session {
	return &Session{Info: info, cluster: cluster, changed: rpc.NewBell(), asks: map[int64]*wire.Ask{}, granted: map[int64]bool{}}
}

// Open returns the session of the master that runs in the working folder.
func Open() (*Session, error) {
	info, err := ReadInfo()
	if err != nil {
		return nil, err
	}
	s := New(info, nil)
	authority, err := creds.NewAuthority(s.Info.Authority)
	if err != nil {
		return nil, err
	}
	s.cluster = rpc.NewCluster(rpc.NewClient(authority.Dialing(creds.ResourceManager), s.Info.Token), s.managers)
	// SIGTERM does not say whether the application has ended or only this
	// attempt. The session does, and SIGKILL follows in any case.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM)
	return s, nil
}

// managers returns where the resource managers are, which the node knows even if all have moved.
func (s *Session) managers() []string {
	text, _ := os.ReadFile(wire.ManagersFile) // the addresses at the container's start remain
	return append(strings.Fields(string(text)), s.Info.ResourceManagers...)
}

// Attend holds the session until ctx or the attempt ends.
func (s *Session) Attend(ctx context.Context, h Handler) error {
	open := func(ctx context.Context, t *rpc.Try) (*connect.BidiStreamForClientSimple[wire.MasterReport, wire.Allocation], error) {
		s.change(func() { s.streaming, s.partial, s.unsent = false, false, nil })
		return rpc.On(t, wire.NewMasterServiceClient).Attend(ctx)
	}
	return over(rpc.Attend(ctx, s.cluster, open, s.changed, s.say, func(a *wire.Allocation) error {
		s.mu.Lock()
		if !s.streaming {
			s.streaming, s.unsent = true, s.Journal.All()
		}
		s.mu.Unlock()
		h.Allocated(a)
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
		h.Granted(grant)
	}
	if wanted && grant.Exit != nil {
		s.Drop(grant.Ask)
		h.Ended(grant)
	}
}

func call[Request, Response any](ctx context.Context, s *Session,
	method func(wire.MasterServiceClient, context.Context, *Request) (*Response, error), request *Request,
) (*Response, error) {
	response, err := rpc.Unary(ctx, s.cluster, rpc.Forever, wire.NewMasterServiceClient, method, request)
	return response, over(err)
}

// Recover returns what earlier masters have said.
func (s *Session) Recover(ctx context.Context) (*wire.Recovery, error) {
	if s.Info.Attempt == 1 {
		return new(wire.Recovery), nil
	}
	return call(ctx, s, wire.MasterServiceClient.Recover, &wire.Empty{})
}

// attemptsAtOnce keeps a message small, since failed attempts bring their causes.
const attemptsAtOnce = 1000

func (s *Session) say() *wire.MasterReport {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.partial {
		s.made, s.dropped = slices.Sorted(maps.Keys(s.asks)), nil
	}
	said := &wire.MasterReport{Partial: s.partial, Dropped: s.dropped, Backlog: int32(s.backlog), Avoid: s.avoid, Report: s.report, WorkerMemoryMb: s.memory}
	if !s.partial {
		said.Env = s.env
	}
	for _, id := range s.made {
		if ask := s.asks[id]; ask != nil {
			said.Asks = append(said.Asks, ask)
		}
	}
	s.partial, s.made, s.dropped = true, s.made[:0], nil
	said.Attempts = s.unsent[:min(len(s.unsent), attemptsAtOnce)]
	if s.unsent = s.unsent[len(said.Attempts):]; len(s.unsent) > 0 {
		s.changed.Ring()
	}
	return said
}

func (s *Session) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	s.changed.Ring()
}

// Ask asks for a container, with variables of its own, and returns the ask's ID. It prefers the hosts, if there are any.
func (s *Session) Ask(label string, env map[string]string, hosts ...string) (id int64) {
	s.change(func() {
		s.lastAsk++
		id, s.made = s.lastAsk, append(s.made, s.lastAsk)
		s.asks[id] = &wire.Ask{Id: id, Label: label, Env: env, Hosts: hosts}
	})
	return id
}

// Equip gives all the containers that are asked for from now on some variables, as NAME=VALUE.
func (s *Session) Equip(env ...string) { s.change(func() { s.env, s.partial = env, false }) }

// Drop withdraws an ask, which ends its container if it has one.
func (s *Session) Drop(ask int64) {
	s.change(func() {
		delete(s.asks, ask)
		delete(s.granted, ask)
		s.dropped = append(s.dropped, ask)
	})
}

// Expect says how many more containers will be asked for as those are granted, so that room is got back for them all at once.
func (s *Session) Expect(backlog int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if backlog = min(max(backlog, 0), wire.MaxAsks); backlog != s.backlog {
		s.backlog = backlog
		s.changed.Ring()
	}
}

// Avoid names the nodes that new containers had better not be on.
func (s *Session) Avoid(nodes []string) {
	s.change(func() { s.avoid = slices.Clone(nodes[max(len(nodes)-wire.MaxAvoid, 0):]) })
}

// Resize asks that new containers get so much memory.
func (s *Session) Resize(memoryMB int64) { s.change(func() { s.memory = memoryMB }) }

// Record adds to the journal, and reports whether there was room. The leader hears of it with the next report.
func (s *Session) Record(attempts ...*wire.TaskAttempt) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	room := s.Journal.Add(attempts...)
	if room && s.streaming {
		s.unsent = append(s.unsent, attempts...)
	}
	return room
}

// Report tells watchers how the work is going.
func (s *Session) Report(report *wire.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !proto.Equal(report, s.report) || len(s.unsent) > 0 {
		s.report = report
		s.changed.Ring()
	}
}

// Account returns a report with the whole journal.
func (s *Session) Account(report *wire.Report) *wire.Account {
	return &wire.Account{Report: report, Attempts: s.Journal.All()}
}

// BeginCommit records a report through Raft. If it succeeds, the application can
// no longer be killed, and no other attempt has begun to commit anything else.
func (s *Session) BeginCommit(ctx context.Context, report *wire.Report) error {
	_, err := call(ctx, s, wire.MasterServiceClient.BeginCommit, s.Account(report))
	return err
}

// Yield records a report, and leaves the rest of the work to another master.
func (s *Session) Yield(ctx context.Context, report *wire.Report) error {
	_, err := call(ctx, s, wire.MasterServiceClient.Yield, s.Account(report))
	return err
}

// Answer sends what a probe has found.
func (s *Session) Answer(ctx context.Context, findings *wire.Findings) error {
	_, err := call(ctx, s, wire.MasterServiceClient.Answer, findings)
	return err
}

// Finish ends the application, unless something already has.
func (s *Session) Finish(ctx context.Context, outcome *wire.Outcome) error {
	outcome.Diagnostics = wire.Text(outcome.Diagnostics, wire.MaxDiagnostics)
	if _, err := call(ctx, s, wire.MasterServiceClient.Finish, outcome); !errors.Is(err, ErrOver) {
		return err
	}
	return nil
}
