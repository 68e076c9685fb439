//go:build unix

package test

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// commandSpec returns the field of a submission that runs a command, with more fields inside it.
func commandSpec(line string, more ...string) string {
	return fmt.Sprintf(`"am-container-spec":{%s}`, strings.Join(append(more, fmt.Sprintf(`"commands":{"command":%q}`, line)), ","))
}

func localResource(name, resource, kind string) string {
	return fmt.Sprintf(`{"key":%q,"value":{"resource":%q,"type":%q,"visibility":"APPLICATION"}}`, name, resource, kind)
}

func (s site) newID() string {
	s.t.Helper()
	return fields(s.t, s.answers(http.MethodPost, appsPath+"/new-application", "", 200), "", "application-id")
}

// submit sends a submission with the given fields under a new ID, which it returns.
func (s site) submit(status int, spec string, phrases ...string) string {
	s.t.Helper()
	id := s.newID()
	s.answers(http.MethodPost, appsPath, fmt.Sprintf(`{"application-id":%q,%s}`, id, spec), status, phrases...)
	return id
}

func (s site) upload(name, content string) string {
	s.t.Helper()
	return fields(s.t, s.answers(http.MethodPost, "/ws/v1/bobbin/files?name="+name, content, 200), "", "resource")
}

func TestRESTSubmissionRunsItsCommandOnceWithItsFiles(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 1)
	s := c.site(follower)
	var archive strings.Builder
	zipper := zip.NewWriter(&archive)
	member, err := zipper.Create("yarn")
	testkit.Must(t, err)
	fmt.Fprint(member, "wool")
	testkit.Must(t, zipper.Close())
	runs, id := filepath.Join(c.work, "runs"), s.newID()
	script := s.upload("run.sh", "#!/bin/sh\necho ran >>"+runs+"; echo $1 $(cat box/yarn); echo aside >&2\n")
	body := fmt.Sprintf(`{"application-id":%q,"application-name":"dye","application-tags":{"tag":["a","b"]},"resource":{"memory":200,"vCores":1},"priority":3,%s}`, id,
		commandSpec("./run {{TINT}} 1><LOG_DIR>/stdout.txt 2><LOG_DIR>/AppMaster.stderr", `"environment":{"entry":[{"key":"TINT","value":"red<CPS>blue"}]}`,
			`"local-resources":{"entry":[`+localResource("run", script, "FILE")+","+localResource("box", s.upload("box.zip", archive.String()), "ARCHIVE")+"]}"))
	testkit.Must(t, contractOf(t).fits("Submission", json.RawMessage(body)))
	for range 2 {
		response := s.open(http.MethodPost, appsPath, body)
		finish(t, response)
		testkit.Equal(t, response.Status+" "+response.Header.Get("Location"), "202 Accepted "+s.url+appsPath+"/"+id)
		testkit.Equal(t, fields(t, s.end(id), "app", "name", "applicationType", "applicationTags", "finalStatus", "diagnostics"), "dye YARN a,b SUCCEEDED ")
	}
	testkit.Equal(t, readFile(t, runs), "ran\n")
	logs := "/ws/v1/bobbin/containers/" + idOf("container", id, "_01_000002") + "/logs/"
	testkit.Equal(t, s.get(logs+"stdout", 200)+s.get(logs+"stderr", 200), "red:blue wool\naside\n")

	// This one is in the looser forms that YARN also reads.
	id = s.submit(202, `"max-app-attempts":"2","unmanaged-AM":"false","application-tags":{"tag":"a"},`+
		commandSpec("echo failed >>"+runs+"; echo $WHY >&2; exit 3", `"environment":{"entry":{"key":"WHY","value":"a knot"}}`))
	testkit.Fails(t, errors.New(s.end(id)), `"finalStatus":"FAILED"`, "code 3", "a knot")
	testkit.Equal(t, readFile(t, runs), "ran\nfailed\nfailed\n")
}

func TestRESTRefusesABadSubmission(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1)
	s, runs := c.site(named("rm")), ","+commandSpec("true")
	withFile := func(name, resource, kind string) string {
		return commandSpec("true", `"local-resources":{"entry":`+localResource(name, resource, kind)+"}")
	}
	mine, theirs := s.upload("f", "mine"), s.as(c.token("weaver", "user")).upload("f", "theirs")
	for phrase, spec := range map[string]string{
		"give the command": commandSpec(" "), "unmanaged-AM: ": `"unmanaged-AM":true` + runs, "no queue": `"queue":"other"` + runs,
		"max-app-attempts: give": `"max-app-attempts":101` + runs, "application-type: ": `"application-type":"MapReduce"` + runs,
		"resource.memory: it cannot be a JSON string": `"resource":{"memory":"much"}` + runs, "negative": `"resource":{"vCores":-1}` + runs,
		"could never run": `"resource":{"memory":99999999}` + runs, "no labels": `"app-node-label-expression":"gpu"` + runs,
		"no commas": `"application-tags":{"tag":"a,b"}` + runs, "environment": commandSpec("true", `"environment":{"entry":{"key":"A=B"}}`),
		"is not an upload": withFile("f", "hdfs:///f", "FILE"), "or an ARCHIVE": withFile("f", mine, "ARCHIVE"), "one plain name": withFile("../f", mine, "FILE"),
		"malformed digest": withFile("f", "bobbin:f", "FILE"), "has the file": withFile("f", theirs, "FILE"),
	} {
		s.submit(400, spec, phrase)
	}
	s.submit(413, commandSpec(strings.Repeat("x", 256<<10)), "256 KiB")
	s.answers(http.MethodPost, appsPath, "{"+runs[1:]+"}", 400, "application-id: ")
	s.answers(http.MethodPost, appsPath, `{"application-id":"application_1_0001"`+runs+"}", 400, "not this cluster's")
	sender, form := s.form("file=mine")
	sender.answers(http.MethodPost, "/ws/v1/bobbin/files", form, 400, "--data-binary")
	viewer := s.as(c.token("screen", "viewer"))
	for _, path := range []string{appsPath, appsPath + "/new-application", "/ws/v1/bobbin/files"} {
		viewer.answers(http.MethodPost, path, fmt.Sprintf(`{"application-id":%q%s}`, s.newID(), runs), 403, "may not submit")
	}
	testkit.Equal(t, s.get(appsPath, 200), "{\"apps\":{}}\n")
}
