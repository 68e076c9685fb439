package jobclient

import (
	"context"
	"fmt"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/driver"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A Queue is a share of a cluster. A parent's figures include its children's, and a limit of 0 is none.
type Queue struct {
	// Path is such as root.a.b, whose Name is b.
	Path string `json:"path"`
	Name string `json:"name"`
	// State is RUNNING, STOPPED, or DRAINING while a stopped queue has unfinished applications.
	State string `json:"state"`
	// Children are the paths of the queues directly under it. Applications run only in a queue that has none.
	Children []string `json:"children,omitempty"`

	// Capacity and MaximumCapacity are in percent of the parent's, and UsedCapacity in percent of its own guarantee.
	Capacity        float64 `json:"capacity"`
	MaximumCapacity float64 `json:"maximumCapacity"`
	UsedCapacity    float64 `json:"usedCapacity"`
	// Weight, unless it is 0, is what its capacity comes from.
	Weight     float64 `json:"weight,omitempty"`
	Guaranteed Size    `json:"guaranteed"`
	Maximum    Size    `json:"maximum"`
	Usage
	// Users has those with unfinished applications in a leaf, if the token may see them.
	Users []QueueUser `json:"users,omitempty"`

	// Ordering is fifo or fair for a leaf.
	Ordering        string `json:"ordering"`
	MaxApplications int    `json:"maxApplications"`
	MaxParallel     int    `json:"maxParallelApplications"`
	DefaultPriority int    `json:"defaultPriority"`
	Preemption      bool   `json:"preemption"`
	// Preempted counts the containers that the present leader has taken from it.
	Preempted int64 `json:"preemptedContainers"`

	// MaySubmit and MayAdminister are the token's rights in it.
	MaySubmit     bool `json:"maySubmit"`
	MayAdminister bool `json:"mayAdminister"`
}

// Usage is what some unfinished applications hold and wait for.
type Usage struct {
	Used                Size `json:"used"`
	Pending             Size `json:"pending"`
	Containers          int  `json:"containers"`
	PendingContainers   int  `json:"pendingContainers"`
	ActiveApplications  int  `json:"activeApplications"`
	PendingApplications int  `json:"pendingApplications"`
}

// A QueueUser is one user's part of a queue.
type QueueUser struct {
	User string `json:"user"`
	Usage
	// Limit is what they may hold while others in the queue wait.
	Limit Size `json:"limit"`
}

func usageOf(u *wire.Usage) Usage {
	return Usage{sizeOf(u.GetUsed()), sizeOf(u.GetPending()), int(u.GetContainers()), int(u.GetPendingContainers()), int(u.GetActiveApplications()), int(u.GetPendingApplications())}
}

// Queues returns every queue, each before those under it.
func (c *Client) Queues(ctx context.Context) (queues []Queue, err error) {
	root, err := driver.Call(ctx, c.conn, wire.ClientServiceClient.ListQueues, &wire.Empty{})
	for _, s := range root.All() {
		q := Queue{
			Path: s.Path, Name: s.Name, State: s.State, Capacity: s.Capacity, MaximumCapacity: s.MaximumCapacity, UsedCapacity: s.UsedCapacity, Weight: s.Weight,
			Guaranteed: sizeOf(s.Guaranteed), Maximum: sizeOf(s.Maximum), Usage: usageOf(s.Usage), Ordering: s.OrderingPolicy,
			MaxApplications: int(s.MaximumApplications), MaxParallel: int(s.MaximumParallelApplications), DefaultPriority: int(s.DefaultPriority),
			Preemption: !s.PreemptionDisabled, Preempted: s.PreemptedContainers, MaySubmit: s.MaySubmit, MayAdminister: s.MayAdminister,
		}
		for _, child := range s.Children {
			q.Children = append(q.Children, child.Path)
		}
		for _, u := range s.Users {
			q.Users = append(q.Users, QueueUser{u.User, usageOf(u.Usage), sizeOf(u.Limit)})
		}
		queues = append(queues, q)
	}
	return queues, err
}

// RefreshQueues replaces the queues' settings with those of a capacity-scheduler.xml, or if
// the path is "" with the leader's own. It changes all or nothing, and is for admins.
// The warnings name the keys that have no effect.
func (c *Client) RefreshQueues(ctx context.Context, path string) (warnings []string, err error) {
	request := new(wire.RefreshQueuesRequest)
	if path != "" {
		properties, err := conf.ReadQueues(path)
		if err != nil {
			return nil, fmt.Errorf("the queues have not been changed: %w", err)
		}
		request.Settings = &wire.QueueSettings{Properties: properties}
	}
	response, err := operate(ctx, c, wire.AdminServiceClient.RefreshQueues, request)
	return response.GetWarnings(), err
}
