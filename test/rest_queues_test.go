//go:build unix

package test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/localcluster"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// shareAmongTeams gives the cluster the leaves default, data.etl, data.adhoc, which analysts administer, and closed.
func (c *cluster) shareAmongTeams() {
	var pairs []string
	for key, value := range map[string]string{
		"queues": "default,data,closed", "default.capacity": "25", "closed.capacity": "0", "closed.state": "STOPPED",
		"data.capacity": "75", "data.queues": "etl,adhoc", "data.etl.capacity": "3w", "data.etl.maximum-application-lifetime": "3600",
		"data.adhoc.capacity": "1w", "data.adhoc.acl_administer_queue": " analysts",
	} {
		pairs = append(pairs, conf.QueuePrefix+"root."+key, value)
	}
	testkit.Files{"queues.xml": string(conf.SiteFile(pairs...))}.Write(c.t, c.work)
	c.bobbin("rmadmin", "-refreshQueues", "queues.xml").exits(c.t, 0)
}

func TestRESTShowsTheQueuesAndMovesAmongThem(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 1, "-Dyarn.nodemanager.resource.cpu-vcores=16", "-Dyarn.nodemanager.resource.memory-mb=16000")
	c.shareAmongTeams()
	s := c.site(follower)
	id := s.as(c.token("boss", "admin")).submit(202, `"queue":"etl","priority":"3","resource":{"memory":936},`+commandSpec("sleep 600"))
	app := appsPath + "/" + id
	const scheduler, data = "/ws/v1/cluster/scheduler", "scheduler.schedulerInfo.queues.queue.1"
	s.becomes("2", scheduler, data, "allocatedContainers")
	testkit.Equal(t, s.fields(scheduler, data, "queuePath", "capacity", "type", "queues.queue.#"), "root.data 75 <nil> 2")
	testkit.Equal(t, s.fields(scheduler, data+".queues.queue.0", "queueName", "weight", "absoluteCapacity", "absoluteUsedCapacity", "minEffectiveCapacity.vCores",
		"maxApplicationLifetime", "users.user.0.username", "users.user.0.resourcesUsed.memory", "queues"), "etl 3 56.25 6.25 9 3600 boss 1000 <nil>")
	testkit.Equal(t, s.fields(app, "app", "queue", "queuePath", "priority", "access"), "etl root.data.etl 3 control")
	testkit.Equal(t, strings.HasSuffix(s.fields(app+"/timeouts/LIFETIME", "timeout", "expiryTime"), "+0000"), true)
	for queue, want := range map[string]string{"etl": id, "root.data": id, "root": id, "adhoc": "<nil>"} {
		testkit.Equal(t, s.fields(appsPath+"?queue="+queue, "apps", "app.0.id"), want)
	}
	testkit.Fails(t, errors.New(c.site(func(d localcluster.Daemon) bool { return d.Leader }).get("/metrics", 200)),
		`bobbin_queue_vcores{queue="data.etl",state="allocated",team="data"} 1`, `bobbin_queue_guaranteed_vcores{queue="default",team="default"} 4`, `bobbin_user_vcores{user="boss"} 1`)

	put := func(s site, what, body string, status int, phrase string) {
		t.Helper()
		s.answers(http.MethodPut, app+"/"+what, body, status, phrase)
	}
	analyst := s.as(c.token("ada", "user", "-groups", "analysts"))
	testkit.Equal(t, analyst.fields(scheduler, data+".queues.queue.0", "users"), "map[]")
	put(analyst, "queue", `{"queue":"adhoc"}`, 403, "may not")
	put(s.as(c.token("screen", "viewer")), "priority", `{"priority":1}`, 403, "may not")
	for body, phrase := range map[string]string{`{}`: "name the queue", `{"queue":"gold"}`: "no queue", `{"queue":"data"}`: "is a parent", `{"queue":1}`: "cannot be"} {
		put(s, "queue", body, 400, phrase)
	}
	for body, phrase := range map[string]string{`{}`: "give a number", `{"priority":-1}`: "priority", `{"priority":1e10}`: "priority"} {
		put(s, "priority", body, 400, phrase)
	}
	const distant = `{"timeout":{"type":"LIFETIME","expiryTime":"2080-01-02T11:00:00.000+0100"}}`
	for body, phrase := range map[string]string{`{}`: "LIFETIME", strings.Replace(distant, "2080", "2020", 1): "in the future", strings.Replace(distant, "T11", " 11", 1): "not a time"} {
		put(s, "timeout", body, 400, phrase)
	}
	put(s.as(c.token("board", "viewer")), "timeout", distant, 403, "may not")
	put(s, "timeout", distant, 200, s.fields(app+"/timeouts/LIFETIME", "timeout", "expiryTime")) // which is the queue's maximum
	put(s, "queue", `{"queue":"closed"}`, 409, "closed")
	put(s, "queue", `{"queue":"root.data.adhoc"}`, 200, `{"queue":"adhoc"}`)
	put(analyst, "priority", `{"priority":5000}`, 200, `{"priority":1000}`)
	testkit.Equal(t, c.audited("ada set-priority done rest " + id).Details["owner"], "boss")
	put(analyst, "timeout", distant, 200, "2080-01-02T10:00:00.000+0000")
	testkit.Equal(t, c.audited("ada set-lifetime done rest " + id).Details["asked"], "2080-01-02T10:00:00Z")
	c.audited("ada move denied rest " + id)
	testkit.Equal(t, analyst.fields(app, "app", "access"), "control")
	analyst.kill(app, 200)
	put(s, "queue", `{"queue":"etl"}`, 409, "has ended")
}
