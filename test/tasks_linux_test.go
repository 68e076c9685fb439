package test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/jobclient"
)

// frail makes a job fail if a loss is counted against a task or a master.
var frail = []string{"-Dmapreduce.map.maxattempts=1", "-Dmapreduce.reduce.maxattempts=1", "-Dmapreduce.am.max-attempts=1"}

func newMarker(t *testing.T) string { return "-Dmarker=" + filepath.Join(openDir(t), "marker") }

func signalAll(t *testing.T, pids []int, signal syscall.Signal) {
	t.Helper()
	testkit.Equal(t, len(pids) > 0, true)
	for _, pid := range pids {
		testkit.Must(t, syscall.Kill(pid, signal))
	}
}

func TestSilentTaskTimesOutAndASlowOneDoesNot(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1)
	writeTrial(t, c.work, 1, "PLOD HANG")
	attempts := c.finished(c.job("trial", newMarker(t), "-Dmapreduce.task.timeout=1000", "-pace=3000", "in", "out"), "trial")
	failed := those(attempts, "_m_", "FAILED")
	testkit.Equal(t, len(failed), 1)
	testkit.Fails(t, errors.New(failed[0].Diagnostics), "no sign of life for 1s while mapping in/0", "mapreduce.task.timeout", "main.hangForever")
	testkit.Equal(t, failed[0].Progress, 0.99) // it had read all of its input
}

func TestTaskThatOutgrowsItsMemoryGetsMoreUpToACap(t *testing.T) {
	t.Parallel()
	t.Run("by the kernel, where it may", func(t *testing.T) { outgrow(t, startCluster(t, 1, 1)) })
	t.Run("by polling", func(t *testing.T) {
		c := startCluster(t, 1, 1, "-Dyarn.nodemanager.resource.memory.enabled=false", "-Dyarn.nodemanager.resource.cpu.enabled=false")
		testkit.Equal(t, c.site(named("rm")).fields("/ws/v1/cluster/nodes", "nodes.node", "0.memoryLimit", "0.cpuLimit"), "polling none")
		outgrow(t, c)
	})
}

func outgrow(t *testing.T, c *cluster) {
	t.Parallel()
	const small = "-Dmapreduce.map.memory.mb=100"
	writeTrial(t, c.work, 1, "CHILD RESERVE")
	p := c.job(append(append([]string{"trial", small, "-hog=130"}, frail...), "in", "out")...)
	testkit.Equal(t, len(those(c.finished(p, "trial"), "_m_", "FAILED")), 1)
	testkit.Fails(t, errors.New(p.stderr.String()), "where it had been granted 100 MB; set mapreduce.map.memory.mb to more than 100")

	writeTrial(t, c.work, 1, "HOG")
	c.job("trial", small, "-hog=300", "-Dmapreduce.task.memory.max.mb=150", "-Dmapreduce.map.maxattempts=1", "in", "capped").exits(t, 1, "to more than 150")
	c.bobbin("run", "-memory", "64", "-files", filepath.Join(bin, "jobs"), "--", "./jobs", "hog", "130").exits(t, 1, "granted 64 MB", "-memory")
}

func TestJobKeepsOffANodeThatKeepsFailing(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2, "-Dyarn.nodemanager.resource.cpu-vcores=4")
	writeTrial(t, c.work, 8, "")
	bad := c.port("nm1", "port")
	attempts := c.finished(c.job("trial", "-bad="+bad[strings.Index(bad, ":")+1:], "-Dmarker="+openDir(t), "-pace=1000", "-Dmapreduce.job.reduces=40", "in", "out"), "trial")
	testkit.Equal(t, len(those(attempts, "_m_", "FAILED")) >= 3, true)
	for _, a := range those(attempts, "_r_", "SUCCEEDED") { // which would not have failed there
		testkit.Equal(t, a.Node, c.port("nm2", "port"))
	}
}

func TestNextMasterKeepsFinishedWork(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2, oneCore)
	writeTrial(t, c.work, 2, "")
	p, open := c.gated(append(frail, "-Dmapreduce.job.reduces=2")...)
	id := p.jobID(t)
	c.seen(id, "_r_", "SUCCEEDED", 1)
	for attempt := 1; attempt <= 3; attempt++ {
		c.until(id, "has its next master", func(a jobclient.Application) bool { return a.Attempts == attempt && a.State == "RUNNING" })
		signalAll(t, containerProcesses(masterOf(id, attempt)), syscall.SIGKILL)
	}
	open()
	attempts := c.finished(p, "scatter")
	testkit.Equal(t, []int{len(those(attempts, "_m_", "SUCCEEDED")), len(those(attempts, "_r_", "SUCCEEDED"))}, []int{2, 2})
	testkit.Equal(t, testkit.Names(t, c.work), []string{"in", "out"})
}

func TestNextMasterFetchesFromNodesWhereItHasNoContainer(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 4, oneCore)
	writeTrial(t, c.work, 4, "")
	p, open := c.gated(append(frail, "-Dmapreduce.job.reduces=2", "-pace=1000")...)
	id := p.jobID(t)
	c.seen(id, "_r_", "SUCCEEDED", 1)
	signalAll(t, containerProcesses(masterOf(id, 1)), syscall.SIGKILL)
	c.until(id, "has its next master", func(a jobclient.Application) bool { return a.Attempts == 2 })
	open()
	testkit.Equal(t, len(those(c.finished(p, "scatter"), "_m_", "SUCCEEDED")), 4)
}

