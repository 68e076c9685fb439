package resourcemanager

import (
	"context"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

var errOneQueue = rpc.Errorf(connect.CodeUnimplemented, "this cluster has one queue, and no priorities")

func (clientService) ListQueues(context.Context, *wire.Empty) (*wire.QueueStatus, error) {
	return nil, errOneQueue
}

func (clientService) MoveApplication(context.Context, *wire.MoveRequest) (*wire.ApplicationStatus, error) {
	return nil, errOneQueue
}

func (clientService) SetPriority(context.Context, *wire.PriorityRequest) (*wire.ApplicationStatus, error) {
	return nil, errOneQueue
}

func (adminService) RefreshQueues(context.Context, *wire.RefreshQueuesRequest) (*wire.RefreshQueuesResponse, error) {
	return nil, errOneQueue
}
