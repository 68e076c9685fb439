//go:build faults && linux

package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/jobclient"
)

// stopInCommit starts a job with many parts, and stops its master once that has begun to gather them.
func (c *cluster) stopInCommit() (p *process, master int) {
	for range 5 {
		p = c.job("trial", "-overwrite", "-Dmapreduce.job.reduces=3000", "in", "out").start(c.t)
		id := p.jobID(c.t)
		eventually(c.t, "it has a master", func() bool { return len(containerProcesses(masterOf(id, 1))) > 0 })
		master = containerProcesses(masterOf(id, 1))[0]
		first := filepath.Join(c.work, ".bobbin-staging-1c-"+strings.Replace(id, "job", "application", 1)+".1", "new", "part-r-00000")
		for _, err := os.Stat(first); err != nil && alive(master); _, err = os.Stat(first) {
			time.Sleep(time.Millisecond)
		}
		_ = syscall.Kill(master, syscall.SIGSTOP) // it may have finished
		if _, err := os.Stat(first); err == nil {
			return p, master
		}
		_ = syscall.Kill(master, syscall.SIGCONT)
		p.exits(c.t, 0)
	}
	c.t.Fatal("the commit was never caught")
	return nil, 0
}

func TestFaultMasterDiesInMidCommit(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1)
	writeTrial(t, c.work, 1, "")
	p, master := c.stopInCommit()
	c.bobbin("job", "-kill", p.jobID(t)).exits(t, 1, "begun to publish")
	testkit.Must(t, syscall.Kill(master, syscall.SIGKILL))
	testkit.Equal(t, len(c.finished(p, "trial")), 3001)
	testkit.Equal(t, testkit.Names(t, c.work), []string{"in", "out"})
}

func TestFaultFrozenMasterWakesAndPublishesNothing(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2, oneCore)
	writeTrial(t, c.work, 1, "")
	p, master := c.stopInCommit()
	app, err := c.Application(t.Context(), p.jobID(t))
	testkit.Must(t, err)
	// With its node manager frozen too, nothing kills it.
	node := c.daemons()[map[string]int{"nm1": 1, "nm2": 2}[c.nameOf(app.MasterNode)]].PID
	testkit.Must(t, syscall.Kill(node, syscall.SIGSTOP))
	defer syscall.Kill(node, syscall.SIGCONT) //nolint:errcheck // the cluster is stopped next
	c.finished(p, "trial")
	testkit.Must(t, os.RemoveAll(filepath.Join(c.work, "out")))
	testkit.Must(t, syscall.Kill(master, syscall.SIGCONT))
	eventually(t, "the stale master has ended", func() bool { return !alive(master) })
	testkit.Equal(t, testkit.Names(t, c.work), []string{"in"})
}

func TestFaultKillRacesTheCommit(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 1)
	writeTrial(t, c.work, 1, "")
	// The wait homes in on the moment of the commit.
	outcomes := map[string]int{}
	for i, wait := 0, 20*time.Millisecond; i < 60 || len(outcomes) < 2 && i < 300; i++ {
		out := fmt.Sprint("out", i)
		id := c.job("trial", "-detach", "-Dmapreduce.job.reduces=5", "in", out).text(t)
		time.Sleep(wait)
		_, _ = c.Kill(t.Context(), id) // it may be too late
		c.until(id, "has ended", func(a jobclient.Application) bool { return a.FinalStatus != "UNDEFINED" && a.Containers == 0 })
		app, err := c.Application(t.Context(), id)
		testkit.Must(t, err)
		if outcomes[app.FinalStatus]++; app.FinalStatus == "KILLED" {
			testkit.Equal(t, slices.Contains(testkit.Names(t, c.work), out), false)
			wait += wait/8 + time.Millisecond
		} else {
			checkTrial(t, c.work, out, "trial", app.Job)
			wait -= wait / 8
		}
	}
	testkit.Equal(t, []bool{outcomes["KILLED"] > 0, outcomes["SUCCEEDED"] > 0}, []bool{true, true})
}

func TestFaultStragglerIsOvertakenByACopy(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2, oneCore)
	writeTrial(t, c.work, 2, "LAG")
	attempts := c.finished(c.job(append(append([]string{"trial", newMarker(t)}, frail...), "in", "out")...), "trial")
	slow, copied := those(attempts, "_m_000001", "KILLED")[0], those(attempts, "_m_000001", "SUCCEEDED")[0]
	testkit.Equal(t, []any{slow.Diagnostics, copied.Speculative, copied.Node != slow.Node}, []any{"another attempt finished first", true, true})
}
