//go:build unix

package test

import (
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

const postPath = "/ws/v1/bobbin/jobs"

// form returns the body that curl's -F makes of fields, and a site that sends its type.
func (s site) form(fields ...string) (site, string) {
	var body strings.Builder
	form := multipart.NewWriter(&body)
	for _, field := range fields {
		name, value, _ := strings.Cut(field, "=")
		if path, isFile := strings.CutPrefix(value, "@"); isFile {
			part, err := form.CreateFormFile(name, filepath.Base(path))
			testkit.Must(s.t, err)
			_, err = io.WriteString(part, readFile(s.t, path))
			testkit.Must(s.t, err)
		} else {
			testkit.Must(s.t, form.WriteField(name, value))
		}
	}
	testkit.Must(s.t, form.Close())
	return s.with("Content-Type", form.FormDataContentType()), body.String()
}

func (s site) post(status int, fields ...string) string {
	s.t.Helper()
	s, body := s.form(fields...)
	return s.answers(http.MethodPost, postPath, body, status)
}

// startDriver posts a job, and returns its driver's ID.
func (s site) startDriver(form ...string) string {
	s.t.Helper()
	return fields(s.t, s.post(202, form...), "", "application-id")
}

// lastEvent returns the data of the event that ends a stream.
func lastEvent(t *testing.T, stream string) string {
	t.Helper()
	events := eventsOf(stream)
	testkit.Equal(t, events[len(events)-1].name, "end")
	return events[len(events)-1].data
}

// end waits for an application to end, and returns its last event.
func (s site) end(id string) string {
	s.t.Helper()
	return lastEvent(s.t, s.get("/ws/v1/bobbin/apps/"+id+"/events", 200))
}

func (c *cluster) arg(name string) string { return "arg=" + filepath.Join(c.work, name) }

func uploadedJobs() string { return "job=@" + filepath.Join(bin, "jobs") }

// stalledDriver posts a job of one map and one reducer, and returns once the reducer is seen to stall.
func (c *cluster) stalledDriver(s site) (driver, job string, resume func()) {
	c.t.Helper()
	testkit.Files{"stalls": "A B STALL\n"}.Write(c.t, c.work)
	driver = s.startDriver(uploadedJobs(), "arg=stall", "arg=-gate", c.arg("gate"), c.arg("stalls"), c.arg("stalled"))
	s.becomes("1", appsPath+"/"+driver, "app", "submitted.#")
	job = s.fields(appsPath+"/"+driver, "app", "submitted.0")
	s.becomes("SUCCEEDED reducing", "/ws/v1/bobbin/jobs/"+job+"/attempts", "attempts", "0.state", "1.status")
	return driver, job, func() { testkit.Must(c.t, os.WriteFile(filepath.Join(c.work, "gate.open"), nil, 0o666)) }
}

func TestRESTRunsAPostedJobAndStreamsHowItEnds(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 1)
	s := c.site(follower)
	run := func(form ...string) string { return lastEvent(t, s.with("Accept", eventStream).post(200, form...)) }
	testkit.Files{"in": "weft\n", "bad": "FAIL\n"}.Write(t, c.work)

	form := []string{"job=wordcount", "job=", "name=nightly", "key=monday", "arg=-Dmapreduce.job.tags=loom", c.arg("in"), c.arg("out")}
	end := run(form...)
	testkit.Equal(t, fields(t, end, "", "app.name", "app.applicationType", "app.finalStatus", "job.name", "job.state"), "nightly DRIVER SUCCEEDED wordcount SUCCEEDED")
	testkit.Equal(t, testkit.Read(t, filepath.Join(c.work, "out")), weftOutput)
	driver := fields(t, end, "app", "id")
	testkit.Equal(t, s.fields(appsPath+"?applicationTags=LOOM", "apps.app", "#", "0.driver"), "1 "+driver)
	testkit.Equal(t, s.startDriver(form...), driver)

	end = run(uploadedJobs(), "arg=count", c.arg("bad"), c.arg("failed"))
	testkit.Equal(t, fields(t, end, "", "app.finalStatus", "job.state", "job.mapsPending"), "FAILED FAILED 0")
	for _, whose := range []string{"app", "job"} {
		testkit.Fails(t, errors.New(fields(t, end, whose, "diagnostics")), "told to fail")
	}
	testkit.Fails(t, errors.New(run("job=wordcount", c.arg("in"), "arg=relative")), `"finalStatus":"FAILED"`, "give an absolute path")
	testkit.Fails(t, errors.New(run("job=wordcount")), `"finalStatus":"FAILED"`, "needs an input and an output")
}

