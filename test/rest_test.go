//go:build unix

package test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/localcluster"
	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/jobclient"
)

const (
	appsPath = "/ws/v1/cluster/apps"
	jobsPath = "/ws/v1/history/mapreduce/jobs"
)

// A site is a web port, and a token to show it. Every reply is checked against the OpenAPI document.
type site struct {
	t          *testing.T
	url, token string
	header     http.Header
}

func (c *cluster) site(matches func(localcluster.Daemon) bool) site {
	daemons := c.daemons()
	return site{t: c.t, url: daemons[slices.IndexFunc(daemons, matches)].URL, token: c.bobbin("token").text(c.t)}
}

func follower(d localcluster.Daemon) bool { return d.Role == "resourcemanager" && !d.Leader }

func (s site) as(token string) site { return site{s.t, s.url, token, s.header} }

func (s site) with(name, value string) site {
	header := http.Header{name: {value}}
	maps.Copy(header, s.header)
	return site{s.t, s.url, s.token, header}
}

func (s site) open(method, path, body string) *http.Response {
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	testkit.Must(s.t, err)
	if maps.Copy(request.Header, s.header); s.token != "" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	testkit.Must(s.t, err)
	response.Body = &checkedBody{t: s.t, response: response, ReadCloser: response.Body}
	return response
}

func (s site) call(method, path, body string) (int, string) {
	response := s.open(method, path, body)
	return response.StatusCode, finish(s.t, response)
}

// finish reads a reply to its end.
func finish(t *testing.T, response *http.Response) string {
	t.Helper()
	text, err := io.ReadAll(response.Body)
	testkit.Must(t, errors.Join(err, response.Body.Close()))
	return string(text)
}

// answers checks a reply's status, and that it has some phrases.
func (s site) answers(method, path, body string, status int, phrases ...string) string {
	s.t.Helper()
	got, text := s.call(method, path, body)
	if got != status {
		s.t.Fatalf("%s %s: got %d, want %d: %s", method, path, got, status, text)
	}
	testkit.Fails(s.t, errors.New(text), phrases...)
	return text
}

func (s site) get(path string, status int, phrases ...string) string {
	s.t.Helper()
	return s.answers(http.MethodGet, path, "", status, phrases...)
}

// fields returns the values, joined by spaces, at dotted names under one of a reply.
func (s site) fields(path, under string, names ...string) string {
	s.t.Helper()
	return fields(s.t, s.get(path, http.StatusOK), under, names...)
}

func fields(t *testing.T, text, under string, names ...string) string {
	t.Helper()
	decoder, values := json.NewDecoder(strings.NewReader(text)), []string{}
	var reply any
	decoder.UseNumber()
	testkit.Must(t, decoder.Decode(&reply))
	for _, name := range names {
		value := reply
		for step := range strings.SplitSeq(strings.TrimPrefix(under+"."+name, "."), ".") {
			switch v := value.(type) {
			case map[string]any:
				value = v[step]
			case []any:
				if value = nil; step == "#" {
					value = len(v)
				} else if i, _ := strconv.Atoi(step); i < len(v) {
					value = v[i]
				}
			}
		}
		values = append(values, fmt.Sprint(value))
	}
	return strings.Join(values, " ")
}

// becomes waits until fields gives what is wanted.
func (s site) becomes(want, path, under string, names ...string) {
	s.t.Helper()
	eventually(s.t, fmt.Sprintf("%s has %v of %q", path, names, want), func() bool { return s.fields(path, under, names...) == want })
}

func (s site) kill(path string, status int, phrases ...string) {
	s.t.Helper()
	s.answers(http.MethodPut, path+"/state", `{"state":"KILLED"}`, status, phrases...)
}

// idOf turns an application's ID or a job's into that of one of its parts.
func idOf(kind, id, suffix string) string {
	_, numbers, _ := strings.Cut(id, "_")
	return kind + "_" + numbers + suffix
}

