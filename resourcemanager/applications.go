package resourcemanager

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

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
	c.scheduler.Refresh()
	slots := c.scheduler.Slots(c.submitsAsAdmin(), state.SizeOf(request.Worker))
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
	record := &wire.Application{Id: request.Application, User: c.token.User, Groups: c.token.Groups, Admin: c.submitsAsAdmin(), Spec: request.Spec}
	if c.driver != nil {
		if record.Parent = c.driver.Id; request.Spec.IsDriver() {
			return nil, c.denied("start a driver from a driver")
		}
	}
	c.mu.Lock()
	repeated, refusal := c.state.Apps[request.Application] != nil, c.place(record)
	c.mu.Unlock()
	if !repeated {
		if refusal != nil {
			return nil, refusal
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

func (clientService) Kill(ctx context.Context, request *wire.KillRequest) (*wire.ApplicationStatus, error) {
	c := callerOf(ctx)
	c.mu.Lock()
	_, err := c.find(request.Application, "kill", c.controls)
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
