package resourcemanager

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// clientService is what users call.
type clientService struct{}

func (clientService) Prepare(ctx context.Context, request *wire.PrepareRequest) (_ *wire.PrepareResponse, err error) {
	c := callerOf(ctx)
	if err := c.maySubmit(); err != nil {
		return nil, err
	}
	c.mu.Lock()
	c.brief()
	slots := c.scheduler.Slots(c.isAdmin(), state.SizeOf(request.Worker))
	c.mu.Unlock()
	response := &wire.PrepareResponse{Platforms: slices.Sorted(maps.Keys(slots))}
	slices.SortStableFunc(response.Platforms, func(a, b string) int { return cmp.Compare(slots[b], slots[a]) })
	if len(slots) > 0 {
		response.Slots = slots[response.Platforms[0]]
	}
	response.Application, err = c.propose(ctx, &state.Command{Kind: &state.Command_Reserve{Reserve: &wire.Empty{}}})
	return response, err
}

func (clientService) Submit(ctx context.Context, request *wire.SubmitRequest) (*wire.ApplicationStatus, error) {
	c := callerOf(ctx)
	if err := c.maySubmit(); err != nil {
		return nil, err
	}
	if err := checkSubmission(request); err != nil {
		return nil, connect.NewError(connect.CodeInvalidArgument, err)
	}
	c.mu.Lock()
	c.brief()
	repeated, refusal := c.state.Apps[request.Application] != nil, c.scheduler.Refusal(shapeOf(request.Spec, c.isAdmin()))
	c.mu.Unlock()
	record := &wire.Application{Id: request.Application, User: c.token.User, Admin: c.isAdmin(), Spec: request.Spec}
	if !repeated {
		if refusal != nil {
			return nil, rpc.Errorf(connect.CodeResourceExhausted, "the cluster could never run this: %v", refusal)
		}
		if err := c.keepFiles(ctx, record, request.Secrets); err != nil {
			return nil, err
		}
	}
	id, err := c.propose(ctx, &state.Command{Kind: &state.Command_Submit{Submit: record}})
	if err != nil {
		return nil, err
	}
	c.Logger.Info("Application submitted", "application", id, "user", c.token.User, "name", request.Spec.Name)
	return c.status(ctx, id)
}

// keepFiles seals an application's secrets, and puts them and its files on a majority.
func (c caller) keepFiles(ctx context.Context, record *wire.Application, secrets *wire.Secrets) error {
	if len(secrets.GetValues()) > 0 {
		plain, err := proto.Marshal(secrets)
		if err != nil {
			return err
		}
		item, err := c.content.write(record.User, c.keys.Seal(record.Id, plain))
		if record.Secrets = item.Digest; err != nil {
			return err
		}
	}
	return c.content.spread(ctx, (&state.App{Application: record}).Items())
}

// slowStart is how long a master may take to start before that is worth saying.
const slowStart = 2 * time.Second

// describe returns an application's status, without a finished one's report. The caller holds the lock.
func (c caller) describe(app *state.App) *wire.ApplicationStatus {
	a := app.Application
	s := &wire.ApplicationStatus{
		Application: &wire.Application{
			Id: a.Id, User: a.User, State: a.State, FinalStatus: a.FinalStatus, ExitCode: a.ExitCode,
			Submitted: a.Submitted, Finished: a.Finished, Committing: a.Committing,
			Spec: &wire.ApplicationSpec{Name: a.Spec.Name, Type: a.Spec.Type, Queue: a.Spec.Queue, Output: a.Spec.Output},
		},
		Containers: int32(len(app.Live)), Allocated: app.Allocated.Wire(), Waiting: c.scheduler.Explain(a.Id), Report: &wire.Report{},
	}
	if session := c.masterOf(app); session != nil && session.said.Report != nil {
		s.Report = session.said.Report
	} else if a.FinalStatus == wire.FinalStatus_FINAL_STATUS_SUCCEEDED {
		s.Report.Progress = 1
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
		report.Job = &wire.JobReport{Maps: job.Maps, Reduces: job.Reduces, BytesRead: job.BytesRead}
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
	c.brief()
	s, report := c.describe(app), state.Item{User: app.User, Digest: app.Report}
	c.mu.Unlock()
	if s.Application.Over() && report.Digest != "" {
		if s.Report, err = c.content.readReport(ctx, report); err != nil {
			return nil, err
		}
		if s.Report.Job != nil {
			s.Report.Job.Manifest = nil // which only a master needs
		}
	}
	if !c.owns(app) {
		withhold(s)
	}
	return s, nil
}

func (clientService) GetApplication(ctx context.Context, ref *wire.ApplicationRef) (*wire.ApplicationStatus, error) {
	c, id := callerOf(ctx), ref.Id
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
	return sendAll(stream, callerOf(ctx).listApplications(func(*state.App) bool { return false }))
}

// listApplications returns those that the caller sees, the oldest first. Only those
// that inFull picks have what may quote their data.
func (c caller) listApplications(inFull func(*state.App) bool) (list []*wire.ApplicationStatus) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.brief()
	for _, app := range slices.SortedFunc(maps.Values(c.state.Apps), func(a, b *state.App) int { return cmp.Compare(a.Number, b.Number) }) {
		if !c.sees(app) {
			continue
		}
		if list = append(list, c.describe(app)); !inFull(app) {
			withhold(list[len(list)-1])
		}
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

func (clientService) Kill(ctx context.Context, request *wire.KillRequest) (*wire.ApplicationStatus, error) {
	c := callerOf(ctx)
	c.mu.Lock()
	_, err := c.find(request.Application, "kill", c.owns)
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	reason := "killed by " + c.token.User
	if request.Reason != "" {
		reason += ": " + wire.Text(request.Reason, 1024)
	}
	if _, err := c.propose(ctx, &state.Command{Kind: &state.Command_Kill{Kill: &state.Kill{Application: request.Application, Reason: reason}}}); err != nil {
		return nil, err
	}
	c.Logger.Info("Application killed", "application", request.Application, "by", c.token.User)
	return c.status(ctx, request.Application)
}

func (clientService) ListNodes(ctx context.Context, _ *wire.Empty, stream *connect.ServerStream[wire.NodeStatus]) error {
	return sendAll(stream, callerOf(ctx).listNodes())
}

func (c caller) listNodes() (list []*wire.NodeStatus) {
	c.mu.Lock()
	for _, node := range c.state.Nodes {
		list = append(list, &wire.NodeStatus{
			Node: node.Node, Used: node.Used.Wire(), Containers: int32(len(node.Live)), Usable: node.Active() && c.trouble(node) == "",
		})
	}
	c.mu.Unlock()
	slices.SortFunc(list, func(a, b *wire.NodeStatus) int { return cmp.Compare(a.Node.Address, b.Node.Address) })
	return list
}
