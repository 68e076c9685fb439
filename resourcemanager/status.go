package resourcemanager

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/replica"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// slowStart is how long a master may take to start before that is worth saying.
const slowStart = 2 * time.Second

// describe returns an application's status, without a finished one's report. The caller holds the lock.
func (c caller) describe(app *state.App) *wire.ApplicationStatus {
	a := app.Application
	s := &wire.ApplicationStatus{
		Application: &wire.Application{
			Id: a.Id, User: a.User, State: a.State, FinalStatus: a.FinalStatus, ExitCode: a.ExitCode,
			Submitted: a.Submitted, Finished: a.Finished, Committing: a.Committing, Departures: a.Departures, Parent: a.Parent, Children: a.Children,
			Queue: a.Queue, Priority: a.Priority, Expires: a.Expires, PreemptedWorkers: a.PreemptedWorkers, PreemptedMasters: a.PreemptedMasters,
			Spec: &wire.ApplicationSpec{Name: a.Spec.Name, Type: a.Spec.Type, Queue: c.state.Queues.ShortName(a.Queue), Output: a.Spec.Output, Tags: a.Spec.Tags},
		},
		Containers: int32(app.Live), Allocated: app.Allocated.Wire(), Report: &wire.Report{},
	}
	s.Waiting, s.Limited = c.scheduler.Explain(a.Id)
	switch session, ledger := c.masterOf(app), c.ledgers[a.Id]; {
	case session != nil && session.said.Report != nil:
		s.Report = &wire.Report{Progress: session.said.Report.Progress, Job: session.said.Report.Job, Notices: session.said.Report.Notices}
	case a.FinalStatus == wire.FinalStatus_FINAL_STATUS_SUCCEEDED:
		s.Report.Progress = 1
	case ledger != nil && ledger.report != nil: // it is between masters, or has just been killed
		s.Report.Progress, s.Report.Job = ledger.report.Progress, ledger.report.Job
	case len(a.Children) > 0 && c.state.Apps[a.Children[len(a.Children)-1]] != nil:
		child := c.describe(c.state.Apps[a.Children[len(a.Children)-1]])
		s.Report.Progress, s.Waiting = child.Report.Progress, cmp.Or(s.Waiting, child.Waiting)
	}
	if app.Attending() && a.State == wire.ApplicationState_APPLICATION_STATE_ACCEPTED {
		if last := a.Attempts[len(a.Attempts)-1]; time.Since(time.UnixMilli(last.Started)) > slowStart {
			s.Waiting = "its master has not called yet from " + last.NodeAddress + ", which may still be fetching its files"
		}
	}
	for _, attempt := range a.Attempts {
		s.Application.Attempts = append(s.Application.Attempts, proto.CloneOf(attempt))
	}
	s.Application.Diagnostics = a.Diagnostics
	return s
}

// withhold takes out of a status what may quote the job's data.
func withhold(s *wire.ApplicationStatus) {
	s.Application.Diagnostics, s.Application.Spec.Output = "", nil
	for _, attempt := range s.Application.Attempts {
		attempt.Diagnostics = ""
	}
	report := &wire.Report{Progress: s.Report.Progress}
	if job := s.Report.Job; job != nil {
		report.Job = &wire.JobReport{Maps: job.Maps, Reduces: job.Reduces, BytesRead: job.BytesRead, Times: job.Times}
	}
	s.Report = report
}

func (c caller) status(ctx context.Context, id string) (*wire.ApplicationStatus, error) {
	c.mu.Lock()
	app, err := c.find(id, "read", c.sees)
	if err != nil {
		c.mu.Unlock()
		return nil, err
	}
	c.scheduler.Refresh()
	s, reads, report := c.describe(app), c.reads(app), state.Item{User: app.User, Digest: app.Report}
	stored := app.Over() && app.Report != "" && (app.Settled() || s.Report.Job == nil)
	c.mu.Unlock()
	if stored {
		if s.Report, err = c.content.readReport(ctx, report); err != nil {
			return nil, err
		}
	}
	if !reads {
		withhold(s)
	}
	return s, nil
}

