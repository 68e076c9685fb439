package jobclient

import (
	"context"
	"time"

	"github.com/bobbin-mr/bobbin/internal/driver"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A Node is a node manager that the cluster knows of.
type Node struct {
	// ID is the host and port that it is reached at.
	ID string `json:"id"`
	// State is RUNNING, UNHEALTHY, LOST or SHUTDOWN.
	State string `json:"state"`
	// Usable says that it is in touch with the leader, and can be granted containers.
	Usable       bool      `json:"usable"`
	Since        time.Time `json:"since"`
	HealthReport string    `json:"healthReport"`
	URL          string    `json:"url"`
	Platform     string    `json:"platform"`
	Containers   int       `json:"containers"`
	Capacity     Size      `json:"capacity"`
	Used         Size      `json:"used"`
	// MemoryLimit is what holds containers to their memory: "cgroup v2", "cgroup v1", "polling" or "none".
	MemoryLimit string `json:"memoryLimit"`
	// CPULimit is "none", or the version of cgroups and then "shares" or "quota".
	CPULimit string `json:"cpuLimit"`
}

// Size is an amount of a cluster's room.
type Size struct {
	MemoryMB int64 `json:"memoryMB"`
	VCores   int64 `json:"vcores"`
}

func sizeOf(s *wire.Size) Size { return Size{s.GetMemoryMb(), s.GetVcores()} }

// Nodes returns the nodes, in any state.
func (c *Client) Nodes(ctx context.Context) ([]Node, error) {
	return driver.List(ctx, c.conn, wire.ClientServiceClient.ListNodes, func(s *wire.NodeStatus) Node {
		n := s.GetNode()
		return Node{
			ID: n.GetAddress(), State: n.GetState().Name(), Usable: s.Usable, Since: timeOf(n.GetSince()), HealthReport: n.GetHealthReport(),
			URL: n.GetWebUrl(), Platform: n.GetPlatform(), Containers: int(s.Containers), Capacity: sizeOf(n.GetCapacity()), Used: sizeOf(s.Used),
			MemoryLimit: n.GetMemoryLimit(), CPULimit: n.GetCpuLimit(),
		}
	})
}
