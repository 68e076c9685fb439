//go:build faults && linux

package test

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/jobclient"
)

// extraNode starts a node manager, in a mount namespace of its own after a shell command.
func (c *cluster) extraNode(data, mounting string, options ...string) {
	p := command(c.t, c.work, "sh", append([]string{
		"-c", mounting + ` && exec "$0" "$@"`, filepath.Join(bin, "bobbin"), "nodemanager", "-config", filepath.Join(c.dir, "nodemanager"),
		"-Dbobbin.data.dir=" + data, "-Dbobbin.gossip.join=" + c.port("rm1", "gossipPort"), "-Dbobbin.nodemanager.admins-as-self=true",
		"-Dyarn.nodemanager.address=127.0.0.1:0", "-Dyarn.nodemanager.webapp.address=127.0.0.1:0", "-Dbobbin.nodemanager.gossip.port=0",
	}, options...)...)
	p.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	p.start(c.t).says(c.t, "Joined the cluster")
	c.t.Cleanup(func() {
		testkit.Must(c.t, p.Process.Signal(syscall.SIGTERM))
		p.exits(c.t, 0)
	})
}

func (c *cluster) stopNodes() {
	for _, d := range c.daemons()[1:] {
		testkit.Must(c.t, syscall.Kill(d.PID, syscall.SIGTERM))
	}
	eventually(c.t, "the nodes have left", func() bool { return strings.HasPrefix(c.bobbin("node", "-list").text(c.t), "Total Nodes:0") })
}

func TestFaultNodeThatSeesOtherFiles(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1)
	testkit.Files{"shared/in": "warp\n", "hidden/in": "warp\n"}.Write(t, c.work)
	c.stopNodes()
	own := t.TempDir()
	c.extraNode(t.TempDir(), "mount --bind "+own+" hidden")
	c.bobbin("jar", "wordcount", "hidden/in", "shared/out").exits(t, 1, "the input "+c.work+"/hidden/in", "does not see it as the client does")
	c.bobbin("jar", "wordcount", "shared/in", "hidden/out").exits(t, 1, "the folder of the output", "does not see it as the client does")
	testkit.Equal(t, testkit.Read(t, c.work), testkit.Files{"shared/in": "warp\n", "hidden/in": "warp\n"})
	testkit.Equal(t, testkit.Names(t, own), nil)

	// Given a node that does see the input, tasks go there.
	c.start()
	for range 3 {
		c.bobbin("jar", "wordcount", "-overwrite", "hidden/in", "shared/out").exits(t, 0)
	}
}

func TestFaultDiskIsJudgedByFreeBytes(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1)
	testkit.Files{"in": "warp\n"}.Write(t, c.work)
	c.stopNodes()
	disk := mountDisk(t, t.TempDir(), "disk", "2000m")
	fill := func(name string, mib int64) {
		fd, err := unix.Open(filepath.Join(disk, name), unix.O_CREAT|unix.O_WRONLY, 0o600)
		testkit.Must(t, err)
		testkit.Must(t, unix.Fallocate(fd, 0, 0, mib<<20))
		testkit.Must(t, unix.Close(fd))
	}
	fill("most", 1900) // 95% of it
	c.extraNode(filepath.Join(disk, "node"), "true", "-Dyarn.nodemanager.disk-health-checker.min-free-space-per-disk-mb=20")
	c.bobbin("jar", "wordcount", "in", "out").exits(t, 0)

	var stat unix.Statfs_t
	testkit.Must(t, unix.Statfs(disk, &stat))
	fill("more", int64(stat.Bavail)*stat.Bsize>>20-10)
	eventually(t, "the node is unhealthy", func() bool { return strings.Contains(c.bobbin("node", "-list", "-all").text(t), "UNHEALTHY") })
	waiting := c.bobbin("jar", "wordcount", "in", "later").start(t).says(t, "its disk is too full")
	testkit.Must(t, unix.Unlink(filepath.Join(disk, "more")))
	waiting.exits(t, 0)
}

func TestFaultSilentNodeIsLostAndComesBackEmpty(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1, oneCore)
	p, pid := c.escape("sleep 600")
	node := c.daemons()[1].PID
	testkit.Must(t, syscall.Kill(node, syscall.SIGSTOP))
	state := func(want string) func() bool {
		return func() bool {
			nodes, err := c.Nodes(t.Context())
			return err == nil && nodes[0].State == want
		}
	}
	eventually(t, "the node is lost", state("LOST"))
	testkit.Equal(t, alive(pid), true)
	testkit.Must(t, syscall.Kill(node, syscall.SIGCONT))
	eventually(t, "the node is back", state("RUNNING"))
	apps, err := c.Applications(t.Context())
	testkit.Must(t, err)
	c.until(apps[0].ID, "has a second master", func(a jobclient.Application) bool { return a.Attempts == 2 })
	eventually(t, "its old process has gone", func() bool { return !alive(pid) })
	testkit.Must(t, p.Process.Signal(syscall.SIGINT))
	p.exits(t, 1, "was killed")
}
