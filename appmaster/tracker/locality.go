package tracker

import (
	"slices"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/counters"
)

// localTicks is how long a map is kept for a worker that is starting where its input is.
const localTicks = 3

// hostOf returns the host of a node's address.
func hostOf(node string) string {
	if colon := strings.LastIndexByte(node, ':'); colon >= 0 {
		node = node[:colon]
	}
	return strings.Trim(node, "[]")
}

// byHost lists the maps whose input is on each host.
func byHost(hosts [][]string) map[string][]int {
	maps := map[string][]int{}
	for index, some := range hosts {
		for _, host := range some {
			maps[host] = append(maps[host], index)
		}
	}
	return maps
}

// untried reports whether a map waits for its first attempt. Others go wherever they can soonest.
func (t *Tracker) untried(index int) bool {
	task := &t.maps.tasks[index]
	return !task.done && task.next == t.config.FirstAttempt
}

// launchLocal gives each idle worker a map whose input is on its host, unless a retry is waiting.
func (t *Tracker) launchLocal(shunned []string) {
	p := &t.maps
	for i := 0; i < len(t.idle) && len(p.pending) > 0 && t.untried(p.pending[0]) && p.running < p.MaxRunning; {
		w, host := t.idle[i], hostOf(t.idle[i].node)
		local := t.local[host]
		for len(local) > 0 && !t.untried(local[0]) {
			local = local[1:]
		}
		if t.local[host] = local; len(local) == 0 || w.retired || slices.Contains(shunned, w.node) {
			i++
			continue
		}
		at := slices.Index(p.pending, local[0])
		p.pending, t.idle = slices.Delete(p.pending, at, at+1), slices.Delete(t.idle, i, i+1)
		t.start(p, local[0], w, nil)
	}
}

// keeper returns a function that says of maps, in turn, whether each is kept for a worker that is starting on its host.
func (t *Tracker) keeper() func(index int) bool {
	starting := map[string]int{}
	for _, w := range t.coming {
		if w.ticks < localTicks {
			starting[hostOf(w.node)]++
		}
	}
	return func(index int) bool {
		for _, host := range t.config.Hosts[index] {
			if starting[host] > 0 && t.untried(index) {
				starting[host]--
				return true
			}
		}
		return false
	}
}

// countLocality counts the start of a map as Hadoop does on a cluster of one rack.
func (t *Tracker) countLocality(index int, node string) {
	switch {
	case t.config.Hosts == nil || node == "":
	case slices.Contains(t.config.Hosts[index], hostOf(node)):
		t.counters[counters.DataLocalMaps]++
	case len(t.config.Hosts[index]) > 0:
		t.counters[counters.RackLocalMaps]++
	default:
		t.counters[counters.OtherLocalMaps]++
	}
}
