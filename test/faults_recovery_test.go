//go:build faults && linux

package test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/jobclient"
)

// These tests require a recovery, and print how long it took. They require no time.
var rounds = flag.Int("rounds", 1, "how often each recovery is measured")

var harms = []struct {
	name  string
	start func(*grid, string) func()
}{{"killed", (*grid).crash}, {"frozen", (*grid).freeze}, {"cut off", (*grid).isolate}}

func measure(t *testing.T, what string, once func() time.Duration) {
	var times []time.Duration
	for range *rounds {
		times = append(times, once())
	}
	slices.Sort(times)
	t.Logf("| %s | %.2f s | %.2f s |", what, times[len(times)/2].Seconds(), times[len(times)-1].Seconds())
}

func TestFaultRecoveryFromALostLeader(t *testing.T) {
	t.Parallel()
	g := startGrid(t)
	testkit.Files{"starts": ""}.Write(t, g.work)
	id, err := g.client("run", "-detach", "-n", "1000000", "-vcores", "2", "--", "sh", "-c", "date +%s%N >>"+filepath.Join(g.work, "starts")+"; sleep 0.1")
	testkit.Must(t, err)
	for _, harm := range harms {
		measure(t, "The leader is "+harm.name+": until a new container runs", func() (took time.Duration) {
			g.awaitHealth()
			time.Sleep(time.Second)
			leader, harmed := g.leader(), time.Now()
			undo := harm.start(g, leader)
			defer undo()
			// What was granted just before the fault may start just after it.
			settled := time.Now().Add(150 * time.Millisecond)
			eventually(t, "a new container runs", func() bool {
				for text := range strings.FieldsSeq(readFile(t, g.work, "starts")) {
					if at, _ := strconv.ParseInt(text, 10, 64); time.Unix(0, at).After(settled) {
						took = time.Unix(0, at).Sub(harmed)
						return true
					}
				}
				return false
			})
			return took
		})
	}
	app, err := ask[jobclient.Application](g, "application", "-status", id)
	testkit.Must(t, err)
	testkit.Equal(t, []any{app.State, app.Attempts}, []any{"RUNNING", 1})
}

// held starts a job whose maps have finished, and whose reducers, but for the first, wait at a gate.
func (g *grid) held(out string) (id string, master string, open func()) {
	g.awaitHealth()
	gate := filepath.Join(openDir(g.t), "gate")
	id, err := g.submit("scatter", out, append(frail, "-gate", gate, "-pace=4000", "-Dmapreduce.job.reduces=12", "-Dmapreduce.reduce.speculative=false")...)
	testkit.Must(g.t, err)
	g.until(id, "is at its gate", func(a []jobclient.Attempt) bool {
		return len(those(a, "_r_", "SUCCEEDED")) > 0 && len(those(a, "_r_", "RUNNING")) == 6
	})
	app, err := ask[jobclient.Application](g, "job", "-status", id)
	testkit.Must(g.t, err)
	return id, hostAt(app.MasterNode), func() { testkit.Must(g.t, os.WriteFile(gate+".open", nil, 0o666)) }
}

// restart waits for an attempt of a phase to start after a time, and returns how long after.
func (g *grid) restart(id, phase string, after time.Time) (took time.Duration) {
	g.until(id, "starts work again", func(attempts []jobclient.Attempt) bool {
		for _, a := range attempts {
			if late := a.Started.Sub(after); strings.Contains(a.ID, phase) && late > 0 && (took == 0 || late < took) {
				took = late
			}
		}
		return took > 0
	})
	return took
}

func TestFaultRecoveryFromALostNode(t *testing.T) {
	t.Parallel()
	g, jobs := startGrid(t), 0
	writeTrial(t, g.work, 6, "")
	for _, harm := range harms {
		measure(t, "A node is "+harm.name+": until its maps start again", func() time.Duration {
			var id, master, victim string
			var open func()
			var maps []jobclient.Attempt
			for victim == "" { // until some map has run away from the master
				jobs++
				id, master, open = g.held(fmt.Sprint("out", jobs))
				maps = those(g.until(id, "answers", func(a []jobclient.Attempt) bool { return len(a) > 0 }), "_m_", "SUCCEEDED")
				if i := slices.IndexFunc(maps, func(a jobclient.Attempt) bool { return hostAt(a.Node) != master }); i >= 0 {
					victim = hostAt(maps[i].Node)
				} else {
					open()
					g.finished(id, "scatter", fmt.Sprint("out", jobs))
				}
			}
			harmed, undo := time.Now(), harm.start(g, victim)
			took := g.restart(id, "_m_", harmed)
			// No reducer has yet missed them, and all of the node's maps are redone.
			redone := len(maps) + len(slices.DeleteFunc(maps, func(a jobclient.Attempt) bool { return hostAt(a.Node) != victim }))
			g.until(id, "has redone the node's maps", func(a []jobclient.Attempt) bool { return len(those(a, "_m_", "SUCCEEDED")) == redone })
			open()
			undo() // and its reducers, which read other map output, wake to an open gate
			g.finished(id, "scatter", fmt.Sprint("out", jobs))
			return took
		})
	}
}

