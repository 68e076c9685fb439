package resourcemanager

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/rest"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// maxJobNames is how many names have a last success among the metrics.
const maxJobNames = 100

// metrics are counted by a member only while it leads, so their sum over the members is the cluster's.
type metrics struct {
	elections           prometheus.Counter
	commits, waits, ran prometheus.Observer
	finished            *prometheus.CounterVec
	byCounter           map[counters.Key]prometheus.Counter
}

func newMetrics(m *manager) *metrics {
	add := m.Metrics
	attempts := add.Counter("task_attempts_total", "Task attempts of finished jobs: all that were launched, and those that failed or were killed.", "phase", "event")
	records := add.Counter("records_total", "Records that finished jobs passed through each stage.", "stage")
	bytes := add.Counter("data_bytes_total", "Bytes that finished jobs passed through each stage.", "stage")
	x := &metrics{
		elections: add.Counter("raft_elections_won_total", "Times that this member has taken the lead.").WithLabelValues(),
		commits:   add.Seconds("raft_commit_duration_seconds", "Time to commit and apply an entry.", 0.0001, 100).WithLabelValues(),
		waits:     add.Seconds("application_wait_seconds", "Time from submission to the first master's container, of finished applications.", 0.01, 10_000).WithLabelValues(),
		ran:       add.Seconds("application_duration_seconds", "Time from submission to the end.", 0.1, 100_000).WithLabelValues(),
		finished:  add.Counter("applications_finished_total", "Applications that have ended.", "outcome"),
		byCounter: map[counters.Key]prometheus.Counter{
			counters.LaunchedMaps: attempts.WithLabelValues("map", "launched"), counters.LaunchedReduces: attempts.WithLabelValues("reduce", "launched"),
			counters.FailedMaps: attempts.WithLabelValues("map", "failed"), counters.FailedReduces: attempts.WithLabelValues("reduce", "failed"),
			counters.KilledMaps: attempts.WithLabelValues("map", "killed"), counters.KilledReduces: attempts.WithLabelValues("reduce", "killed"),
			counters.MapInputRecords: records.WithLabelValues("map_input"), counters.MapOutputRecords: records.WithLabelValues("map_output"),
			counters.ReduceInputRecords: records.WithLabelValues("reduce_input"), counters.ReduceOutputRecords: records.WithLabelValues("reduce_output"),
			counters.BytesRead: bytes.WithLabelValues("input"), counters.MapOutputBytes: bytes.WithLabelValues("map_output"),
			counters.ShuffleBytes: bytes.WithLabelValues("shuffle"), counters.BytesWritten: bytes.WithLabelValues("output"),
		},
	}
	for _, outcome := range []string{"succeeded", "failed", "killed"} {
		x.finished.WithLabelValues(outcome) // so that a rate sees the first
	}
	add.Gauges(func(set daemon.SetGauge) {
		m.gauges(set)
		m.queueGauges(set)
	})
	return x
}

func (x *metrics) concluded(app *state.App) {
	x.finished.WithLabelValues(strings.ToLower(app.FinalStatus.Name())).Inc()
	if x.ran.Observe(seconds(app.Finished - app.Submitted)); len(app.Attempts) > 0 {
		x.waits.Observe(seconds(app.Attempts[0].Started - app.Submitted))
	}
}

func seconds(milliseconds int64) float64 { return float64(max(milliseconds, 0)) / 1000 }

// tally adds the counters of an application that its master has just finished.
func (l *leader) tally(id string) {
	var item state.Item
	l.mu.Lock()
	if app := l.state.Apps[id]; app != nil {
		item = state.Item{User: app.User, Digest: app.Report}
	}
	l.mu.Unlock()
	if item.Digest == "" {
		return
	}
	ctx, cancel := context.WithTimeout(l.ctx, time.Second)
	defer cancel()
	report, _ := l.content.readReport(ctx, item) // metrics are not worth failing the call for
	for key, value := range wire.CounterSet(report.GetJob().GetCounters()) {
		if counter := l.metrics.byCounter[key]; counter != nil && value > 0 {
			counter.Add(float64(value))
		}
	}
}

