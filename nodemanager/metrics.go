//go:build unix

package nodemanager

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/bobbin-mr/bobbin/internal/daemon"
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
	for _, d := range n.disks {
		dir := wire.Text(d.dir, 1024)
		if free, err := d.free(); err == nil {
			set("node_disk_free_bytes", "Free space on the disk of the data folder, and of each local dir.", float64(free), "dir", dir)
		}
		n.mu.Lock()
		healthy := d.trouble == ""
		n.mu.Unlock()
		set("node_disk_healthy", "1 if the folder is fit for use.", map[bool]float64{true: 1}[healthy], "dir", dir)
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
