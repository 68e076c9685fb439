package resourcemanager

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime/debug"
	"strconv"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/replica"
	"github.com/bobbin-mr/bobbin/resourcemanager/scheduler"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// maxCommands is how many proposals, and again how many grants, one entry takes. Each
// may wake a goroutine, and Raft's heartbeats wait behind those.
const maxCommands = 2048

// A leader is the soft state of one term of leadership.
type leader struct {
	*manager
	ctx  context.Context // ends with the term
	term uint64
	work rpc.Bell

	proposals []proposal
	pace      pace // only the goroutine that takes turns touches it
	scheduler *scheduler.Scheduler
	alarm     *time.Timer         // for the scheduler's next pass
	addresses []string            // of the members, this one first
	briefings map[string]briefing // by application

	nodes    map[string]*nodeSession
	masters  map[string]*masterSession           // by application
	watchers listeners[rpc.Bell]                 // by application
	calls    listeners[*context.CancelCauseFunc] // by token
	silence  silences
	ledgers  map[string]*ledger // by application
	archive  *archive
	probes   listeners[*probe] // likewise
}

type proposal struct {
	command *state.Command
	result  chan<- state.Result // nil if no one waits
}

// listeners holds a set for each key.
type listeners[T comparable] map[string]map[T]bool

func (l listeners[T]) add(key string, item T) {
	if l[key] == nil {
		l[key] = map[T]bool{}
	}
	l[key][item] = true
}

func (l listeners[T]) remove(key string, item T) {
	if delete(l[key], item); len(l[key]) == 0 {
		delete(l, key)
	}
}

// lead runs the cluster until ctx ends or an entry cannot be committed.
func (m *manager) lead(ctx context.Context) error {
	ctx, end := context.WithCancelCause(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer end(rpc.NotLeader(""))
	l := &leader{
		manager: m, ctx: ctx, term: m.replica.CurrentTerm(), work: rpc.NewBell(),
		addresses: append([]string{m.Address}, m.Gossip.ManagerAddresses()...), briefings: map[string]briefing{}, silence: newSilences(),
		nodes: map[string]*nodeSession{}, masters: map[string]*masterSession{},
		watchers: listeners[rpc.Bell]{}, calls: listeners[*context.CancelCauseFunc]{},
		ledgers: map[string]*ledger{}, archive: newArchive(), probes: listeners[*probe]{},
	}
	// Once this is applied, so is all that earlier leaders committed.
	if _, err := l.commit([]*state.Command{{Kind: &state.Command_Found{Found: &state.Found{Tokens: m.founders}}}}); err != nil {
		return err
	}
	if err := l.adoptPolicy(); err != nil {
		return err
	}
	l.alarm = time.AfterFunc(0, l.work.Ring)
	defer l.alarm.Stop()
	m.replica.SetLeading(true)
	defer m.replica.SetLeading(false)
	if os.Getenv("GOGC") == "" { // a large cluster's leader holds hundreds of MB, which the default would double
		defer debug.SetGCPercent(debug.SetGCPercent(50))
	}
	l.takeOffice()
	defer l.leaveOffice()
	helpers.Go(l.watchSilence)
	helpers.Go(l.keepLedgers)
	helpers.Go(l.watchManagers)
	helpers.Go(func() { m.replica.Mend(ctx, m.wishes) })
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-l.work:
		}
		rest, err := l.turn()
		if err != nil {
			return err
		}
		time.Sleep(rest)
	}
}

// wishes returns what the group of members should be.
func (m *manager) wishes() replica.Wishes {
	size, _ := strconv.Atoi(conf.Members.Get(m.Settings)) // it is one of a few numbers
	m.mu.Lock()
	defer m.mu.Unlock()
	return replica.Wishes{Size: cmp.Or(int(m.state.Membership.GetSize()), size), Removed: m.state.Membership.GetRemoved(), Index: m.state.Index, Epoch: m.state.Cluster}
}

func (l *leader) takeOffice() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.leader, l.scheduler = l, l.newScheduler()
	l.manager.term.Store(l.term)
	l.announce()
	l.metrics.elections.Inc()
	for id := range l.state.Nodes {
		l.observeNode(id)
	}
	for id := range l.state.Active {
		l.observeApp(id)
	}
	l.silence.nodes.inherit()
	l.silence.masters.inherit()
	l.Logger.Info("Leading the cluster", "term", l.term)
}

func (l *leader) leaveOffice() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.leader = nil
	l.manager.term.Store(0)
	l.Logger.Info("No longer leading", "term", l.term)
}

