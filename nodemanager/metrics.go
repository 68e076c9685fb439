//go:build unix

package nodemanager

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"time"

	"connectrpc.com/connect"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/unix"

	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

type metrics struct {
	succeeded, failed, stopped, served prometheus.Counter
}

func newMetrics(n *node) *metrics {
	n.Metrics.Gauges(n.gauges)
	ended := n.Metrics.Counter("node_containers_ended_total", "Containers that have ended, by themselves or because they were stopped.", "outcome")
	return &metrics{
		succeeded: ended.WithLabelValues("succeeded"), failed: ended.WithLabelValues("failed"), stopped: ended.WithLabelValues("stopped"),
		served: n.Metrics.Counter("node_shuffle_bytes_total", "Map output sent to reducers.").WithLabelValues(),
	}
}

func (m *metrics) ended(exit *wire.Exit, stopped bool) {
	switch {
	case exit.Status == 0:
		m.succeeded.Inc()
	case stopped:
		m.stopped.Inc()
	default:
		m.failed.Inc()
	}
}

func (n *node) gauges(set daemon.SetGauge) {
	if stat := new(unix.Statfs_t); unix.Statfs(n.Dir, stat) == nil {
		set("node_disk_free_bytes", "Free space on the data folder's disk.", float64(stat.Bavail)*float64(stat.Bsize))
	}
	set("node_healthy", "1 if the node has joined and can take containers.", map[bool]float64{true: 1}[n.health().Healthy])
	var containers, memoryMB, vcores int64
	n.mu.Lock()
	for _, c := range n.containers {
		if c.exit == nil {
			containers, memoryMB, vcores = containers+1, memoryMB+c.size.GetMemoryMb(), vcores+c.size.GetVcores()
		}
	}
	n.mu.Unlock()
	set("node_containers", "Containers that are running.", float64(containers))
	set("node_memory_bytes", "Memory that the node offers.", float64(n.self.Capacity.MemoryMb<<20))
	set("node_vcores", "Vcores that the node offers.", float64(n.self.Capacity.Vcores))
	set("node_allocated_memory_bytes", "Memory that its containers were granted.", float64(memoryMB<<20))
	set("node_allocated_vcores", "Vcores that its containers were granted.", float64(vcores))
}

// monitorTime is how long the leader's word for a token lasts, while there is a leader to ask again.
const monitorTime = time.Minute

// monitors knows who may read the node's metrics. A node cannot check a token, so it asks the leader.
type monitors struct {
	cluster  *rpc.Cluster
	asking   *semaphore.Weighted // so that strangers cannot make a node flood the leader
	accepted sync.Map            // the time, by the token's hash
}

func (m *monitors) admit(ctx context.Context, token string) error {
	if token == "" {
		return rpc.ErrNoToken
	}
	hash := sha256.Sum256([]byte(token))
	when, known := m.accepted.Load(hash)
	if known && time.Since(when.(time.Time)) < monitorTime {
		return nil
	}
	patient, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	err := m.asking.Acquire(patient, 1)
	if err == nil {
		_, err = rpc.Unary(patient, m.cluster, time.Second, wire.NewNodeServiceClient, wire.NodeServiceClient.MayMonitor, &wire.MonitorRequest{Token: wire.Text(token, 4096)})
		m.asking.Release(1)
	}
	switch {
	case err == nil:
		m.accepted.Store(hash, time.Now())
	case connect.IsWireError(err):
		m.accepted.Delete(hash)
	case known && (errors.Is(err, rpc.ErrUnreachable) || patient.Err() != nil): // metrics matter most when there is no leader
		return nil
	}
	return err
}