func TestFaultRecoveryFromALostMaster(t *testing.T) {
	t.Parallel()
	g, jobs := startGrid(t), 0
	writeTrial(t, g.work, 6, "")
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		measure(t, fmt.Sprintf("A master is %v: until tasks run again", signal), func() time.Duration {
			jobs++
			id, _, open := g.held(fmt.Sprint("out", jobs))
			harmed := time.Now()
			signalAll(t, containerProcesses(masterOf(id, 1)), signal)
			took := g.restart(id, "_r_", harmed)
			open()
			attempts := g.finished(id, "scatter", fmt.Sprint("out", jobs))
			testkit.Equal(t, len(those(attempts, "_r_", "SUCCEEDED")), 12)
			return took
		})
	}
}

func TestFaultPausesCostNothing(t *testing.T) {
	t.Parallel()
	g := startGrid(t)
	writeTrial(t, g.work, 6, "")
	id, err := g.submit("trial", "out", append(frail, "-pace=30000", "-linger=10000", "-Dmapreduce.job.reduces=6")...)
	testkit.Must(t, err)
	g.until(id, "runs", func(a []jobclient.Attempt) bool { return len(a) >= 6 })
	for _, hosts := range [][]string{{"n1"}, {g.leader()}, {"n2", "n3"}, daemonHosts} {
		for _, host := range hosts {
			time.AfterFunc(5*time.Second, g.freeze(host))
		}
		time.Sleep(7 * time.Second)
	}
	attempts := g.finished(id, "trial", "out")
	// A busy machine may add to a pause until a task straggles, and gets a copy.
	if first := slices.DeleteFunc(slices.Clone(attempts), func(a jobclient.Attempt) bool { return a.Speculative }); len(first) != len(those(attempts, "_", "SUCCEEDED")) {
		t.Errorf("work was redone: %+v", attempts)
	}
	g.lostNothing()
}

func (g *grid) lostNothing() {
	for _, host := range managerHosts {
		if log := readFile(g.t, g.dir, host+".log"); strings.Contains(log, "Lost a node") || strings.Contains(log, "fallen silent") {
			g.t.Errorf("%s:\n%s", host, log)
		}
	}
}

func TestFaultBlockedUDPIsReportedAndNothingFlaps(t *testing.T) {
	t.Parallel()
	g := startGrid(t)
	g.ip("-n %sn1 rule add to %s ipproto udp blackhole", g.prefix, ipOf("n2"))
	g.ip("-n %sn2 rule add to %s ipproto udp blackhole", g.prefix, ipOf("n1"))
	writeTrial(t, g.work, 6, "")
	id, err := g.submit("trial", "out", append(frail, "-pace=20000")...)
	testkit.Must(t, err)
	eventually(t, "the block is reported", func() bool {
		return strings.Contains(readFile(t, g.dir, "n1.log"), "UDP is blocked to or from "+ipOf("n2"))
	})
	g.finished(id, "trial", "out")
	g.lostNothing()
	testkit.Equal(t, strings.Contains(readFile(t, g.dir, "n3.log"), "UDP is"), false)
}

func TestFaultDiskFillsInMidJob(t *testing.T) {
	t.Parallel()
	g := startGrid(t)
	writeTrial(t, g.work, 6, "")
	id, err := g.submit("trial", "out", append(frail, "-pace=15000")...)
	testkit.Must(t, err)
	g.until(id, "maps on the node", func(a []jobclient.Attempt) bool {
		return slices.ContainsFunc(those(a, "_m_", "RUNNING"), func(a jobclient.Attempt) bool { return hostAt(a.Node) == "n2" })
	})
	empty := g.fill("n2")
	killed := those(g.finished(id, "trial", "out"), "_m_", "KILLED")
	if len(killed) == 0 || hostAt(killed[0].Node) != "n2" {
		t.Errorf("these were killed: %+v", killed)
	}
	eventually(t, "the node is unhealthy", func() bool {
		nodes, _ := ask[[]jobclient.Node](g, "node", "-list", "-states", "UNHEALTHY")
		return len(nodes) == 1 && strings.Contains(nodes[0].HealthReport, "too full")
	})
	empty()
	g.awaitHealth()
}