func TestRESTFollowsAJobFromAnyMember(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 1, oneCore, "-Dyarn.nodemanager.resource.memory-mb=4096")
	s := c.site(follower)
	testkit.Equal(t, s.get("/ws/v1/cluster/apps", 200), "{\"apps\":{}}\n")
	testkit.Equal(t, s.fields("//ws/v1/cluster/", "clusterInfo", "state", "haState"), "STARTED STANDBY")
	testkit.Equal(t, c.site(func(d localcluster.Daemon) bool { return d.Leader }).fields("/ws/v1/cluster/info", "clusterInfo", "haState"), "ACTIVE")

	testkit.Files{"in": "A B STALL\n"}.Write(t, c.work)
	p, resume := c.stalled("-Dmapreduce.job.name=<b>loom", "-Dmy.password=hush", "-Dmy.tint=red", "in", "out")
	job := p.jobID(t)
	id := strings.Replace(job, "job", "application", 1)
	app, live, past := "/ws/v1/cluster/apps/"+id, "/proxy/"+id+"/ws/v1/mapreduce/jobs", "/ws/v1/history/mapreduce/jobs"
	eventually(t, "the reducer is seen to run", func() bool {
		return s.fields(live+"/"+job, "job", "state", "mapProgress", "mapsCompleted", "reducesRunning", "reducesPending") == "RUNNING 100 1 1 0"
	})
	testkit.Equal(t, s.fields(app, "app", "name", "state", "finalStatus", "applicationType", "runningContainers", "allocatedVCores", "finishedTime"),
		"<b>loom RUNNING UNDEFINED MAPREDUCE 2 1 0")
	node := c.port("nm1", "port")
	testkit.Equal(t, s.fields(app+"/appattempts", "appAttempts.appAttempt", "#", "0.id", "0.nodeId"), "1 1 "+node)
	c.bobbin("logs", "-applicationId", id, "-containerId", s.fields(app+"/appattempts", "appAttempts.appAttempt", "0.containerId")).exits(t, 0)
	testkit.Equal(t, s.fields("/ws/v1/cluster/nodes/"+node, "node", "state", "numContainers", "availableVirtualCores", "nodeHTTPAddress"), "RUNNING 2 0 "+c.port("nm1", "webPort"))
	testkit.Equal(t, s.get("/ws/v1/cluster/nodes?states=lost,Unhealthy", 200), "{\"nodes\":{}}\n")

	// A second has no room, says so, and is killed.
	second := c.bobbin("run", "-detach", "--", "true").text(t)
	c.until(second, "waits", func(a jobclient.Application) bool { return a.State == "RUNNING" && a.Waiting != "" })
	s.get("/ws/v1/cluster/apps/"+second, 200, `"waiting":"no node has room`)
	s.get("/ws/v1/bobbin/apps/"+second+"/waiting", 200, `{"waiting":"no node has room`)
	testkit.Equal(t, s.fields("/ws/v1/cluster/metrics", "clusterMetrics", "appsRunning", "totalMB", "containersAllocated", "containersPending", "pendingMB", "activeNodes"), "2 4096 3 1 256 1")
	testkit.Equal(t, s.fields("/ws/v1/cluster/scheduler", "scheduler.schedulerInfo.queues.queue.0", "queueName", "usedCapacity", "numApplications"), "default 100 2")
	for range 2 {
		s.answers(http.MethodPut, "/ws/v1/cluster/apps/"+second+"/state", `{"state":"KILLED","diagnostics":"not now"}`, 200, `{"state":"KILLED"}`)
	}
	s.get("/ws/v1/cluster/apps/"+second, 200, "not now")

	events := s.open(http.MethodGet, "/ws/v1/bobbin/apps/"+job+"/events", "") // whose head comes with the first event
	resume()
	first, last, _ := strings.Cut(finish(t, events), "event: end\n")
	testkit.Fails(t, errors.New(first), "event: progress\ndata: {", `"state":"RUNNING"`)
	testkit.Fails(t, errors.New(last), `"finalStatus":"SUCCEEDED"`)

	p.exits(t, 0)
	testkit.Equal(t, s.fields(app, "app", "state", "finalStatus", "progress", "runningContainers"), "FINISHED SUCCEEDED 100 -1")
	testkit.Equal(t, s.fields(app, "app.timeouts", "timeout.#")+s.fields(app+"?deSelects=timeouts,resourceRequests", "app", "timeouts"), "1<nil>")
	for _, jobs := range []string{live, past} {
		testkit.Equal(t, s.fields(jobs, "jobs.job", "#", "0.id"), "1 "+job)
		testkit.Equal(t, s.fields(jobs+"/"+job, "job", "state", "mapsTotal", "mapsCompleted", "reducesCompleted", "reducesRunning"), "SUCCEEDED 1 1 1 0")
		s.get(jobs+"/"+job+"/counters", 200, `"counterGroupName":"org.apache.hadoop.mapreduce.TaskCounter"`, `"mapCounterValue":3,"name":"MAP_OUTPUT_RECORDS","reduceCounterValue":0,"totalCounterValue":3}`)
		testkit.Equal(t, strings.Contains(s.get(jobs+"/"+job+"/conf", 200, `"value":"red"`, "my.password"), "hush"), false)
	}
	testkit.Equal(t, s.fields("/ws/v1/cluster/appstatistics?states=finished,killed&applicationTypes=MapReduce", "appStatInfo.statItem", "0.state", "0.type", "0.count", "1.count"),
		"FINISHED mapreduce 1 0")
	started := s.fields("/ws/v1/cluster/apps/"+second, "app", "startedTime")
	for filter, want := range map[string]string{
		"": "2 " + id, "limit=1": "1 " + second, "states=finished&states=failed": "1 " + id, "finalStatus=KILLED": "1 " + second, "queue=default": "2 " + id,
		"applicationTypes=command": "1 " + second, "name=true": "1 " + second, "startedTimeBegin=" + started: "1 " + second,
		"user=absent": "", "finishedTimeEnd=1": "", "applicationTags=any": "",
	} {
		testkit.Equal(t, filter+": "+s.fields("/ws/v1/cluster/apps?"+filter, "apps.app", "#", "0.id"), filter+": "+cmp.Or(want, "<nil> <nil>"))
	}
}

