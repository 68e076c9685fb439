//go:build unix

package test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/localcluster"
	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/jobclient"
)

const oneCore = "-Dyarn.nodemanager.resource.cpu-vcores=1"

func TestClusterGivesLocalModesBytesAndCounters(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 3, oneCore)
	checkHadoopCases(t, "-config", c.config())

	writeDistinct(t, c.work, 400_000)
	testkit.Files{"more/a \xff": "warp \xfe\n", "more/empty": ""}.Write(t, c.work)
	for i, args := range [][]string{
		{"count", "-Dmapreduce.job.reduces=3", "-Dmapreduce.map.memory.mb=64", "in", "more"},
		{"offsets", "-Dmapred.max.split.size=3000000", "in", "more"},
		{"hotkey", "-Dmapred.max.split.size=1000000", "in"},
	} {
		here, there := fmt.Sprint("local", i), fmt.Sprint("yarn", i)
		local := testJob(t, c.work, append(args, here)...).exits(t, 0)
		yarn := c.job(append(args, there)...).exits(t, 0, " map 100%")
		testkit.Equal(t, testkit.Read(t, filepath.Join(c.work, there)), testkit.Read(t, filepath.Join(c.work, here)))
		for _, name := range []string{"Map input records", "Map output records", "Bytes Read", "Bytes Written"} {
			testkit.Equal(t, yarn.counter(t, name), local.counter(t, name))
		}
		testkit.Equal(t, strings.Count(yarn.stderr.String(), "is not UTF-8"), strings.Count(local.stderr.String(), "is not UTF-8"))
	}
	testkit.Equal(t, testkit.Names(t, c.work), []string{"in", "local0", "local1", "local2", "more", "yarn0", "yarn1", "yarn2"})
	eventually(t, "the nodes have cleared the jobs' folders", func() bool {
		left, _ := filepath.Glob(filepath.Join(c.dir, "nm*", "apps", "application*"))
		return len(left) == 0
	})
}

func TestFailuresOnAClusterSayWhy(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2, oneCore)
	testkit.Files{"once": "ONCE\n", "differently": "fine\nDIFFERENTLY\n", "exit": "EXIT\n"}.Write(t, c.work)
	marker := func() string { return "-Dmarker=" + filepath.Join(t.TempDir(), "marker") }

	retried := c.job("count", marker(), "once", "out").exits(t, 0, "Status : FAILED on 127.0.0.1:", "the first failure")
	testkit.Equal(t, []int64{retried.counter(t, "Failed map tasks"), retried.counter(t, "Map output records")}, []int64{1, 1})
	nodes := map[string]string{}
	testkit.Must(t, c.Logs(t.Context(), retried.jobID(t), jobclient.LogOptions{}, func(chunk jobclient.LogChunk) error {
		if said := regexp.MustCompile(`first: \w+`).Find(chunk.Data); said != nil {
			nodes[string(said)] = chunk.Node
		}
		return nil
	}))
	if len(nodes) != 2 || nodes["first: true"] == nodes["first: false"] {
		t.Errorf("the retry was not on another node: %v", nodes)
	}

	failed := c.job("count", marker(), "differently", "new").exits(t, 1)
	_, last, _ := strings.Cut(failed.stderr.String(), "failed with state FAILED")
	testkit.Fails(t, errors.New(last), "failed 4 times", "on 127.0.0.1:", "differently at line 2 (byte offset 5)", "the first failure", "standard error:\n\tfirst: true")
	app, err := c.Application(t.Context(), failed.jobID(t))
	testkit.Must(t, err)
	testkit.Equal(t, []string{app.State, app.FinalStatus}, []string{"FINISHED", "FAILED"})

	c.job("count", "-Dmapreduce.map.maxattempts=1", "exit", "new").exits(t, 1, "while reading exit", "exited with code 3", "last words")
	// An executable that lacks the job fails as a master.
	c.job("count", "-Dmapreduce.job.jar="+filepath.Join(bin, "bobbin"), "once", "new").exits(t, 1, "master failed 2 times", `no job "count"`)
	testkit.Equal(t, testkit.Names(t, c.work), []string{"differently", "exit", "once", "out"})
}