func TestCommandThatADrainCutsShortRunsAgain(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1, "-Dbobbin.nodemanager.drain.seconds=2")
	log := filepath.Join(c.work, "log")
	testkit.Files{"log": ""}.Write(t, c.work)
	id := c.bobbin("run", "-detach", "--", "sh", "-c", "trap 'exit 0' TERM; echo start >>"+log+"; [ $(wc -l <"+log+") -ge 2 ] || { sleep 600 & wait; }; echo done >>"+log).text(t)
	eventually(t, "it runs", func() bool { return readFile(t, log) != "" })
	c.start("-nodemanagers", "2")
	c.bobbin("rmadmin", "-drain", c.port("nm1", "port")).exits(t, 0)
	c.bobbin("job", "-wait", id).exits(t, 0)
	testkit.Equal(t, strings.HasSuffix(readFile(t, log), "start\ndone\n"), true)
}

func TestNextMasterOfACommandRunsOnlyWhatHadNotEnded(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1, oneCore)
	log := filepath.Join(c.work, "log")
	id := c.bobbin("run", "-detach", "-n", "3", "--", "sh", "-c", "echo $BOBBIN_INDEX >>"+log+"; [ $BOBBIN_INDEX$BOBBIN_ATTEMPT != 20 ] || sleep 600").text(t)
	c.until(id, "is at its last copy", func(a jobclient.Application) bool { return a.Progress > 0.6 && readFile(t, log) == "0\n1\n2\n" })
	signalAll(t, containerProcesses(masterOf(strings.Replace(id, "application", "job", 1), 1)), syscall.SIGKILL)
	c.bobbin("job", "-wait", id).exits(t, 0)
	testkit.Equal(t, readFile(t, log), "0\n1\n2\n2\n")
}

func TestNextMasterOfACommandCountsEarlierFailures(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1, "-Dyarn.nodemanager.resource.cpu-vcores=2")
	log := filepath.Join(c.work, "log")
	// Copy 1 ends only once copy 0 runs again, so its progress shows that the leader has heard of the failure.
	script := `cd "$0"; [ $BOBBIN_INDEX = 0 ] || { until [ -e again ]; do sleep 0.05; done; exit; }
		echo $BOBBIN_ATTEMPT >>log; [ $BOBBIN_ATTEMPT != 1 ] || { touch again; sleep 600; }; exit 7`
	id := c.bobbin("run", "-detach", "-n", "2", "-retries", "1", "--", "sh", "-c", script, c.work).text(t)
	c.until(id, "has finished a copy", func(a jobclient.Application) bool { return a.Progress > 0.4 })
	signalAll(t, containerProcesses(masterOf(strings.Replace(id, "application", "job", 1), 1)), syscall.SIGKILL)
	c.until(id, "has failed", func(a jobclient.Application) bool { return strings.Contains(a.Diagnostics, "copy 0 failed") })
	testkit.Equal(t, readFile(t, log), "0\n1\n2\n")
}

func TestRerunOfARandomMapLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2, oneCore)
	writeTrial(t, c.work, 2, "")
	p, open := c.gated(append(frail, "-Dmapreduce.job.reduces=6")...)
	id := p.jobID(t)
	c.seen(id, "_r_", "SUCCEEDED", 1)
	outputs, _ := filepath.Glob(filepath.Join(c.dir, "nm*", "apps", "*", "shared", "m_000000_0"))
	data := []byte(readFile(t, outputs[0]))
	for i := 100; i < len(data)-100; i += 50 {
		data[i] ^= 1
	}
	testkit.Must(t, os.WriteFile(outputs[0], data, 0o600))
	open()
	testkit.Equal(t, len(those(c.finished(p, "scatter"), "_r_", "SUCCEEDED")) > 6, true)
	testkit.Fails(t, errors.New(p.stderr.String()), "Maps will run again", "fails its checksum")
	testkit.Fails(t, errors.New(readFile(t, c.dir, "rm1.log")), "Node UNHEALTHY", "has failed its checksum")
}

func TestEveryNodeIsReplacedAndNoMapIsRedone(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2, oneCore, "-Dbobbin.nodemanager.drain.seconds=4")
	writeTrial(t, c.work, 2, "")
	p, open := c.gated(append(frail, "-Dmapreduce.job.reduces=6", "-Dmapreduce.reduce.speculative=false")...)
	c.start("-nodemanagers", "4")
	c.bobbin("rmadmin", "-drain", c.port("nm1", "port")).exits(t, 0)
	second := c.daemons()[2]
	testkit.Must(t, syscall.Kill(second.PID, syscall.SIGTERM))
	eventually(t, "both have exited", func() bool { return !c.daemons()[1].Running && !c.daemons()[2].Running })
	open()
	attempts := c.finished(p, "scatter")
	testkit.Equal(t, []int{len(those(attempts, "_m_", "SUCCEEDED")), len(those(attempts, "_m_", "KILLED"))}, []int{2, 0})
	testkit.Equal(t, strings.Count(c.bobbin("node", "-list", "-all").text(t), "SHUTDOWN"), 2)
}

func TestFailedTasksLogsOutliveTheirNode(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1)
	testkit.Files{"in": "EXIT\n"}.Write(t, c.work)
	id := c.job("count", "-Dmapreduce.map.maxattempts=1", "in", "out").exits(t, 1).jobID(t)
	c.kill(named("nm"))
	testkit.Fails(t, errors.New(c.bobbin("logs", id).exits(t, 1, "the logs are missing from").stdout.String()), "last words", "exited with code 3")
}
