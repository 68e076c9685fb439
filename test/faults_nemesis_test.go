//go:build faults && linux

package test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A fault does harm, and returns how to undo it, or nil if it found nothing to harm.
type fault struct {
	name  string
	start func(g *grid, r *rand.Rand) (undo func())
}

func anyOf[T any](r *rand.Rand, items []T) T { return items[r.IntN(len(items))] }

func toLeader(name string, harm func(*grid, string) func()) fault {
	return fault{name, func(g *grid, _ *rand.Rand) func() { return harm(g, g.leader()) }}
}

func toAny(name string, hosts []string, harm func(*grid, string) func()) fault {
	return fault{name, func(g *grid, r *rand.Rand) func() { return harm(g, anyOf(r, hosts)) }}
}

func oneWay(name string, from, to []string) fault {
	return fault{name, func(g *grid, r *rand.Rand) func() {
		ends := []string{anyOf(r, from), anyOf(r, to)}
		if r.Shuffle(2, func(i, j int) { ends[i], ends[j] = ends[j], ends[i] }); ends[0] == ends[1] {
			return nil
		}
		return g.cut(ends[0], ends[1])
	}}
}

func (g *grid) terminate(host string) (restart func()) {
	g.stop(host, syscall.SIGTERM)
	return func() { g.start(host) }
}

// toContainer signals a process whose command line has a role, and whose job's settings have a word.
func toContainer(name, role, word string, signal syscall.Signal) fault {
	return fault{name, func(g *grid, r *rand.Rand) func() {
		pids := slices.DeleteFunc(g.processes(anyOf(r, nodeHosts)), func(pid int) bool {
			command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
			spec, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cwd/job.spec", pid))
			return !strings.Contains(string(command), "-bobbin-task\x00"+role) || !strings.Contains(string(spec), word)
		})
		if len(pids) == 0 {
			return nil
		}
		process, err := os.FindProcess(anyOf(r, pids)) // whose handle outlasts the reuse of its ID
		if err != nil || process.Signal(signal) != nil {
			return nil
		}
		return func() { _ = process.Signal(syscall.SIGCONT) } // it has usually been killed by now
	}}
}

func damageOutput(g *grid, r *rand.Rand) func() {
	outputs, _ := filepath.Glob(filepath.Join(g.dir, "n*", "data", "apps", "*", "shared", "m_*"))
	if len(outputs) == 0 {
		return nil
	}
	file, err := os.OpenFile(anyOf(r, outputs), os.O_WRONLY, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	for at := int64(50); at < 5000; at += 1000 {
		_, _ = file.WriteAt([]byte("damage"), at) // the disk may be full
	}
	return func() {}
}

// Each list's faults come one at a time, and the three lists' overlap.
var faultLists = [][]fault{{
	toLeader("leader killed", (*grid).crash), toLeader("leader frozen", (*grid).freeze), toLeader("leader cut off", (*grid).isolate),
	toLeader("leader terminated", (*grid).terminate), toAny("resource manager killed", managerHosts, (*grid).crash),
	toAny("resource manager's disk full", managerHosts, (*grid).fill), oneWay("resource manager cut one way", managerHosts, allHosts),
	{"all resource managers killed", func(g *grid, _ *rand.Rand) func() {
		for _, host := range managerHosts {
			g.kill(host)
		}
		return func() {}
	}},
}, {
	toAny("node killed", nodeHosts, (*grid).crash), toAny("node frozen", nodeHosts, (*grid).freeze), toAny("node cut off", nodeHosts, (*grid).isolate),
	toAny("node drained", nodeHosts, (*grid).terminate), toAny("node's disk full", nodeHosts, (*grid).fill), oneWay("nodes cut one way", nodeHosts, nodeHosts),
}, {
	toContainer("master killed", "master", "", syscall.SIGKILL), toContainer("master frozen", "master", "", syscall.SIGSTOP),
	toContainer("worker killed", "worker", "hardy", syscall.SIGKILL), toContainer("worker frozen", "worker", "", syscall.SIGSTOP),
	{"map output damaged", damageOutput},
}}

// torment applies faults of a list until a time, and returns how many of each there were.
// Most are short, and some outlast every time-out. Hosts' daemons are started again after each.
func (g *grid) torment(r *rand.Rand, faults []fault, hosts []string, until time.Time) map[string]int {
	counts := map[string]int{}
	for time.Now().Before(until) {
		f, lasts := anyOf(r, faults), time.Duration(200+r.IntN(2000))*time.Millisecond
		if r.IntN(6) == 0 {
			lasts += 11 * time.Second
		}
		if undo := f.start(g, r); undo != nil {
			counts[f.name]++
			time.Sleep(lasts)
			undo()
			for _, host := range hosts {
				g.start(host)
			}
			time.Sleep(time.Duration(500+r.IntN(2000)) * time.Millisecond)
		}
		time.Sleep(50 * time.Millisecond)
	}
	return counts
}
