//go:build unix

package test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/doctor"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

type diagnosis struct {
	t        *testing.T
	findings []doctor.Finding
}

// diagnose runs "bobbin doctor -json".
func diagnose(t *testing.T, p *process, code int) diagnosis {
	t.Helper()
	d := diagnosis{t: t}
	testkit.Must(t, json.Unmarshal([]byte(p.exits(t, code).stdout.String()), &d.findings))
	for _, f := range d.findings {
		if (f.Level == doctor.OK) != (f.Advice == "") {
			t.Errorf("%+v: want advice if and only if something is amiss", f)
		}
	}
	return d
}

func (d diagnosis) has(check string, level doctor.Level, phrase string) diagnosis {
	d.t.Helper()
	if !slices.ContainsFunc(d.findings, func(f doctor.Finding) bool {
		return f.Check == check && f.Level == level && strings.Contains(f.What, phrase)
	}) {
		d.t.Errorf("no %s about %s says %q in %+v", level, check, phrase, d.findings)
	}
	return d
}

func TestDoctorFollowsAClusterAsItFallsApart(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 2)
	eventually(t, "gossip has settled", func() bool {
		p := c.bobbin("doctor")
		return p.Run() == nil && strings.Contains(p.stdout.String(), "20 paths between 5 daemons work")
	})
	diagnose(t, c.bobbin("doctor", "-json", "."), 0).has("storage", "ok", "no node lacks").has("versions", "ok", "are all").
		has("clocks", "ok", "the leader's").has("credentials", "ok", "daemons' certificates").has("cluster", "ok", "containers: 2")
	testkit.Equal(t, len(testkit.Names(t, c.work)), 0)
	diagnose(t, c.bobbin("doctor", "-json", "absent"), 1).has("storage", "error", "absent")

	user := c.token("ada", "user", "-expires", "1d")
	diagnose(t, as(user, c.bobbin("doctor", "-json")), 0).has("network", "skipped", "only an admin").has("credentials", "warning", "ada expires soon")
	diagnose(t, as(c.token("ada", "user", "-expires", "1s")+"x", c.bobbin("doctor", "-json")), 1).has("credentials", "error", "token")

	// A node that has yet to start.
	node := append([]string{"doctor", "-json", "-config", filepath.Join(c.dir, "nodemanager"), "-Dbobbin.gossip.join=" + c.port("rm1", "gossipPort")}, spareNode(t)...)
	diagnose(t, bobbin(t, c.work, node...), 0).has("network", "ok", "shares this bundle's gossip key").has("cluster", "warning", "no nodemanager is running")
	diagnose(t, bobbin(t, c.work, append(node, "-Dyarn.nodemanager.address="+c.port("nm1", "port"))...), 1).has("network", "error", "in use")

	bobbin(t, c.work, "init", "other", "-resourcemanagers", "127.0.0.1").exits(t, 0)
	diagnose(t, bobbin(t, c.work, "doctor", "-json", "-config", "other/client", "-Dyarn.resourcemanager.address="+c.port("rm1", "port")), 1).
		has("network", "error", "unknown authority")

	c.kill(named("nm"))
	diagnose(t, c.bobbin("doctor", "-json"), 1).has("cluster", "error", "no node can take containers")
	c.kill(named("rm1"))
	c.kill(named("rm2"))
	eventually(t, "the last gives up the lead", func() bool { return !c.daemons()[2].Leader })
	diagnose(t, c.bobbin("doctor", "-json"), 1).has("network", "warning", c.port("rm1", "port")).has("cluster", "error", "leader").has("clocks", "ok", "this machine's")
	c.kill(named("rm3"))
	diagnose(t, c.bobbin("doctor", "-json"), 1).has("network", "error", "refused").has("credentials", "ok", "the token of")
	diagnose(t, bobbin(t, c.work, node...), 1).has("network", "error", "refused")
	testkit.Must(t, os.Chmod(filepath.Join(c.dir, "nodemanager", "identity.pem"), 0o644))
	diagnose(t, bobbin(t, c.work, node...), 1).has("credentials", "error", "open to every user")
}
