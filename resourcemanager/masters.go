package resourcemanager

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

type masterService struct{}

type masterSession struct {
	*state.MasterRef
	changed rpc.Outbox
	end     context.CancelCauseFunc
	ledger  *ledger
	// The last messages each way, and the containers that have changed since.
	said   *wire.MasterReport
	told   *wire.Allocation
	untold []*wire.Container
}

// masterOf returns the session of an application's present master, once that
// has spoken. The caller holds the lock.
func (l *leader) masterOf(app *state.App) *masterSession {
	if s := l.masters[app.Id]; s != nil && s.said != nil && s.Attempt == app.Attempt() && app.Attending() {
		return s
	}
	return nil
}

// tellMaster passes on the change of a worker's container. The caller holds the lock.
func (l *leader) tellMaster(c *wire.Container) {
	session := l.masters[c.Application]
	if session == nil || session.told == nil || c.Ask == nil || c.Stop {
		return
	}
	if session.untold = append(session.untold, c); len(session.untold) > 4*wire.MaxAsks { // it does not listen
		session.told, session.untold = nil, nil
	}
	session.changed.Ring()
}

func (masterService) Attend(ctx context.Context, stream *connect.BidiStream[wire.MasterReport, wire.Allocation]) error {
	c := callerOf(ctx)
	l, session := c.leader, &masterSession{MasterRef: c.master, end: c.end}
	if err := l.openMaster(session); err != nil {
		return err
	}
	defer l.closeMaster(session)
	return rpc.Host(ctx, session.end, stream, &session.changed, func() (*wire.Allocation, error) { return l.allocation(session) },
		func(said *wire.MasterReport) error { return l.hearMaster(session, said) })
}

func (l *leader) openMaster(session *masterSession) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	app, err := l.state.Mastered(session.MasterRef)
	if err != nil {
		return coded(err)
	}
	if old := l.masters[app.Id]; old != nil {
		old.end(nil)
	}
	l.masters[app.Id] = session
	if app.State != wire.ApplicationState_APPLICATION_STATE_RUNNING {
		l.queue(&state.Command{Kind: &state.Command_Register{Register: session.MasterRef}})
	}
	l.observeApp(app.Id)
	session.ledger = l.ledgerOf(app)
	return nil
}

func (l *leader) closeMaster(session *masterSession) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.masters[session.Application] == session {
		delete(l.masters, session.Application)
		l.scheduler.Hear(session.MasterRef, nil)
		l.work.Ring()
	}
}

func (l *leader) hearMaster(session *masterSession, said *wire.MasterReport) error {
	if err := checkMasterReport(said); err != nil {
		return connect.NewError(connect.CodeInvalidArgument, err)
	}
	session.ledger.Add(said.Attempts...)
	said.Attempts = nil
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.masters[session.Application] != session {
		return rpc.Errorf(connect.CodeUnavailable, "the master has a later session")
	}
	l.silence.masters.hear(session.Application)
	if last := session.said; !said.Partial || len(said.Asks)+len(said.Dropped) > 0 ||
		said.Backlog != last.GetBacklog() || said.WorkerMemoryMb != last.GetWorkerMemoryMb() || !slices.Equal(said.Avoid, last.GetAvoid()) {
		l.scheduler.Hear(session.MasterRef, said)
		l.work.Ring()
	}
	if session.said = said; said.Report != nil {
		session.ledger.report = said.Report
	}
	l.ringWatchers(session.Application)
	return nil
}

