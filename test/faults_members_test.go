//go:build faults && linux

package test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestFaultBlankResourceManagersTakeTheLogAndTheFiles(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 1, "-Dbobbin.resourcemanager.snapshot.entries=1") // so that new members start from snapshots
	testkit.Files{"in": "warp\n"}.Write(t, c.work)
	testkit.Must(t, syscall.Kill(c.daemons()[3].PID, syscall.SIGTERM))
	eventually(t, "the node has left", func() bool { return !c.daemons()[3].Running })
	id := c.job("count", "-detach", "in", "out").text(t)
	// With its node unusable, the job waits while every member is replaced.
	const full = "-Dyarn.nodemanager.disk-health-checker.min-free-space-per-disk-mb="
	for _, name := range []string{"rm1", "rm2", "rm3"} {
		testkit.Must(t, syscall.Kill(c.daemons()[name[2]-'1'].PID, syscall.SIGTERM))
		eventually(t, "it has stopped", func() bool { return !c.daemons()[name[2]-'1'].Running })
		var old struct{ ID string }
		testkit.Must(t, json.Unmarshal([]byte(readFile(t, c.dir, name, "identity.json")), &old))
		testkit.Must(t, os.RemoveAll(filepath.Join(c.dir, name)))
		bobbin(t, c.work, "cluster", "start", "-dir", c.dir, full+"999999999").exits(t, 1, "too full")
		eventually(t, "it has taken the old one's place", func() bool {
			return strings.Contains(readFile(t, c.dir, "rm1.log")+readFile(t, c.dir, "rm2.log")+readFile(t, c.dir, "rm3.log"), "Removed the absent member "+old.ID)
		})
	}
	c.kill(named("nm"))
	c.start(full + "1")
	c.bobbin("job", "-wait", id).exits(t, 0)
}
