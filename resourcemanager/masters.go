package resourcemanager

import (
	"context"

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
	d := scheduler.App{ID: app.Id, Order: app.Number, Shape: shapeOf(app.Spec, app.Admin), HasMaster: app.Master != nil}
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
	committed, err := l.openMaster(session)
	if err != nil {
		return err
	}
	defer l.closeMaster(session)
	var report *wire.Report
	if committed.Digest != "" {
		if report, err = l.content.readReport(ctx, committed); err != nil {
			return err
		}
	}
	var last *wire.Allocation
	return rpc.Host(ctx, stream, session.changed, func() (*wire.Allocation, error) {
		allocation, err := l.allocation(session)
		if err != nil || proto.Equal(allocation, last) {
			return nil, err
		}
		last = allocation
		if report != nil {
			allocation, report = &wire.Allocation{Grants: last.Grants, Limit: last.Limit, Committed: report}, nil
		}
		return allocation, nil
	}, func(said *wire.MasterReport) error { return l.hearMaster(session, said) })
}

// openMaster returns the report that was committed, if one was.
func (l *leader) openMaster(session *masterSession) (committed state.Item, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	app, err := l.state.Mastered(session.MasterRef)
	if err != nil {
		return committed, coded(err)
	}
	if old := l.masters[app.Id]; old != nil {
		old.end(nil)
	}
	l.masters[app.Id] = session
	if app.State != wire.ApplicationState_APPLICATION_STATE_RUNNING {
		l.queue(&state.Command{Kind: &state.Command_Register{Register: session.MasterRef}})
	}
	l.observeApp(app.Id)
	return state.Item{User: app.User, Digest: app.Report}, nil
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
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.masters[session.Application] != session {
		return rpc.Errorf(connect.CodeUnavailable, "the master has a later session")
	}
	l.silence.masters.hear(session.Application)
	if !proto.Equal(said, session.said) {
		session.said = said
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
	a := &wire.Allocation{Limit: int32(l.limits[app.Id])}
	for _, ask := range session.said.GetAsks() {
		if c := app.ByAsk[ask.Id]; c != nil {
			grant := &wire.Grant{Ask: ask.Id, Container: c.Id, Exit: c.Exit}
			if node := l.state.Nodes[c.Node]; node != nil {
				grant.NodeAddress = node.Address
			}
			a.Grants = append(a.Grants, grant)
		}
	}
	return a, nil
}

func (masterService) BeginCommit(ctx context.Context, report *wire.Report) (*wire.Empty, error) {
	c := callerOf(ctx)
	digest, err := c.keepReport(ctx, report)
	if err == nil {
		_, err = c.propose(ctx, &state.Command{Kind: &state.Command_BeginCommit{BeginCommit: &state.BeginCommit{Master: c.master, Report: digest}}})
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
	if outcome.Report != nil {
		if finish.Report, err = c.keepReport(ctx, outcome.Report); err != nil {
			return nil, err
		}
	}
	if _, err = c.propose(ctx, &state.Command{Kind: &state.Command_Finish{Finish: finish}}); err == nil {
		c.Logger.Info("Application "+outcome.FinalStatus.Name(), "application", c.master.Application)
		c.tally(c.master.Application)
	}
	return &wire.Empty{}, err
}

// keepReport stores the calling master's report on a majority, and returns its digest.
func (c caller) keepReport(ctx context.Context, report *wire.Report) (string, error) {
	c.mu.Lock()
	app, err := c.state.Mastered(c.master)
	c.mu.Unlock()
	if err != nil {
		return "", coded(err)
	}
	data, err := proto.Marshal(report)
	if err != nil {
		return "", err
	}
	item, err := c.content.write(app.User, data)
	if err != nil {
		return "", err
	}
	return item.Digest, c.content.spread(ctx, []state.Item{item})
}