// allocation returns what a master should be told, or nil if that is nothing new.
func (l *leader) allocation(session *masterSession) (*wire.Allocation, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	app, err := l.state.Mastered(session.MasterRef)
	if err != nil {
		return nil, coded(err)
	}
	l.scheduler.Refresh()
	a, last := &wire.Allocation{Limit: int32(l.scheduler.Limit(app.Id)), MaxMemoryMb: l.scheduler.MostMemory(app.Id), Departures: app.Departures}, session.told
	if a.Draining = l.state.Nodes[app.Master.Node].State == wire.NodeState_NODE_STATE_DECOMMISSIONING; last == nil {
		session.untold = slices.SortedFunc(maps.Values(app.ByAsk), func(a, b *wire.Container) int { return cmp.Compare(a.Ask.Id, b.Ask.Id) })
	}
	for _, c := range session.untold {
		if !c.Stop {
			grant := &wire.Grant{Ask: c.Ask.Id, Container: c.Id, Exit: c.Exit, MemoryMb: c.Size.MemoryMb, Retire: c.Preempted || l.scheduler.Recalled(c.Id)}
			if node := l.state.Nodes[c.Node]; node != nil {
				grant.NodeAddress, grant.Retire = node.Address, grant.Retire || node.State != wire.NodeState_NODE_STATE_RUNNING
			}
			a.Grants = append(a.Grants, grant)
		}
	}
	for p := range l.probes[app.Id] {
		a.Probes = append(a.Probes, p.Probe)
	}
	slices.SortFunc(a.Probes, func(p, q *wire.Probe) int { return cmp.Compare(p.Id, q.Id) })
	if session.told, session.untold = a, nil; last != nil && len(a.Grants) == 0 && a.Limit == last.Limit && a.MaxMemoryMb == last.MaxMemoryMb &&
		a.Draining == last.Draining && len(a.Departures) == len(last.Departures) && slices.Equal(a.Probes, last.Probes) {
		return nil, nil
	}
	return a, nil
}

// mastered returns the calling master's application, and its ledger.
func (c caller) mastered() (*state.App, *ledger, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	app, err := c.state.Mastered(c.master)
	if err != nil {
		return nil, nil, coded(err)
	}
	return app, c.ledgerOf(app), nil
}

func (masterService) Recover(ctx context.Context, _ *wire.Empty) (*wire.Recovery, error) {
	c := callerOf(ctx)
	app, ledger, err := c.mastered()
	if err == nil {
		err = c.load(ctx, ledger)
	}
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	recovery := &wire.Recovery{Account: &wire.Account{Report: ledger.report}, Committing: app.Committing, Departures: app.Departures}
	stored := state.Item{User: app.User, Digest: app.Report}
	c.mu.Unlock()
	if recovery.Committing {
		recovery.Account, err = c.content.readAccount(ctx, stored)
	} else {
		recovery.Account.Attempts = ledger.All()
	}
	return recovery, err
}

// keepAccount stores the calling master's account on a majority, and returns its digest.
func (c caller) keepAccount(ctx context.Context, account *wire.Account) (string, error) {
	app, ledger, err := c.mastered()
	if err != nil {
		return "", err
	}
	ledger.Add(account.Attempts...)
	return c.content.writeAccount(ctx, app.User, account)
}

func (masterService) BeginCommit(ctx context.Context, account *wire.Account) (*wire.Empty, error) {
	c := callerOf(ctx)
	digest, err := c.keepAccount(ctx, account)
	if err == nil {
		_, err = c.propose(ctx, &state.Command{Kind: &state.Command_BeginCommit{BeginCommit: &state.BeginCommit{Master: c.master, Report: digest}}})
	}
	return &wire.Empty{}, err
}

func (masterService) Yield(ctx context.Context, account *wire.Account) (*wire.Empty, error) {
	c := callerOf(ctx)
	_, ledger, err := c.mastered()
	if err != nil {
		return nil, err
	}
	ledger.Add(account.Attempts...)
	c.mu.Lock()
	ledger.report = account.Report
	c.mu.Unlock()
	if err = c.checkpoint(ctx, ledger); err == nil {
		_, err = c.propose(ctx, &state.Command{Kind: &state.Command_Yield{Yield: c.master}})
	}
	return &wire.Empty{}, err
}

func (masterService) Finish(ctx context.Context, outcome *wire.Outcome) (_ *wire.Empty, err error) {
	c := callerOf(ctx)
	if outcome.FinalStatus < wire.FinalStatus_FINAL_STATUS_SUCCEEDED || outcome.FinalStatus > wire.FinalStatus_FINAL_STATUS_KILLED {
		return nil, rpc.Errorf(connect.CodeInvalidArgument, "an outcome needs a final status")
	}
	finish := &state.Finish{
		Master: c.master, FinalStatus: outcome.FinalStatus, ExitCode: outcome.ExitCode, Diagnostics: wire.Text(outcome.Diagnostics, wire.MaxDiagnostics),
	}
	if outcome.Account != nil {
		if finish.Report, err = c.keepAccount(ctx, outcome.Account); err != nil {
			return nil, err
		}
	}
	if _, err = c.propose(ctx, &state.Command{Kind: &state.Command_Finish{Finish: finish}}); err == nil {
		c.Logger.Info("Application "+outcome.FinalStatus.Name(), "application", c.master.Application)
		c.tally(c.master.Application)
	}
	return &wire.Empty{}, err
}
