package daemon

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Version is that of this build. The linker may set it.
var Version = "0.1.0-dev"

// Metrics declares a daemon's metrics, and puts "bobbin_" before their names. No
// label may grow with jobs or containers.
type Metrics struct {
	registry *prometheus.Registry
	prefixed prometheus.Registerer
}

func newMetrics(d *Daemon) *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	m.prefixed = prometheus.WrapRegistererWithPrefix("bobbin_", m.registry)
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.Gauges(func(set SetGauge) {
		set("build_info", "1, with the daemon's role and version.", 1, "role", string(d.kind.Role), "version", Version)
		set("certificate_expiry_timestamp_seconds", "When the bundle's certificate expires.", float64(d.Bundle.Current().Certificate.Leaf.NotAfter.Unix()))
		set("gossip_members", "Daemons that answer gossip, this one among them.", float64(d.Gossip.Size()))
		set("gossip_udp_blocked", "Daemons that answer this one's gossip by TCP and not by UDP.", float64(d.Gossip.Blocked()))
	})
	return m
}

// Counter declares a counter.
func (m *Metrics) Counter(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.With(m.prefixed).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

// Seconds declares a histogram of times from least to most.
func (m *Metrics) Seconds(name, help string, least, most float64, labels ...string) *prometheus.HistogramVec {
	return promauto.With(m.prefixed).NewHistogramVec(prometheus.HistogramOpts{
		Name: name, Help: help, Buckets: prometheus.ExponentialBucketsRange(least, most, 13),
	}, labels)
}

// SetGauge gives one sample. Labels are names and values, in pairs.
type SetGauge func(name, help string, value float64, labels ...string)

// Gauges declares gauges that are read, together, at each scrape.
func (m *Metrics) Gauges(read func(SetGauge)) { m.prefixed.MustRegister(gauges(read)) }

type gauges func(SetGauge)

// Describe says nothing, since which gauges there are depends on who leads.
func (gauges) Describe(chan<- *prometheus.Desc) {}

func (read gauges) Collect(samples chan<- prometheus.Metric) {
	read(func(name, help string, value float64, pairs ...string) {
		labels := prometheus.Labels{}
		for i := 0; i < len(pairs); i += 2 {
			labels[pairs[i]] = pairs[i+1]
		}
		samples <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
	})
}
