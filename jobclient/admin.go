package jobclient

import (
	"context"
	"io"
	"time"

	"github.com/bobbin-mr/bobbin/internal/driver"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// The calls in this file are for admins.

// A Manager is a resource manager that the leader knows of.
type Manager struct {
	ID string `json:"id"`
	// Address and Version are empty while it is down.
	Address string `json:"address"`
	Version string `json:"version"`
	// Role is leader, voter, candidate while it catches up, or waiting if it is not a member.
	Role string `json:"role"`
	Up   bool   `json:"up"`
}

func operate[Request, Response any](ctx context.Context, c *Client,
	method func(wire.AdminServiceClient, context.Context, *Request) (*Response, error), request *Request,
) (*Response, error) {
	// The call may itself end a term, after it has been waiting for a member to catch up.
	response, err := rpc.Unary(ctx, c.conn.Cluster, 3*driver.Patience, wire.NewAdminServiceClient, method, request)
	return response, driver.Classify(err)
}

// Managers returns the resource managers.
func (c *Client) Managers(ctx context.Context) (managers []Manager, err error) {
	members, err := operate(ctx, c, wire.AdminServiceClient.ListMembers, &wire.Empty{})
	for _, m := range members.GetMembers() {
		managers = append(managers, Manager{m.Id, m.Address, m.Version, m.Role, m.Up})
	}
	return managers, err
}

// AddManager makes a member of a resource manager that is waiting, by its ID or address, and returns once it votes.
func (c *Client) AddManager(ctx context.Context, manager string) error {
	_, err := operate(ctx, c, wire.AdminServiceClient.AddMember, &wire.MemberRef{Member: manager})
	return err
}

// RemoveManager takes a member out of the group, which is then one smaller. It is refused if that would leave no majority up.
func (c *Client) RemoveManager(ctx context.Context, manager string) error {
	_, err := operate(ctx, c, wire.AdminServiceClient.RemoveMember, &wire.MemberRef{Member: manager})
	return err
}

// Lead hands the leadership to a member, and returns once that leads.
func (c *Client) Lead(ctx context.Context, manager string) error {
	_, err := operate(ctx, c, wire.AdminServiceClient.Lead, &wire.MemberRef{Member: manager})
	return err
}

// Drain has a node finish its tasks, hand on its map output and exit, within a time or, if that is 0, its own. It does not wait.
func (c *Client) Drain(ctx context.Context, node string, within time.Duration) error {
	_, err := operate(ctx, c, wire.AdminServiceClient.Drain, &wire.DrainRequest{NodeAddress: node, Seconds: wholeSeconds(within)})
	return err
}

// SaveSnapshot has save read a snapshot of the cluster: from its start again, if the leader changes.
func (c *Client) SaveSnapshot(ctx context.Context, save func(io.Reader) error) error {
	return driver.Classify(c.conn.Cluster.Call(ctx, driver.Patience, func(t *rpc.Try) error {
		stream, err := rpc.On(t, wire.NewAdminServiceClient).SaveSnapshot(ctx, &wire.Empty{})
		return rpc.Consume(stream, err, save)
	}))
}
