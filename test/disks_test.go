//go:build unix

package test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/jobclient"
)

func glob(parts ...string) []string {
	paths, _ := filepath.Glob(filepath.Join(parts...))
	return paths
}

// node waits for some node to be as wanted.
func (c *cluster) node(what string, holds func(jobclient.Node) bool) (found jobclient.Node) {
	c.t.Helper()
	eventually(c.t, "a node "+what, func() bool {
		nodes, _ := c.Nodes(c.t.Context())
		i := slices.IndexFunc(nodes, holds)
		if i >= 0 {
			found = nodes[i]
		}
		return i >= 0
	})
	return found
}

func TestMapOutputIsSpreadOverDisksHandedOnAndCleared(t *testing.T) {
	t.Parallel()
	disks := openDir(t)
	c := startCluster(t, 1, 1, "-Dyarn.nodemanager.resource.cpu-vcores=4", "-Dbobbin.nodemanager.drain.seconds=4", "-Dyarn.nodemanager.local-dirs="+disks+"/a, file://"+disks+"/b,"+disks+"/a")
	writeTrial(t, c.work, 4, "")
	p, open := c.gated("-Dmapreduce.job.reduces=2", "-Dmapreduce.reduce.speculative=false")
	c.seen(p.jobID(t), "_m_", "SUCCEEDED", 4)
	for _, disk := range []string{"a", "b"} {
		testkit.Equal(t, len(glob(disks, disk, "*/apps/*/shared/m_*")) > 0, true)
		for _, dir := range glob(disks, disk, "*/apps/*/*") {
			info, err := os.Stat(dir)
			testkit.Must(t, err)
			testkit.Equal(t, info.Mode().Perm(), 0o700)
		}
	}
	testkit.Equal(t, glob(c.dir, "nm1/apps/*/shared/*"), nil)

	c.start("-nodemanagers", "2")
	c.bobbin("rmadmin", "-drain", c.port("nm1", "port")).exits(t, 0)
	eventually(t, "it has exited", func() bool { return !c.daemons()[1].Running })
	testkit.Equal(t, len(glob(disks, "*/*")), 2)
	open()
	testkit.Equal(t, those(c.finished(p, "scatter"), "_m_", "KILLED"), nil)
	eventually(t, "the disks are clear", func() bool { return len(glob(disks, "*/*/*/*")) == 0 })
}

func TestEachDiskIsJudgedByItself(t *testing.T) {
	t.Parallel()
	disks := openDir(t)
	testkit.Files{"b": "not a folder", "elsewhere/apps/precious": "kept"}.Write(t, disks)
	c := startCluster(t, 1, 1, "-Dyarn.nodemanager.local-dirs="+disks+"/a,"+disks+"/b")
	n := c.node("names its bad disk", func(n jobclient.Node) bool { return n.State == "RUNNING" && n.HealthReport != "" })
	testkit.Fails(t, errors.New(n.HealthReport), disks+"/b", "not a directory")
	scratch := func() []string {
		return strings.Split(c.bobbin("run", "--", "sh", "-c", `touch "${LOCAL_DIRS%%,*}/file" && echo $LOCAL_DIRS`).text(t), ",")
	}
	dirs := scratch()
	testkit.Equal(t, len(dirs) == 1 && strings.HasPrefix(dirs[0], disks+"/a/"), true)

	// A link in the place of the node's folder is not followed.
	own := glob(disks, "a/*")[0]
	eventually(t, "the link is in place", func() bool {
		return os.RemoveAll(own) == nil && os.Symlink(filepath.Join(disks, "elsewhere"), own) == nil
	})
	c.node("is unhealthy", func(n jobclient.Node) bool {
		return n.State == "UNHEALTHY" && strings.Contains(n.HealthReport, "it is a link")
	})
	testkit.Must(t, os.Remove(filepath.Join(disks, "b")))
	c.node("has a disk again", func(n jobclient.Node) bool { return n.State == "RUNNING" })
	c.kill(named("nm"))
	c.start()
	testkit.Equal(t, len(scratch()), 1)
	testkit.Equal(t, testkit.Read(t, filepath.Join(disks, "elsewhere")), testkit.Files{"apps/precious": "kept"})

	testkit.Must(t, os.Remove(own))
	c.node("is well", func(n jobclient.Node) bool { return n.HealthReport == "" })
	testkit.Equal(t, len(scratch()), 2)
}