// turn commits, as one entry, what has been proposed and a pass of the scheduler.
// Only one entry is on its way at a time, so each pass sees all earlier grants,
// and whatever arrives meanwhile shares the next one's sync. It returns how long to let that gather.
func (l *leader) turn() (time.Duration, error) {
	l.mu.Lock()
	start, grants, masters := time.Now(), l.schedule(), len(l.masters)
	batch := l.proposals[:min(len(l.proposals), maxCommands)]
	if l.proposals = l.proposals[len(batch):]; len(l.proposals) > 0 {
		l.work.Ring()
	}
	l.mu.Unlock()

	commands := make([]*state.Command, 0, len(batch)+len(grants))
	for _, p := range batch {
		commands = append(commands, p.command)
	}
	if commands = append(commands, grants...); len(commands) == 0 {
		return 0, nil
	}
	changes, err := l.commit(commands)
	if err != nil {
		return 0, err
	}
	for i, p := range batch {
		if p.result != nil {
			p.result <- changes.Results[i]
		}
	}
	interval := l.pace.interval(start, len(commands), masters)
	if max(len(batch), len(grants)) >= maxCommands { // more is waiting
		return 0, nil
	}
	return interval - time.Since(start), nil
}

func (l *leader) commit(commands []*state.Command) (*state.Changes, error) {
	data, err := (&state.Entry{
		Version: state.Version, Time: time.Now().UnixMilli(), History: int32(conf.History.Get(l.Settings)), Commands: commands,
	}).Encode()
	if err != nil {
		return nil, err
	}
	start, future := time.Now(), l.replica.Apply(data, 0)
	if err := replica.Wait(l.ctx, future); err != nil {
		return nil, err
	}
	l.metrics.commits.Observe(time.Since(start).Seconds())
	// An election that was lost and won again in between may have let another leader in.
	changes, applied := future.Response().(*state.Changes)
	if !applied || l.replica.CurrentTerm() != l.term {
		return nil, errors.New("the term has ended")
	}
	return changes, nil
}

// queue proposes a command whose result no one needs. The caller holds the lock.
func (l *leader) queue(command *state.Command) {
	l.proposals = append(l.proposals, proposal{command: command})
	l.work.Ring()
}

// propose commits a command, and returns the application that it concerned, if
// any. If the term ends first the command may yet be committed, so callers repeat
// it, and each must be harmless to repeat.
func (l *leader) propose(ctx context.Context, command *state.Command) (string, error) {
	result := make(chan state.Result, 1)
	l.mu.Lock()
	l.proposals = append(l.proposals, proposal{command, result})
	l.mu.Unlock()
	l.work.Ring()
	select {
	case r := <-result:
		return r.Application, coded(r.Err)
	case <-ctx.Done():
		return "", rpc.Ended(ctx)
	}
}

// coded gives the state's refusals their codes in the protocol.
func coded(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, state.ErrOver):
		return connect.NewError(wire.CodeOver, err)
	case errors.Is(err, state.ErrNotFound):
		return connect.NewError(connect.CodeNotFound, err)
	case errors.Is(err, state.ErrStale):
		return connect.NewError(connect.CodeUnauthenticated, err)
	}
	return connect.NewError(connect.CodeFailedPrecondition, err)
}

// observe passes on what an entry changed. The caller holds the lock.
func (l *leader) observe(changes *state.Changes) {
	l.scheduler.Observe(changes)
	l.work.Ring()
	for _, c := range changes.Containers {
		l.tellNode(c)
		l.tellMaster(c)
	}
	for _, t := range changes.Tenancies {
		if session := l.nodes[t.Node]; session != nil {
			session.note(nil, t.App)
			session.changed.Ring()
		}
	}
	if changes.Policy { // who may read what has changed
		for id := range l.watchers {
			l.ringWatchers(id)
		}
	}
	for id := range changes.Apps {
		l.observeApp(id)
	}
	for id := range changes.Nodes {
		l.observeNode(id)
	}
	for _, app := range changes.Concluded {
		l.metrics.concluded(app)
		delete(l.briefings, app.Id)
		for cancel := range l.calls[app.Id] { // a driver's
			(*cancel)(errRevoked)
		}
	}
	for _, id := range changes.Revoked {
		for cancel := range l.calls[id] {
			(*cancel)(errRevoked)
		}
	}
}

func (l *leader) observeApp(id string) {
	l.silence.observeApp(id, l.state.Apps[id])
	if session := l.masters[id]; session != nil {
		session.changed.Ring()
	}
	l.ringWatchers(id)
}

func (l *leader) ringWatchers(id string) {
	for bell := range l.watchers[id] {
		bell.Ring()
	}
}

func (l *leader) observeNode(id string) {
	node := l.state.Nodes[id]
	l.silence.nodes.expect(id, node != nil && node.Active())
	if session := l.nodes[id]; session != nil {
		session.news = news{}
		session.changed.Ring()
	}
}

// reconsider says that a node's trouble may have changed. The caller holds the lock.
func (l *leader) reconsider(id string) {
	l.scheduler.Touch(id)
	l.work.Ring()
}