// GetApplication makes sure of an answer that could still change, since a leader
// that has been paused or cut off does not know at once that another has the lead.
func (clientService) GetApplication(ctx context.Context, ref *wire.ApplicationRef) (*wire.ApplicationStatus, error) {
	c := callerOf(ctx)
	status, err := c.lookUp(ctx, ref)
	if !status.GetApplication().Over() && replica.Wait(ctx, c.replica.VerifyLeader()) != nil {
		return nil, rpc.NotLeader("")
	}
	return status, err
}

// GetApplication does not, so that polling costs the other members nothing.
func (restView) GetApplication(ctx context.Context, ref *wire.ApplicationRef) (*wire.ApplicationStatus, error) {
	return callerOf(ctx).lookUp(ctx, ref)
}

func (c caller) lookUp(ctx context.Context, ref *wire.ApplicationRef) (*wire.ApplicationStatus, error) {
	id := ref.Id
	if ref.Key != "" {
		c.mu.Lock()
		app := c.state.ByKey(c.token.User, ref.Key)
		c.mu.Unlock()
		if app == nil {
			return nil, rpc.Errorf(connect.CodeNotFound, "no application of yours with that key runs or has succeeded")
		}
		id = app.Id
	}
	return c.status(ctx, id)
}

// watch returns a bell that rings when an application changes, and how to stop that.
func (l *leader) watch(id string) (rpc.Bell, func()) {
	bell := rpc.NewBell()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watchers.add(id, bell)
	return bell, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.watchers.remove(id, bell)
	}
}

func (clientService) Watch(ctx context.Context, ref *wire.ApplicationRef, stream *connect.ServerStream[wire.ApplicationStatus]) error {
	return callerOf(ctx).follow(ctx, ref.Id, stream.Send)
}

// follow sends an application's status whenever it changes, until it ends.
func (c caller) follow(ctx context.Context, id string, send func(*wire.ApplicationStatus) error) error {
	changed, stop := c.watch(id)
	defer stop()
	// Why it waits depends on every node and job, so that is looked at by the
	// clock. So are changes that come faster than a person could follow.
	const every = 250 * time.Millisecond
	var looked time.Time
	for tick, last := time.Tick(every), new(wire.ApplicationStatus); !last.Application.Over(); {
		select {
		case <-ctx.Done():
			return rpc.Ended(ctx)
		case <-changed:
			if time.Since(looked) < every && !c.isOver(id) {
				continue
			}
		case <-tick:
		}
		looked = time.Now()
		status, err := c.status(ctx, id)
		if err == nil && !proto.Equal(status, last) {
			last, err = status, send(status)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *leader) isOver(id string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state.Apps[id] == nil || l.state.Apps[id].Over()
}

func (clientService) ListApplications(ctx context.Context, _ *wire.Empty, stream *connect.ServerStream[wire.ApplicationStatus]) error {
	list := callerOf(ctx).listApplications(func(*wire.Application) bool { return true }, math.MaxInt)
	for _, s := range list {
		withhold(s)
	}
	return sendAll(stream, list)
}

// listApplications returns the latest of those that the caller sees and that
// match, up to a limit, the oldest first. Matches is called under the lock.
func (c caller) listApplications(matches func(*wire.Application) bool, limit int) (list []*wire.ApplicationStatus) {
	var apps []*state.App
	c.mu.Lock()
	for _, app := range slices.Backward(c.state.Ordered()) {
		if len(apps) == limit {
			break
		} else if c.sees(app) && matches(app.Application) {
			apps = append(apps, app)
		}
	}
	c.mu.Unlock()
	slices.Reverse(apps)
	for some := range slices.Chunk(apps, 256) { // so that scheduling goes on meanwhile
		c.mu.Lock()
		c.scheduler.Refresh()
		for _, app := range some {
			if list = append(list, c.describe(app)); !c.reads(app) {
				withhold(list[len(list)-1])
			}
		}
		c.mu.Unlock()
	}
	return list
}

func sendAll[M any](stream *connect.ServerStream[M], messages []*M) error {
	for _, message := range messages {
		if err := stream.Send(message); err != nil {
			return err
		}
	}
	return nil
}