func TestKillsAndKeys(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1, "-Dyarn.nodemanager.resource.cpu-vcores=4")
	testkit.Files{"in": "A STALL\n"}.Write(t, c.work)
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		p, _ := c.stalled("-key", "nightly", "in", "out")
		testkit.Must(t, p.Process.Signal(signal))
		p.exits(t, 1, "was killed")
		c.until(p.jobID(t), "is killed, and holds nothing", func(a jobclient.Application) bool { return a.State == "KILLED" && a.Containers == 0 })
		testkit.Equal(t, testkit.Names(t, c.work), []string{"in"})
	}

	// The job outlives its client, and a retry with its key attaches to it, before and after it ends.
	first, resume := c.stalled("-key", "nightly", "in", "out")
	id := first.jobID(t)
	testkit.Must(t, first.Process.Kill())
	first.exits(t, -1)
	retry := c.job("stall", "-key", "nightly", "in", "out").start(t).says(t, "Attaching to")
	resume()
	testkit.Equal(t, retry.exits(t, 0).jobID(t), id)
	testkit.Equal(t, c.job("stall", "-key", "nightly", "absent", "out").exits(t, 0, "Map input records=1").jobID(t), id)
	c.job("stall", "-key", "nightly", "in", "elsewhere").exits(t, 1, "whose output is ", "elsewhere; use another key")

	other, _ := c.stalled("in", "other")
	c.bobbin("job", "-kill", other.jobID(t)).exits(t, 0)
	other.exits(t, 1, "killed by ")
	testkit.Equal(t, testkit.Names(t, c.work), []string{"in", "out"})
}

func TestJobThatWaitsSaysWhy(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1, oneCore)
	testkit.Files{"in": "warp\n"}.Write(t, c.work)
	hog := c.bobbin("run", "-detach", "--", "sleep", "600").text(t)
	c.until(hog, "runs", func(a jobclient.Application) bool { return a.Containers == 2 })
	waiting := c.bobbin("jar", "wordcount", "in", "out").start(t).says(t, "Waiting: no node has room for a container of 1024 MB and 1 vcores")
	c.bobbin("application", "-kill", hog).exits(t, 0)
	waiting.exits(t, 0)

	node := c.daemons()[1]
	testkit.Must(t, syscall.Kill(node.PID, syscall.SIGTERM))
	eventually(t, "the node has left", func() bool { return !c.daemons()[1].Running })
	waiting = c.bobbin("jar", "wordcount", "in", "later").start(t).says(t, "Waiting: no node has joined the cluster")
	testkit.Fails(t, errors.New(c.bobbin("job", "-status", waiting.jobID(t)).text(t)), "PREP", "no node has joined")

	bobbin(t, c.work, "cluster", "start", "-dir", c.dir, "-Dyarn.nodemanager.disk-health-checker.min-free-space-per-disk-mb=999999999").exits(t, 1, "too full")
	waiting.says(t, "its disk is too full")
	c.kill(named("nm"))
	c.start("-Dyarn.nodemanager.disk-health-checker.min-free-space-per-disk-mb=1")
	waiting.exits(t, 0)
}

func TestTwentyJobsOnOneSmallNodeAllFinish(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1, oneCore, "-Dyarn.nodemanager.resource.memory-mb=1400", "-Dyarn.resourcemanager.max-completed-applications=25")
	testkit.Files{"in": "warp\n"}.Write(t, c.work)
	for range 2 {
		var jobs []*process
		for i := range 20 {
			jobs = append(jobs, c.bobbin("jar", "wordcount", "-overwrite", "in", fmt.Sprint("out/", i)).start(t))
		}
		for _, job := range jobs {
			job.exits(t, 0)
		}
	}
	testkit.Equal(t, len(testkit.Names(t, filepath.Join(c.work, "out"))), 20)
	eventually(t, "the history is cut to its limit", func() bool {
		apps, err := c.Applications(t.Context())
		return err == nil && len(apps) == 25
	})
}

func TestJobOverItsShareGivesWorkersBack(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1, "-Dyarn.nodemanager.resource.cpu-vcores=2", "-Dyarn.nodemanager.resource.memory-mb=4096")
	testkit.Files{"in": "warp\n"}.Write(t, c.work)
	long := c.job("dawdle", "-Dmapreduce.job.reduces=2000", "in", "long").start(t)
	both := func(a jobclient.Application) bool { return a.Allocated.VCores == 2 }
	c.until(long.jobID(t), "has the whole node", both)
	c.bobbin("jar", "wordcount", "in", "short").exits(t, 0)
	c.until(long.jobID(t), "has it again", both)
	testkit.Must(t, long.Process.Signal(syscall.SIGINT))
	long.exits(t, 1, "was killed")
}

func alive(pid int) bool {
	state, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) == nil && !strings.Contains(string(state), ") Z ")
}

