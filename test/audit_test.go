//go:build unix

package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/localcluster"
	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/jobclient"
)

// audit returns the records that the command prints.
func (c *cluster) audit(filter ...string) (records []jobclient.AuditRecord) {
	for line := range strings.Lines(c.bobbin(append([]string{"audit"}, filter...)...).text(c.t)) {
		records = append(records, jobclient.AuditRecord{})
		testkit.Must(c.t, json.Unmarshal([]byte(line), &records[len(records)-1]))
	}
	return records
}

// audited waits for a record, given as its user, action, outcome, way and the start of its target.
func (c *cluster) audited(want string) (found jobclient.AuditRecord) {
	c.t.Helper()
	eventually(c.t, "the audit log has "+want, func() bool {
		return slices.ContainsFunc(c.audit(), func(r jobclient.AuditRecord) bool {
			found = r
			return strings.HasPrefix(fmt.Sprint(r.User, " ", r.Action, " ", r.Outcome, " ", r.Via, " ", r.Target), want)
		})
	})
	return found
}

func TestAuditLogSaysWhoDidWhatAndOutlivesItsLeader(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 1)
	const secret = "the-dye-recipe"
	boss, weaver, viewer := c.token("boss", "admin"), c.token("weaver", "user"), c.token("screen", "viewer")
	s := c.site(follower)
	testkit.Files{"secret": secret}.Write(t, c.work)

	id := as(boss, c.bobbin("run", "-detach", "-name", "two\nlines", "-secret", "A=@secret", "-env", "B="+secret, "--", "sh", "-c", "sleep 600 # "+secret)).text(t)
	testkit.Equal(t, c.audited("boss submit done rpc " + id).Details["name"], "two\nlines")
	as(weaver, c.bobbin("application", "-kill", id)).exits(t, 1)
	testkit.Fails(t, errors.New(c.audited("weaver kill denied rpc "+id).Reason), "may not")
	s.as(weaver).kill(appsPath+"/"+id, 403)
	testkit.Equal(t, c.audited("weaver kill denied rest " + id).Details["forwardedFor"], "127.0.0.1")
	s.as("forged").kill(appsPath+"/"+id, 401)
	c.audited(" kill denied rest " + id)
	s.as(boss).kill(appsPath+"/"+id, 200)
	c.audited("boss kill done rest " + id)
	testkit.Equal(t, len(c.audit("-target", strings.Replace(id, "application", "job", 1), "-user", "boss", "-since", "1h")), 2)

	c.audited("boss submit done rest " + s.as(boss).submit(202, commandSpec("true "+secret)))
	s.as(boss).submit(400, `"am-container-spec":{"commands":{"command":"true"},"local-resources":{"entry":{"key":"k","value":{"resource":"s3a://`+secret+`@b"}}}}`)
	c.audited("boss submit refused rest")
	as(viewer, c.bobbin("run", "--", "true")).exits(t, 1)
	c.audited("screen submit denied rpc")
	as(weaver, c.bobbin("rmadmin", "-drain", "nowhere:1")).exits(t, 1)
	c.audited("weaver drain denied rpc")
	as(boss, c.bobbin("rmadmin", "-removeMember", "nobody")).exits(t, 1)
	c.audited("boss remove-member refused rpc nobody")
	as(boss, c.bobbin("rmadmin", "-saveSnapshot", "snapshot")).exits(t, 0)
	c.audited("boss save-snapshot done rpc")
	as(viewer, c.bobbin("audit")).exits(t, 1, "may not")
	s.as(viewer).get("/ws/v1/bobbin/audit", 403)
	c.audited("screen read-audit denied rest")

	as(boss, c.bobbin("token", "revoke", weaver)).exits(t, 1) // the token, in place of its ID
	c.audited("boss revoke-token refused rpc")
	made := c.audit("-target", c.audited("weaver drain").Token)[0]
	testkit.Equal(t, []string{made.Action, made.Details["user"], made.Details["role"]}, []string{"create-token", "weaver", "user"})
	as(boss, c.bobbin("token", "revoke", made.Target)).exits(t, 0)
	as(weaver, c.bobbin("run", "--", "true")).exits(t, 1, "revoked")
	testkit.Equal(t, c.audited(" submit denied rpc").Token, made.Target)

	// A stranger cannot flood it.
	for range 150 {
		s.as("").kill(appsPath+"/"+id, 401)
	}
	as(boss, c.bobbin("rmadmin", "-drain", c.port("nm1", "port"))).exits(t, 0)
	c.audited("boss drain done rpc " + c.port("nm1", "port"))
	before := c.audit()
	testkit.Equal(t, len(slices.DeleteFunc(slices.Clone(before), func(r jobclient.AuditRecord) bool { return r.User != "" })), 100)
	testkit.Equal(t, s.fields("/ws/v1/bobbin/audit?user=boss&limit=2", "records", "#", "0.action", "1.action"), "2 revoke-token drain")

	c.kill(func(d localcluster.Daemon) bool { return d.Leader })
	testkit.Equal(t, c.audit(), before)
	c.start()
	eventually(t, "every member's file has each line once", func() bool {
		text := readFile(t, c.dir, "rm1", "audit.log")
		return strings.Count(text, "\n") == len(c.audit()) && text == readFile(t, c.dir, "rm2", "audit.log") && text == readFile(t, c.dir, "rm3", "audit.log")
	})
	for _, hidden := range []string{secret, boss[:40], weaver[:40], viewer[:40]} {
		testkit.Equal(t, strings.Contains(readFile(t, c.dir, "rm1", "audit.log"), hidden), false)
	}
}