// overview adds the cluster up. The caller holds the lock.
func (l *leader) overview() rest.Overview {
	l.scheduler.Refresh()
	o := rest.Overview{Applications: l.state.Counts(), Nodes: map[wire.NodeState]int{}}
	for _, node := range l.state.Nodes {
		if o.Nodes[node.State]++; node.State == wire.NodeState_NODE_STATE_RUNNING {
			o.Capacity = o.Capacity.Plus(state.SizeOf(node.Capacity), 1)
		}
		o.Allocated, o.Containers = o.Allocated.Plus(node.Used, 1), o.Containers+len(node.Live)
	}
	o.Pending, o.PendingContainers = l.scheduler.Pending()
	return o
}

func (m *manager) gauges(set daemon.SetGauge) {
	one := map[bool]float64{true: 1}
	m.mu.Lock()
	defer m.mu.Unlock()
	set("raft_leader", "1 if this member leads.", one[m.leader != nil])
	set("raft_term", "This member's term.", float64(m.replica.CurrentTerm()))
	set("raft_applied_index", "The last entry that this member has applied.", float64(m.state.Index))
	if m.leader != nil {
		m.leader.capacityGauges(set)
		m.leader.applicationGauges(set)
		m.leader.tokenGauges(set)
	}
}

func (l *leader) capacityGauges(set daemon.SetGauge) {
	o := l.overview()
	set("cluster_memory_bytes", "Memory of the nodes that are running.", float64(o.Capacity.MemoryMB<<20))
	set("cluster_vcores", "Vcores of the nodes that are running.", float64(o.Capacity.VCores))
	for number := range wire.NodeState_name {
		set("nodes", "Nodes in each state.", float64(o.Nodes[wire.NodeState(number)]), "state", strings.ToLower(wire.NodeState(number).Name()))
	}
	for _, state := range []wire.ApplicationState{wire.ApplicationState_APPLICATION_STATE_ACCEPTED, wire.ApplicationState_APPLICATION_STATE_RUNNING} {
		set("applications", "Unfinished applications in each state.", float64(o.Applications[state]), "state", strings.ToLower(state.Name()))
	}
}

func (l *leader) applicationGauges(set daemon.SetGauge) {
	waiting := 0
	for id := range l.state.Active {
		if why, _ := l.scheduler.Explain(id); why != "" {
			waiting++
		}
	}
	set("applications_waiting", "Applications that can do no work, for lack of a node or of room.", float64(waiting))
	named := map[string]bool{}
	for _, app := range slices.Backward(l.state.Finished()) {
		if name := app.Spec.Name; app.FinalStatus == wire.FinalStatus_FINAL_STATUS_SUCCEEDED && !named[name] && len(named) < maxJobNames {
			named[name] = true
			set("job_last_success_timestamp_seconds", "When a job of this name last succeeded.", seconds(app.Finished), "name", name)
			set("job_last_success_duration_seconds", "How long that job took.", seconds(app.Finished-app.Submitted), "name", name)
		}
	}
}

func (l *leader) tokenGauges(set daemon.SetGauge) {
	// A token that has been replaced by a longer one is no cause for alarm.
	type holder struct{ user, role string }
	last, next := map[holder]int64{}, map[string]int64{}
	for _, t := range l.state.Tokens {
		last[holder{t.User, t.Role}] = max(last[holder{t.User, t.Role}], t.Expires)
	}
	for h, expires := range last {
		if expires > time.Now().UnixMilli() && (next[h.role] == 0 || expires < next[h.role]) {
			next[h.role] = expires
		}
	}
	for role, expires := range next {
		set("token_expiry_timestamp_seconds", "When the next user of a role will be left without a token.", seconds(expires), "role", role)
	}
}