// escape starts a command whose child leaves its session and its parent, and returns that child's ID.
func (c *cluster) escape(then string) (p *process, pid int) {
	p = c.bobbin("run", "-files", filepath.Join(bin, "jobs"), "--", "sh", "-c", "./jobs escape; "+then).start(c.t).says(c.t, "escaped ")
	_, rest, _ := strings.Cut(p.stderr.String(), "escaped ")
	pid, err := strconv.Atoi(strings.Fields(rest)[0])
	testkit.Must(c.t, err)
	return p, pid
}

func TestNoProcessOutlivesItsContainerOrItsNode(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1)
	p, pid := c.escape("true")
	p.exits(t, 0)
	testkit.Equal(t, alive(pid), false)

	p, pid = c.escape("kill -9 $PPID; sleep 600") // its keeper
	p.exits(t, 137, "was killed")
	testkit.Equal(t, alive(pid), false)

	p, pid = c.escape("trap '' TERM; sleep 600")
	testkit.Equal(t, alive(pid), true)
	testkit.Must(t, p.Process.Signal(syscall.SIGINT))
	p.exits(t, 1, "was killed")
	testkit.Equal(t, alive(pid), false)

	p, pid = c.escape("sleep 600")
	c.kill(named("nm"))
	eventually(t, "the process has ended", func() bool { return !alive(pid) })
	testkit.Must(t, p.Process.Kill())
	p.exits(t, -1)
}

func TestNodesClearOldFilesAndCapLogs(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1, "-Dyarn.nodemanager.log.retain-seconds=1", "-Dyarn.nodemanager.localizer.cache.target-size-mb=0", "-Dbobbin.nodemanager.container-log.size-mb=1")
	id := c.bobbin("run", "-detach", "--", "sh", "-c", "head -c 2000000 /dev/zero; sleep 600").text(t)
	c.until(id, "is killed for its logs", func(a jobclient.Application) bool { return strings.Contains(a.Diagnostics, "passed 1 MiB") })
	eventually(t, "the logs and the cache are cleared", func() bool {
		logs, _ := filepath.Glob(filepath.Join(c.dir, "nm1", "logs", "*"))
		cached, _ := filepath.Glob(filepath.Join(c.dir, "nm1", "cache", "*", "*"))
		return len(logs)+len(cached) == 0
	})
	c.bobbin("logs", id).exits(t, 1, "the logs are missing from 127.0.0.1:", "cleared")
}

func TestJobOutlivesItsLeaderItsNodeAndItsMaster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 2, oneCore)
	testkit.Files{"in": strings.Repeat("RANDOM ", 1000) + "STALL\n"}.Write(t, c.work)
	p, resume := c.stalled("-Dmapreduce.job.reduces=4", "in", "out")
	id := p.jobID(t)

	c.kill(func(d localcluster.Daemon) bool { return d.Leader })
	c.until(id, "is known to the next leader", func(a jobclient.Application) bool { return a.Job.MapProgress == 1 })
	c.kill(named("rm"))
	p.says(t, "Waiting: the cluster's leader is out of reach")
	c.start()
	app, err := c.Application(t.Context(), id)
	testkit.Must(t, err)
	testkit.Equal(t, app.Attempts, 1)

	// The node without the master takes map output or a reducer with it, and then the other takes the master.
	nodes := []string{"nm1", "nm2"}
	if c.port("nm1", "port") == app.MasterNode {
		slices.Reverse(nodes)
	}
	for _, name := range nodes {
		c.kill(named(name))
		c.start()
	}
	c.until(id, "has a second master", func(a jobclient.Application) bool { return a.Attempts == 2 })
	resume()
	p.exits(t, 0)
	testkit.Equal(t, []int64{p.counter(t, "Map output records"), p.counter(t, "Reduce output records")}, []int64{1001, 1001})
	testkit.Equal(t, testkit.Names(t, c.work), []string{"in", "out"})
}

func TestFinishedJobStaysFinishedOnceTheLogIsCompacted(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1, "-Dbobbin.resourcemanager.snapshot.entries=1")
	testkit.Files{"in": "warp\n"}.Write(t, c.work)
	id := c.bobbin("jar", "wordcount", "-key", "once", "in", "out").exits(t, 0).jobID(t)
	eventually(t, "there is a snapshot", func() bool {
		snapshots, _ := filepath.Glob(filepath.Join(c.dir, "rm1", "raft", "snapshots", "*[0-9]"))
		return len(snapshots) > 0
	})
	c.kill(named(""))
	c.start()
	testkit.Equal(t, c.bobbin("jar", "wordcount", "-key", "once", "in", "out").exits(t, 0, "Map input records=1").jobID(t), id)
}
