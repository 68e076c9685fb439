package resourcemanager

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/capacity"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// ownPolicy reads this member's own description of the queues. It returns nil if there is none.
func (m *manager) ownPolicy() (*state.Policy, []string, error) {
	properties, err := m.Settings.Queues()
	if err != nil || len(properties) == 0 {
		return nil, nil, err
	}
	return capacity.Parse(properties)
}

// readFirstPolicy reads what a cluster that has no policy yet will get if this member leads.
// A bad file stops a new member, and not one that its cluster may need for a majority.
func (m *manager) readFirstPolicy() error {
	policy, warnings, err := m.ownPolicy()
	if err != nil && m.Lineage() == nil {
		return fmt.Errorf("the queues' settings are wrong: %w", err)
	} else if err != nil {
		m.Logger.Error("The queues' settings are wrong, and are not used: " + err.Error())
	}
	for _, warning := range warnings {
		m.Logger.Warn(warning)
	}
	m.firstPolicy = policy
	return nil
}

// adoptPolicy gives the cluster its first policy, before any call is served. Only an admin's word replaces one.
func (l *leader) adoptPolicy() error {
	l.mu.Lock()
	present := l.state.Policy
	l.mu.Unlock()
	if l.firstPolicy == nil || present != nil {
		if l.firstPolicy != nil && !proto.Equal(l.firstPolicy, present) {
			l.Logger.Warn(`The cluster's queues are not those that this member read as it started; "bobbin rmadmin -refreshQueues" replaces them`)
		}
		return nil
	}
	changes, err := l.commit([]*state.Command{{Kind: &state.Command_SetPolicy{SetPolicy: l.firstPolicy}}})
	if err == nil && changes.Results[0].Err != nil {
		l.Logger.Error("The queues' settings are not used: " + changes.Results[0].Err.Error())
	}
	return err
}

func (adminService) RefreshQueues(ctx context.Context, request *wire.RefreshQueuesRequest) (*wire.RefreshQueuesResponse, error) {
	c, read := callerOf(ctx), func() (*state.Policy, []string, error) { return capacity.Parse(request.Settings.Properties) }
	if request.Settings == nil {
		read = c.ownPolicy
	}
	policy, warnings, err := read()
	if err != nil {
		return nil, rpc.Errorf(connect.CodeInvalidArgument, "the queues have not been changed: %v", err)
	} else if policy == nil {
		return nil, refused("the leader, %s, has no capacity-scheduler.xml in its config folder; name a file", c.Address)
	}
	if _, err := c.propose(ctx, &state.Command{Kind: &state.Command_SetPolicy{SetPolicy: policy}}); err != nil {
		return nil, err
	}
	c.Logger.Info("The queues have been refreshed", "by", c.token.User)
	return &wire.RefreshQueuesResponse{Warnings: warnings}, nil
}

