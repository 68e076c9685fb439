//go:build unix

package test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// taskPath is that of a task such as m_000000.
func taskPath(job, task string) string {
	return jobsPath + "/" + idOf("job", job, "") + "/tasks/" + idOf("task", job, "_"+task)
}

func attemptPath(job, task, number string) string {
	return taskPath(job, task) + "/attempts/" + idOf("attempt", job, "_"+task+"_"+number)
}

func TestRESTKillsAnAttemptAndKeepsAKilledJobsTasks(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1)
	s := c.site(named("rm"))
	_, job, _ := c.stalledDriver(s)
	tasks, reducer, first := jobsPath+"/"+job+"/tasks", taskPath(job, "r_000000"), attemptPath(job, "r_000000", "0")
	testkit.Equal(t, s.fields(tasks, "tasks.task", "#", "0.state", "0.successfulAttempt", "1.type", "1.state", "1.finishTime"),
		"2 SUCCEEDED "+idOf("attempt", job, "_m_000000_0")+" REDUCE RUNNING 0")
	testkit.Equal(t, s.fields(tasks+"?type=r", "tasks.task", "#", "0.id"), "1 "+idOf("task", job, "_r_000000"))
	containers := appsPath + "/" + job + "/appattempts/" + idOf("appattempt", job, "_000001") + "/containers"
	testkit.Equal(t, s.fields(containers+"/"+s.fields(first, "taskAttempt", "assignedContainerId"), "container", "allocatedVCores", "nodeId"), "1 "+c.port("nm1", "port"))

	for _, other := range []site{s.as(c.token("weaver", "user")), s.as(c.token("screen", "viewer"))} {
		other.kill(first, 403)
		other.kill(attemptPath(job, "m_000000", "0"), 403)
	}
	s.answers(http.MethodPut, first+"/state", `{"state":"FAILED"}`, 400, "only KILLED")
	s.kill(attemptPath(job, "m_000000", "0"), 200, "SUCCEEDED")
	s.kill(first, 200, "KILLED")
	s.becomes("KILLED RUNNING", reducer+"/attempts", "taskAttempts.taskAttempt", "0.state", "1.state")

	s.kill(appsPath+"/"+job, 200)
	testkit.Equal(t, s.fields(tasks, "tasks.task", "0.state", "1.state"), "SUCCEEDED KILLED")
	testkit.Equal(t, s.fields(reducer+"/attempts", "taskAttempts.taskAttempt", "#", "1.state"), "2 KILLED")
	testkit.Equal(t, s.fields(jobsPath+"/"+job, "job", "state", "mapsCompleted", "reducesRunning", "reducesPending"), "KILLED 1 0 0")
	s.becomes("map[]", containers, "", "containers")
}

func TestRESTGivesCausesAndCountersOnlyToOwners(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1)
	s := c.site(named("rm"))
	testkit.Files{"in": "ONCE warp warp\n"}.Write(t, c.work)
	job := c.job("count", "-Dmarker="+filepath.Join(c.work, "marker"), "in", "out").exits(t, 0).jobID(t)
	owner := s.as(c.token(s.fields("/ws/v1/bobbin/caller", "", "user"), "user"))
	mapper, failed, page := taskPath(job, "m_000000"), attemptPath(job, "m_000000", "0"), "/ws/v1/bobbin/jobs/"+job+"/attempts"
	owner.get(failed, 200, `"state":"FAILED"`, "the first failure")
	testkit.Equal(t, owner.fields(mapper, "task", "state", "successfulAttempt"), "SUCCEEDED "+idOf("attempt", job, "_m_000000_1"))
	testkit.Equal(t, owner.fields(page+"?state=failed&type=m&order=slowest", "", "total", "attempts.0.id"), "1 "+idOf("attempt", job, "_m_000000_0"))
	testkit.Equal(t, owner.fields(page+"?offset=2&limit=1", "", "total", "attempts.#", "attempts.0.type"), "3 1 REDUCE")
	testkit.Equal(t, owner.fields("/ws/v1/bobbin/apps?search="+job+"+COUNT", "", "total", "apps.0.name"), "1 count")

	owner.get(jobsPath+"/"+job+"/counters", 200, `"mapCounterValue":3,"name":"MAP_OUTPUT_RECORDS","reduceCounterValue":0,"totalCounterValue":3}`,
		`"mapCounterValue":0,"name":"REDUCE_OUTPUT_RECORDS","reduceCounterValue":2,"totalCounterValue":2}`)
	owner.get(mapper+"/counters", 200, `"name":"MAP_OUTPUT_RECORDS","value":3}`)
	owner.get(attemptPath(job, "r_000000", "0")+"/counters", 200, `"name":"REDUCE_INPUT_GROUPS","value":2}`)

	stranger, viewer := s.as(c.token("weaver", "user")), s.as(c.token("screen", "viewer"))
	for _, path := range []string{mapper, failed, page, "/ws/v1/bobbin/jobs/" + job + "/skew", "/ws/v1/bobbin/jobs/" + job + "/timeline"} {
		stranger.get(path, 403)
		seen := viewer.get(path, 200)
		testkit.Equal(t, strings.Contains(seen, "first") || strings.Contains(seen, "warp"), false)
	}
	viewer.get(mapper+"/counters", 403)
	viewer.get(failed+"/counters", 403)

	for path, phrase := range map[string]string{
		jobsPath + "/" + job + "/tasks?type=x": "type: ", jobsPath + "/" + job + "/tasks/1": "is not", mapper + "/attempts/1": "is not",
		page + "?limit=1001": "limit: ", page + "?order=any": "order: ", page + "?offset=-1": "offset: ",
	} {
		s.get(path, 400, phrase)
	}
	for _, path := range []string{
		taskPath(job, "m_000001"), attemptPath(job, "m_000000", "2"), mapper + "/attempts/" + idOf("attempt", job, "_r_000000_0"), jobsPath + "/" + job + "/tasks/task_1_0001_m_000000",
	} {
		s.get(path, 404, "has no")
	}
}
