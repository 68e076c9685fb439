//go:build unix

package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/localcluster"
	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/jobclient"
)

var twoHalves = []string{"root.queues=a,b", "root.a.capacity=50", "root.b.capacity=50"}

// writeQueues writes a capacity-scheduler.xml with two halves, as changed by more of key=value.
func writeQueues(t *testing.T, dir string, changes ...string) string {
	var pairs []string
	for _, property := range append(twoHalves, changes...) {
		key, value, _ := strings.Cut(property, "=")
		pairs = append(pairs, conf.QueuePrefix+key, value)
	}
	path := filepath.Join(dir, "capacity-scheduler.xml")
	testkit.Must(t, os.WriteFile(path, conf.SiteFile(pairs...), 0o666))
	return path
}

func (c *cluster) refresh(changes ...string) *process {
	return c.bobbin("rmadmin", "-refreshQueues", writeQueues(c.t, c.work, changes...))
}

// sleeper returns a command whose copies end only when they are told to, and then as if they had succeeded.
func (c *cluster) sleeper(queue string, options ...string) *process {
	return c.bobbin(append(append([]string{"run", "-detach", "-queue", queue}, options...), "--", "sh", "-c", "trap 'exit 0' TERM; sleep 600 & wait")...)
}

func (c *cluster) holds(id string, workers int) {
	c.t.Helper()
	c.until(id, "has its share", func(a jobclient.Application) bool { return a.Containers == workers+1 })
}

func TestPreemptionCostsNoTaskAndQueuesOutlastALeader(t *testing.T) {
	t.Parallel()
	file := writeQueues(t, t.TempDir(), "root.b.maximum-capacity=50")
	c := startCluster(t, 3, 2, oneCore, "-Dbobbin.scheduler.file="+file, "-Dyarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill=300")

	// A lone user borrows, and a copy that is preempted runs again, though it exits with 0 and has no retries.
	hog := c.sleeper("a", "-n", "2").text(t)
	c.holds(hog, 2)
	c.kill(func(d localcluster.Daemon) bool { return d.Leader })
	owed := c.sleeper("b", "-n", "2").text(t)
	c.holds(owed, 1)
	c.holds(hog, 1)
	c.until(owed, "says what holds it", func(a jobclient.Application) bool {
		return strings.Contains(a.Limited, "root.b is at its maximum-capacity")
	})
	c.bobbin("application", "-kill", owed).exits(t, 0)
	c.holds(hog, 2)

	// The newest container is a job's only worker, in a task that may not fail even once.
	c.bobbin("application", "-kill", hog).exits(t, 0)
	hog = c.sleeper("a").text(t)
	c.holds(hog, 1)
	testkit.Files{"in": "A STALL\n"}.Write(t, c.work)
	job, resume := c.stalled("-Dmapreduce.job.queuename=a", "-Dmapreduce.reduce.maxattempts=1", "in", "out")
	c.bobbin("run", "-queue", "b", "--", "true").exits(t, 0)
	resume()
	job.exits(t, 0, "have been preempted", "Killed reduce tasks=1")
	testkit.Equal(t, testkit.Read(t, filepath.Join(c.work, "out"))["part-r-00000"], "A\t1\nSTALL\t1\n")
	testkit.Equal(t, strings.Contains(job.stderr.String(), "Failed reduce tasks"), false)

	// An admin's refresh outlasts every member, though their own file says otherwise.
	c.refresh("root.b.state=STOPPED").exits(t, 0)
	c.kill(named("rm"))
	c.start()
	c.sleeper("b").exits(t, 1, "root.b is stopped")
	c.bobbin("rmadmin", "-refreshQueues").exits(t, 0)
	c.until(c.sleeper("b", "-lifetime", "1s").text(t), "outlives its lifetime", func(a jobclient.Application) bool {
		return a.State == "KILLED" && strings.Contains(a.Diagnostics, "lifetime of 1 seconds")
	})
}

