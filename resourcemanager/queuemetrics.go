package resourcemanager

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// maxUsers is how many of those who hold the most are among the metrics.
const maxUsers = 100

// queueGauges has only leaves, so that a sum counts nothing twice. A team is a queue directly under the root.
func (m *manager) queueGauges(set daemon.SetGauge) {
	var root *wire.QueueStatus
	m.mu.Lock()
	if m.leader != nil {
		root = m.leader.queues()
	}
	m.mu.Unlock()
	held := map[string]state.Size{}
	for _, q := range root.All() {
		if len(q.Children) > 0 {
			continue
		}
		leafGauges(set, q)
		for _, u := range q.Users {
			held[u.User] = held[u.User].Plus(state.SizeOf(u.Usage.GetUsed()), 1)
		}
	}
	users := slices.SortedFunc(maps.Keys(held), func(a, b string) int {
		return cmp.Or(cmp.Compare(held[b].MemoryMB, held[a].MemoryMB), cmp.Compare(a, b))
	})
	for _, user := range users[:min(len(users), maxUsers)] {
		set("user_memory_bytes", "Memory that a user holds, in all queues.", float64(held[user].MemoryMB<<20), "user", user)
		set("user_vcores", "Vcores that a user holds, in all queues.", float64(held[user].VCores), "user", user)
	}
}

func leafGauges(set daemon.SetGauge, q *wire.QueueStatus) {
	name := strings.TrimPrefix(q.Path, "root.")
	team, _, _ := strings.Cut(name, ".")
	gauge := func(metric, help string, value int64, labels ...string) {
		set("queue_"+metric, help, float64(value), append(labels, "queue", name, "team", team)...)
	}
	room := func(state string, size *wire.Size, containers int32) {
		gauge("memory_bytes", "Memory that a queue holds, waits for or has reserved.", size.GetMemoryMb()<<20, "state", state)
		gauge("vcores", "Vcores that a queue holds, waits for or has reserved.", size.GetVcores(), "state", state)
		gauge("containers", "Containers that a queue holds, waits for or has reserved room for.", int64(containers), "state", state)
	}
	u := q.Usage
	room("allocated", u.Used, u.Containers)
	room("pending", u.Pending, u.PendingContainers)
	room("reserved", u.Reserved, u.ReservedContainers)
	for bound, size := range map[string]*wire.Size{"guaranteed": q.Guaranteed, "maximum": q.Maximum} {
		gauge(bound+"_memory_bytes", "A queue's "+bound+" memory.", size.GetMemoryMb()<<20)
		gauge(bound+"_vcores", "A queue's "+bound+" vcores.", size.GetVcores())
	}
	for state, n := range map[string]int32{"active": u.ActiveApplications, "pending": u.PendingApplications} {
		gauge("applications", "A queue's applications that have a master, and that wait for one.", int64(n), "state", state)
	}
	gauge("preempted_containers", "Containers that this leader has taken back from a queue.", q.PreemptedContainers)
}