func (clientService) ListQueues(ctx context.Context, _ *wire.Empty) (*wire.QueueStatus, error) {
	c := callerOf(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	root := c.queues()
	var tailor func(*wire.QueueStatus)
	tailor = func(status *wire.QueueStatus) {
		queue := c.state.Queues.Nearest(status.Path)
		status.MaySubmit, status.MayAdminister = c.maySubmitTo(queue) == nil, c.administers(queue)
		if c.token.Role == creds.User && !c.views(queue) {
			status.Users = slices.DeleteFunc(status.Users, func(u *wire.UserUsage) bool { return u.User != c.token.User })
		}
		for _, child := range status.Children {
			tailor(child)
		}
	}
	tailor(root)
	return root, nil
}

// queues returns the whole tree, with every user. The caller holds the lock.
func (l *leader) queues() *wire.QueueStatus {
	l.scheduler.Refresh()
	return l.scheduler.Queues()
}

// place gives a submission its queue and priority. The caller holds the lock.
func (c caller) place(record *wire.Application) error {
	var fallback string
	if c.driver != nil {
		fallback = c.driver.Queue
	}
	leaf, err := c.state.Queues.Place(c.token, record.Spec.Queue, fallback)
	if err != nil {
		return connect.NewError(connect.CodeInvalidArgument, err)
	}
	if err := c.maySubmitTo(leaf); err != nil {
		return err
	}
	usual, highest := c.priorities(leaf)
	if record.Queue, record.Priority = leaf.Path, usual; record.Spec.Priority != nil {
		record.Priority = min(*record.Spec.Priority, highest)
	}
	return c.fits(&state.App{Application: record}, leaf)
}

// fits refuses an application that could never run in a leaf. The caller holds the lock.
func (l *leader) fits(app *state.App, leaf *state.Branch) error {
	l.scheduler.Refresh()
	if err := l.scheduler.Refusal(app, leaf.Path); err != nil {
		return rpc.Errorf(connect.CodeResourceExhausted, "the cluster could never run this: %v", err)
	}
	return nil
}

// priorities returns the one that the caller's applications get in a leaf, and the highest that they may have.
func (c caller) priorities(leaf *state.Branch) (usual, highest int32) {
	ceiling := int32(conf.MaxPriority.Get(c.Settings))
	if usual, highest = leaf.Priorities(c.token, ceiling); c.administers(leaf) {
		highest = ceiling
	}
	return usual, highest
}

func (clientService) MoveApplication(ctx context.Context, request *wire.MoveRequest) (*wire.ApplicationStatus, error) {
	c := callerOf(ctx)
	return c.change(ctx, request.Application, "move", func(app *state.App) (*state.Command, error) {
		leaf, err := c.state.Queues.FindLeaf(request.Queue)
		if err != nil {
			return nil, connect.NewError(connect.CodeInvalidArgument, err)
		}
		if err = c.maySubmitTo(leaf); err == nil && leaf.Path != app.Queue && !app.Over() {
			err = c.fits(app, leaf)
		}
		_, highest := c.priorities(leaf)
		return &state.Command{Kind: &state.Command_Move{Move: &state.Move{Application: app.Id, Queue: leaf.Path, MaxPriority: highest}}}, err
	})
}

func (clientService) SetPriority(ctx context.Context, request *wire.PriorityRequest) (*wire.ApplicationStatus, error) {
	c := callerOf(ctx)
	if request.Priority < 0 {
		return nil, connect.NewError(connect.CodeInvalidArgument, errPriority)
	}
	return c.change(ctx, request.Application, "change the priority of", func(app *state.App) (*state.Command, error) {
		_, highest := c.priorities(c.state.Queues.Nearest(app.Queue))
		return &state.Command{Kind: &state.Command_Prioritize{Prioritize: &state.Prioritize{Application: app.Id, Priority: min(request.Priority, highest)}}}, nil
	})
}

func (clientService) SetLifetime(ctx context.Context, request *wire.LifetimeRequest) (*wire.ApplicationStatus, error) {
	now, expires := time.Now().UnixMilli(), request.GetExpires()
	if seconds := request.GetSeconds(); seconds > 0 && seconds <= math.MaxInt32 {
		expires = now + 1000*seconds
	}
	if expires <= now || expires-now > 1000*math.MaxInt32 {
		return nil, rpc.Errorf(connect.CodeInvalidArgument, "a lifetime must end in the future, within %d seconds", math.MaxInt32)
	}
	return callerOf(ctx).change(ctx, request.Application, "change the lifetime of", func(app *state.App) (*state.Command, error) {
		return &state.Command{Kind: &state.Command_SetLifetime{SetLifetime: &state.SetLifetime{Application: app.Id, Expires: expires}}}, nil
	})
}

// change commits the command that decide, which runs under the lock, gives for an application that the caller controls.
func (c caller) change(ctx context.Context, id, doing string, decide func(*state.App) (*state.Command, error)) (*wire.ApplicationStatus, error) {
	var command *state.Command
	c.mu.Lock()
	app, err := c.find(id, doing, c.controls)
	if err == nil {
		command, err = decide(app)
	}
	c.mu.Unlock()
	if err == nil {
		_, err = c.propose(ctx, command)
	}
	if err != nil {
		return nil, err
	}
	c.mu.Lock() // whoever moves an application may no longer see it
	defer c.mu.Unlock()
	c.scheduler.Refresh()
	return c.describe(app), nil
}