func TestARefreshChangesAllOrNothing(t *testing.T) {
	t.Parallel()
	bad := writeQueues(t, t.TempDir(), "root.a.capacity=sixty")
	dir := filepath.Join(openDir(t), "cluster")
	t.Cleanup(func() { bobbin(t, filepath.Dir(dir), "cluster", "stop", "-dir", dir).exits(t, 0) })
	bobbin(t, filepath.Dir(dir), "cluster", "start", "-dir", dir, "-Dbobbin.scheduler.file="+bad).exits(t, 1, "root.a.capacity")

	c := startCluster(t, 1, 1, "-Dyarn.nodemanager.resource.cpu-vcores=4")
	c.bobbin("rmadmin", "-refreshQueues").exits(t, 1, "no capacity-scheduler.xml")
	id := c.sleeper("default", "-n", "4").text(t)
	c.holds(id, 4)
	c.refresh().exits(t, 1, "root.default would no longer be a leaf", id)
	beside := []string{"root.queues=a,b,default", "root.default.capacity=0", "root.a.maximum-capacity=50", "root.a.max-parallel-apps=1"}
	c.refresh(append(beside, "root.b.capacity=51")...).exits(t, 1, "root.b.capacity", "add up to 101")
	c.sleeper("a").exits(t, 1, `no queue "a"`)
	c.refresh(append(beside, "root.a.acessible=yes")...).exits(t, 0, "root.a.acessible has no effect")

	c.sleeper("a", "-vcores", "3").exits(t, 1, "could never run", "maximum-capacity of the queue root.a")
	c.bobbin("application", "-movetoqueue", id, "-queue", "a").exits(t, 0)
	c.refresh(beside[2:]...).exits(t, 0)
	next := c.sleeper("a", "-n", "4").text(t)
	c.until(next, "says what holds it", func(a jobclient.Application) bool { return strings.Contains(a.Waiting, "max-parallel-apps is 1") })
	c.bobbin("application", "-kill", id).exits(t, 0)
	c.holds(next, 2)
}

func TestAccessListsHoldForRPCAndREST(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1)
	c.refresh("root.a.acl_submit_applications=alice weavers", "root.a.acl_administer_queue= leads", "root.a.acl_view_applications=auditor",
		"root.b.acl_submit_applications=eve", "queue-mappings=g:weavers:a").exits(t, 0)
	alice, eve, auditor := c.token("alice", "user"), c.token("eve", "user"), c.token("auditor", "user")
	weaver, lead, monitor := c.token("bob", "user", "-groups", "weavers"), c.token("lee", "user", "-groups", "leads"), c.token("monitor", "viewer", "-groups", "leads")
	as(eve, c.sleeper("a")).exits(t, 1, "eve may not submit to the queue root.a")
	as(alice, c.sleeper("b")).exits(t, 1, "alice may not submit to the queue root.b")
	web := c.site(named("rm"))
	fresh := fields(t, web.as(eve).answers("POST", appsPath+"/new-application", "", 200), "", "application-id")
	web.as(eve).answers("POST", appsPath, `{"application-id":"`+fresh+`","queue":"a","am-container-spec":{"commands":{"command":"true"}}}`, 403, "may not submit")

	// A node that is not root serves only admins, so there the job is one's, and is mapped all the same.
	if os.Geteuid() != 0 {
		weaver = c.token("bob", "admin", "-groups", "weavers")
	}
	id := as(weaver, c.bobbin("run", "-detach", "--", "sh", "-c", "echo private; sleep 600")).text(t)
	c.until(id, "runs where it is mapped", func(a jobclient.Application) bool { return a.Queue == "a" && a.Containers == 2 })
	for _, token := range []string{auditor, lead} {
		eventually(t, "the logs are read", func() bool {
			return strings.Contains(as(token, c.bobbin("logs", "-applicationId", id)).text(t), "private")
		})
		web.as(token).get(appsPath+"/"+id, 200)
	}
	for _, token := range []string{alice, eve, monitor} {
		as(token, c.bobbin("logs", "-applicationId", id)).exits(t, 1, "may not read")
	}
	for _, token := range []string{alice, auditor, monitor} {
		as(token, c.bobbin("application", "-kill", id)).exits(t, 1, "may not kill")
		web.as(token).kill(appsPath+"/"+id, 403)
	}
	as(auditor, c.bobbin("application", "-appId", id, "-updatePriority", "5")).exits(t, 1, "may not change the priority")
	as(lead, c.bobbin("application", "-movetoqueue", id, "-queue", "b")).exits(t, 1, "lee may not submit to the queue root.b")
	as(lead, c.refresh()).exits(t, 1, "may not operate")
	as(lead, c.bobbin("application", "-kill", id)).exits(t, 0)
}