func TestRESTRefusesABadForm(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 1)
	s := c.site(follower)
	testkit.Files{"script": "#!/bin/sh\n"}.Write(t, c.work)
	for phrase, form := range map[string][]string{
		"name a built-in job": {"arg=in"}, "[wordcount ": {"job=absent"}, "only one": {"job=wordcount", "job=wordcount"},
		"that Go has built": {"job=@" + filepath.Join(c.work, "script")}, "no field": {"job=wordcount", "args=in"}, "not UTF-8": {"job=wordcount", "arg=\xff"},
		"memory: ": {"job=wordcount", "memory=0"}, "could never run": {"job=wordcount", "memory=99999999"}, "256 bytes": {"job=wordcount", "name=" + strings.Repeat("x", 300)},
	} {
		testkit.Fails(t, errors.New(s.post(400, form...)), phrase)
	}
	testkit.Fails(t, errors.New(s.post(413, "job=wordcount", "arg="+strings.Repeat("x", 128<<10))), "128 KiB")
	s.answers(http.MethodPost, postPath, "job=wordcount", 400, "not a multipart form")
	sender, body := s.form("job=@" + filepath.Join(c.work, "script"))
	body, _, _ = strings.Cut(body, "/bin/sh")
	sender.answers(http.MethodPost, postPath, body, 400, "cut short")
	s.as(c.token("screen", "viewer")).post(403, "job=wordcount")
	s.as("").post(401, "job=wordcount")
	testkit.Equal(t, s.get(appsPath, 200), "{\"apps\":{}}\n")
}

func TestRESTDriverReachesOnlyItsOwnJobsWhichEndWithIt(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1)
	s := c.site(named("rm"))
	other := s.submit(202, commandSpec("true"))
	s.end(other)
	driver, job, _ := c.stalledDriver(s)
	inside := s.as(readFile(t, c.dir, "nm1", "apps", driver, idOf("container", driver, "_01_000001"), ".client", "token"))

	own := inside.submit(202, commandSpec("sleep 600"))
	testkit.Equal(t, inside.fields(appsPath, "apps.app", "#", "0.id", "1.id"), "2 "+job+" "+own)
	inside.kill(appsPath+"/"+own, 200, "KILLED")
	inside.get(appsPath+"/"+other, 403)
	inside.get("/ws/v1/bobbin/apps/"+other+"/logs", 403)
	inside.kill(appsPath+"/"+other, 403)
	inside.post(403, "job=wordcount")
	as(inside.token, c.bobbin("token", "create", "-user", "more", "-role", "user")).exits(t, 1, "may not")

	s.kill(appsPath+"/"+driver, 200, "KILLED")
	s.get(appsPath+"/"+job, 200, `"state":"KILLED"`, "its driver, "+driver)
	inside.get(appsPath, 401)
}

func TestRESTDriverMovesOffADrainingNodeAndKeepsItsJob(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1, "-Dbobbin.nodemanager.drain.seconds=2")
	s := c.site(named("rm"))
	driver, job, resume := c.stalledDriver(s)
	c.start("-nodemanagers", "2")
	c.bobbin("rmadmin", "-drain", c.port("nm1", "port")).exits(t, 0)
	eventually(t, "the node has exited", func() bool { return !c.daemons()[1].Running })
	resume()
	testkit.Equal(t, fields(t, s.end(driver), "app", "finalStatus", "submitted.#", "submitted.0"), "SUCCEEDED 1 "+job)
}

func TestRESTKeyOfAJobIsNotADrivers(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1)
	testkit.Files{"in": "weft\n"}.Write(t, c.work)
	c.bobbin("jar", "wordcount", "-key", "k", "in", "out").exits(t, 0)
	c.site(named("rm")).post(400, "job=wordcount", "key=k", c.arg("in"), c.arg("other"))
}

func TestRESTDriversLeaveRoomForTheirJobs(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1, oneCore, "-Dyarn.nodemanager.resource.memory-mb=2048")
	s := c.site(named("rm"))
	testkit.Files{"in": "weft\n"}.Write(t, c.work)
	// The one core is held until all have been posted.
	holder := s.submit(202, commandSpec("sleep 600"))
	s.becomes("1", appsPath+"/"+holder, "app", "allocatedVCores")
	drivers := make([]string, 12)
	for i := range drivers {
		drivers[i] = s.startDriver("job=wordcount", c.arg("in"), c.arg(strconv.Itoa(i)))
	}
	s.kill(appsPath+"/"+holder, 200)
	for i, driver := range drivers {
		testkit.Equal(t, fields(t, s.end(driver), "app", "finalStatus", "diagnostics"), "SUCCEEDED ")
		testkit.Equal(t, testkit.Read(t, filepath.Join(c.work, strconv.Itoa(i))), weftOutput)
	}
}

func TestRESTKeepsScriptsCredentialsOutOfTheStore(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1)
	s := c.site(named("rm"))
	testkit.Files{"in": "weft\n"}.Write(t, c.work)
	end := lastEvent(t, s.with("Accept", eventStream).post(200, "job=streaming", "arg=-Dmapreduce.map.env=DB_PASSWORD=heddle-1",
		"arg=-cmdenv", "arg=API_TOKEN=heddle-2", "arg=--cmdenv=API_KEY=heddle-3", "arg=-mapper", "arg=printenv DB_PASSWORD API_TOKEN API_KEY",
		"arg=-input", c.arg("in"), "arg=-output", c.arg("out")))
	testkit.Equal(t, fields(t, end, "app", "finalStatus"), "SUCCEEDED")
	testkit.Equal(t, testkit.Read(t, filepath.Join(c.work, "out"))["part-00000"], "heddle-1\t\nheddle-2\t\nheddle-3\t\n")
	for name, content := range testkit.Read(t, filepath.Join(c.dir, "rm1")) {
		if strings.Contains(content, "heddle-") {
			t.Errorf("%s holds a credential", name)
		}
	}
}