func TestRESTRefusesAndSaysWhy(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 1)
	s := c.site(follower)
	testkit.Files{"in": "warp\n"}.Write(t, c.work)
	job := c.bobbin("jar", "wordcount", "in", "out").exits(t, 0).jobID(t)
	command := c.bobbin("run", "-detach", "--", "sleep", "600").text(t)
	const apps, jobs = "/ws/v1/cluster/apps", "/ws/v1/history/mapreduce/jobs/"
	for path, phrase := range map[string]string{
		"/nonsense": "is not an ID", "?states=asleep": "states: ", "?limit=0": "limit: ", "?limit=x": "limit: ", "?name=100%": "malformed", "?queue=other": "no queue",
		"?startedTimeBegin=2&startedTimeEnd=1": "is after", "?finishedTimeEnd=-1": "finishedTimeEnd: ", "?deSelects=name": "deSelects: ",
		"/" + command + "/timeouts/BEDTIME": "LIFETIME", "/" + command + "/appattempts/1": "is not an ID",
		"/" + job + "/appattempts/" + idOf("appattempt", job, "_000001") + "/containers/1": "is not an ID",
	} {
		s.get(apps+path, 400, `{"RemoteException":{"exception":"BadRequestException"`, phrase)
	}
	for _, path := range []string{apps + "/application_1_0001", jobs + command, jobs + command + "/conf", "/proxy/" + command + "/ws/v1/mapreduce/jobs/" + job, "/ws/v1/cluster/nodes/a:1", "/ws/v2",
		"/proxy/" + command + "/ws/v1/mapreduce/info", apps + "/" + job + "/appattempts/" + idOf("appattempt", job, "_000002")} {
		s.get(path, 404, "NotFoundException")
	}
	state := apps + "/" + command + "/state"
	s.answers(http.MethodPut, state, `{"state":"FAILED"}`, 400, "only KILLED")
	s.answers(http.MethodPut, state, `state=KILLED`, 400, "not JSON")
	s.answers(http.MethodPut, state, `{"state":"KILLED"} and more`, 400, "not JSON")
	s.answers(http.MethodPut, state, `{"state":9}`, 400, "state: it cannot be a JSON number")
	foreign := s.with("Sec-Fetch-Site", "cross-site")
	foreign.kill(apps+"/"+command, 403, "another site")
	foreign.post(403, "job=wordcount")
	s.answers(http.MethodPut, state, `{"state":"KILLED","diagnostics":"`+strings.Repeat("x", 70_000)+`"}`, 413, "64 KiB")
	s.answers(http.MethodPost, state, `{"state":"KILLED"}`, 405, "does not take POST")

	user, viewer := s.as(c.token("weaver", "user")), s.as(c.token("screen", "viewer"))
	testkit.Equal(t, user.get(apps, 200), "{\"apps\":{}}\n")
	user.get(jobs+job, 403)
	user.get("/ws/v1/bobbin/apps/"+job+"/events", 403)
	viewer.get(jobs+job, 200, "SUCCEEDED")
	for _, other := range []site{user, viewer} {
		other.get(jobs+job+"/counters", 403)
		other.get(jobs+job+"/conf", 403)
		other.answers(http.MethodPut, state, `{"state":"KILLED"}`, 403)
	}
	passing := c.token("passing", "viewer")
	events := s.as(passing).open(http.MethodGet, "/ws/v1/bobbin/apps/"+command+"/events", "")
	c.bobbin("token", "revoke", strings.Fields(strings.Split(as(passing, c.bobbin("token", "list")).text(t), "\n")[1])[0]).exits(t, 0)
	testkit.Fails(t, errors.New(finish(t, events)), "event: interrupted\n", "revoked")
	s.answers(http.MethodPut, state, `{"state":"KILLED","diagnostics":"private words"}`, 200)
	s.get(apps, 200, "private words")
	testkit.Equal(t, strings.Contains(viewer.get(apps, 200, command), "private words"), false)
	for _, path := range []string{apps, "/ws/v1/cluster/info", "/metrics", "/ws/v1/bobbin/prometheus/nodes", "/ws/v1/bobbin/openapi.json"} {
		s.as("").get(path, 401, "needs a token")
		s.as("forged").get(path, 401, "damaged")
	}
	basic, err := http.Get(strings.Replace(s.url, "//", "//any:"+viewer.token+"@", 1) + apps)
	testkit.Must(t, err)
	testkit.Must(t, basic.Body.Close())
	testkit.Equal(t, basic.StatusCode, 200)

	node := c.site(named("nm"))
	node.as("").get("/metrics", 401)
	node.as("forged").get("/metrics", 401)
	node.as(user.token).get("/metrics", 403)
	user.get("/metrics", 403)
	node.as(viewer.token).get("/metrics", 200, "\nbobbin_node_healthy 1\n", `bobbin_node_containers_ended_total{outcome="failed"} 0`)
	c.site(func(d localcluster.Daemon) bool { return d.Leader }).get("/metrics", 200, `bobbin_records_total{stage="map_output"} 1`+"\n",
		`bobbin_applications_finished_total{outcome="killed"} 1`+"\n", `bobbin_job_last_success_duration_seconds{name="wordcount"}`)

	// With no majority there is no status, and there are still metrics.
	c.kill(func(d localcluster.Daemon) bool { return d.Role == "resourcemanager" && d.URL != s.url })
	s.get(apps, 503, "leader")
	viewer.get("/metrics", 200, "\nbobbin_raft_leader 0\n")
}
