package resourcemanager

import (
	"cmp"
	"context"
	"slices"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/scheduler"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

type masterService struct{}

type masterSession struct {
	*state.MasterRef
	changed rpc.Bell
	end     context.CancelCauseFunc
	ledger  *ledger
	// said is the master's last message, and pending those of its asks that have no container.
	said    *wire.MasterReport
	pending []*wire.Ask
}

// masterOf returns the session of an application's present master, once that
// has spoken. The caller holds the lock.
func (l *leader) masterOf(app *state.App) *masterSession {
	if s := l.masters[app.Id]; s != nil && s.said != nil && s.Attempt == app.Attempt() && app.Attending() {
		return s
	}
	return nil
}

// demand compares what a master wants with what it has, and releases what it no
// longer wants. The caller holds the lock.
func (l *leader) demand(app *state.App) scheduler.App {
	d := scheduler.App{ID: app.Id, Order: app.Number, Shape: shapeOf(app), HasMaster: app.Master != nil}
	session := l.masterOf(app)
	wanted := map[int64]bool{}
	if session != nil {
		session.pending = nil
		for _, ask := range session.said.Asks {
			if app.ByAsk[ask.Id] == nil && !wanted[ask.Id] {
				session.pending = append(session.pending, ask)
			}
			wanted[ask.Id] = true
		}
		d.Pending, d.Avoid = len(session.pending), session.said.Avoid
		// Until the state has the size that the master wants, it is granted nothing.
		if most := l.scheduler.MostMemory(d.Shape); most > 0 {
			if size := max(min(session.said.WorkerMemoryMb, most), app.Spec.Worker.GetSize().GetMemoryMb()); size != d.Worker.MemoryMB {
				l.queue(&state.Command{Kind: &state.Command_Resize{Resize: &state.Resize{Application: app.Id, WorkerMemoryMb: size}}})
				d.Pending = 0
			}
		}
	}
	for id, c := range app.ByAsk {
		if session != nil && !wanted[id] {
			l.queue(&state.Command{Kind: &state.Command_Release{Release: c.Id}})
		} else if c.Exit == nil {
			d.Held++
		}
	}
	return d
}

func (masterService) Attend(ctx context.Context, stream *connect.BidiStream[wire.MasterReport, wire.Allocation]) error {
	c := callerOf(ctx)
	l, session := c.leader, &masterSession{MasterRef: c.master, changed: rpc.NewBell()}
	ctx, session.end = context.WithCancelCause(ctx)
	defer session.end(nil)
	if err := l.openMaster(session); err != nil {
		return err
	}
	defer l.closeMaster(session)
	var last *wire.Allocation
	return rpc.Host(ctx, stream, session.changed, func() (*wire.Allocation, error) {
		allocation, err := l.allocation(session)
		if err != nil || proto.Equal(allocation, last) {
			return nil, err
		}
		last = allocation
		return allocation, nil
	}, func(said *wire.MasterReport) error { return l.hearMaster(session, said) })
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
		l.observeApp(session.Application)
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
	if !proto.Equal(said, session.said) {
		if session.said = said; said.Report != nil {
			session.ledger.report = said.Report
		}
		l.observeApp(session.Application)
	}
	return nil
}

func (l *leader) allocation(session *masterSession) (*wire.Allocation, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	app, err := l.state.Mastered(session.MasterRef)
	if err != nil {
		return nil, coded(err)
	}
	a := &wire.Allocation{Limit: int32(l.limits[app.Id]), MaxMemoryMb: l.scheduler.MostMemory(shapeOf(app)), Departures: app.Departures}
	a.Draining = l.state.Nodes[app.Master.Node].State == wire.NodeState_NODE_STATE_DECOMMISSIONING
	for _, ask := range session.said.GetAsks() {
		if c := app.ByAsk[ask.Id]; c != nil {
			grant := &wire.Grant{Ask: ask.Id, Container: c.Id, Exit: c.Exit, MemoryMb: c.Size.MemoryMb}
			if node := l.state.Nodes[c.Node]; node != nil {
				grant.NodeAddress, grant.Retire = node.Address, node.State != wire.NodeState_NODE_STATE_RUNNING
			}
			a.Grants = append(a.Grants, grant)
		}
	}
	for p := range l.probes[app.Id] {
		a.Probes = append(a.Probes, p.Probe)
	}
	slices.SortFunc(a.Probes, func(p, q *wire.Probe) int { return cmp.Compare(p.Id, q.Id) })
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
