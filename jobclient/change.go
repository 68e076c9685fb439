package jobclient

import (
	"context"
	"math"
	"time"

	"github.com/bobbin-mr/bobbin/internal/driver"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// change makes the request that is built for an application's ID, and returns the application as it then is.
func change[Request any](ctx context.Context, c *Client, id string,
	method func(wire.ClientServiceClient, context.Context, *Request) (*wire.ApplicationStatus, error), request func(application string) *Request,
) (Application, error) {
	id, err := driver.ApplicationID(id)
	if err != nil {
		return Application{}, err
	}
	status, err := driver.Call(ctx, c.conn, method, request(id))
	return applicationOf(status), err
}

// Kill kills an application, unless it has ended, and returns it as it then is.
// It is refused once a job has begun to publish its output.
func (c *Client) Kill(ctx context.Context, id string) (Application, error) {
	return change(ctx, c, id, wire.ClientServiceClient.Kill, func(id string) *wire.KillRequest { return &wire.KillRequest{Application: id} })
}

// Move puts an application that has not ended in another queue, and returns it as it then is.
func (c *Client) Move(ctx context.Context, id, queue string) (Application, error) {
	return change(ctx, c, id, wire.ClientServiceClient.MoveApplication, func(id string) *wire.MoveRequest {
		return &wire.MoveRequest{Application: id, Queue: wire.Text(queue, 4096)}
	})
}

// SetPriority changes that of an application that has not ended, and returns the
// application as it then is. A priority above what the token may have is lowered.
func (c *Client) SetPriority(ctx context.Context, id string, priority int) (Application, error) {
	return change(ctx, c, id, wire.ClientServiceClient.SetPriority, func(id string) *wire.PriorityRequest {
		return &wire.PriorityRequest{Application: id, Priority: clampPriority(priority)}
	})
}

// clampPriority leaves one that is negative for the cluster to refuse.
func clampPriority(priority int) int32 { return int32(min(max(priority, -1), math.MaxInt32)) }

// SetLifetime has an application that has not ended killed so long from now, in whole seconds,
// or at its queue's maximum lifetime if that is sooner. It returns the application as it then is.
func (c *Client) SetLifetime(ctx context.Context, id string, remaining time.Duration) (Application, error) {
	return change(ctx, c, id, wire.ClientServiceClient.SetLifetime, func(id string) *wire.LifetimeRequest {
		return &wire.LifetimeRequest{Application: id, End: &wire.LifetimeRequest_Seconds{Seconds: wholeSeconds(remaining)}}
	})
}
