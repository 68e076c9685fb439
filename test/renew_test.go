//go:build unix

package test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

func TestRenewalLosesNoJobAndShutsOutTheOldKeys(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 2)
	copyFolders := func(from, to string, folders ...string) {
		for _, folder := range folders {
			testkit.Must(t, os.MkdirAll(to, 0o700))
			command(t, "/", "cp", "-Rp", filepath.Join(from, folder), to).exits(t, 0)
		}
	}
	keys, old := filepath.Join(c.work, "keys"), filepath.Join(c.work, "old")
	copyFolders(c.dir, keys, "authority", "resourcemanager", "nodemanager", "client")
	copyFolders(c.dir, old, "nodemanager")
	oldBundle, err := creds.LoadBundle(filepath.Join(old, "nodemanager"), creds.NodeManager)
	testkit.Must(t, err)
	// The old authority vouches for the new, so only the other end will refuse this caller.
	oldNode := rpc.NewClient(oldBundle.Dialing(creds.ResourceManager), "")
	defer oldNode.Close()
	callAsOldNode := func() error {
		_, err := rpc.Stub(wire.NewPeerServiceClient, oldNode, c.port("rm1", "port")).Describe(t.Context(), &wire.Empty{})
		return err
	}
	refused(t, callAsOldNode(), connect.CodePermissionDenied) // which leaves a connection open

	testkit.Files{"in": "A STALL\n"}.Write(t, c.work)
	job, resume := c.stalled("in", "out")
	renew := func(step string) {
		eventually(t, "step "+step+" is taken", func() bool {
			p := bobbin(t, c.work, "renew", keys)
			return p.Run() == nil && strings.HasPrefix(p.stdout.String(), "Step "+step+" of 3")
		})
	}
	for _, step := range []string{"1", "2", "3"} {
		renew(step)
		copyFolders(keys, c.dir, "resourcemanager")
		bobbin(t, c.work, "renew", keys).exits(t, 1, "not using the bundles", c.port("nm1", "port"), "Nothing was changed")
		if step == "2" { // a job starts and ends while the roles are a step apart
			c.bobbin("run", "-memory", "64", "--", "true").exits(t, 0)
		}
		copyFolders(keys, c.dir, "nodemanager")
	}
	eventually(t, "every daemon has taken all three steps", func() bool {
		logs, _ := filepath.Glob(filepath.Join(c.dir, "*.log"))
		current, err := creds.LoadBundle(filepath.Join(keys, "nodemanager"), creds.NodeManager)
		testkit.Must(t, err)
		took := 0
		for _, log := range logs {
			took += min(strings.Count(readFile(t, log), current.Current().Digest()), 1)
		}
		return took == 5
	})

	// The job and its client know only the old authority, and must now make new connections.
	managers, err := c.Managers(t.Context())
	testkit.Must(t, err)
	for _, m := range managers {
		// Raft learns that the last step has closed a connection only by using it.
		eventually(t, m.ID+" leads", func() bool { return c.Lead(t.Context(), m.ID) == nil })
	}
	resume()
	testkit.Equal(t, len(c.attempts(job.exits(t, 0).jobID(t))), 2) // one map and one reduce
	testkit.Equal(t, testkit.Read(t, filepath.Join(c.work, "out"))["part-r-00000"], "A\t1\nSTALL\t1\n")
	testkit.Equal(t, strings.Contains(readFile(t, c.dir, "rm1.log")+readFile(t, c.dir, "rm2.log")+readFile(t, c.dir, "rm3.log"), "Lost a node"), false)

	if err := callAsOldNode(); err == nil || connect.IsWireError(err) {
		t.Errorf("the old certificate got %v, want the handshake to fail", err)
	}
	// With the new certificate and the old gossip key, a node does not get in.
	stale := filepath.Join(c.work, "nodemanager")
	copyFolders(keys, c.work, "nodemanager")
	copyFolders(filepath.Join(old, "nodemanager"), stale, "gossip.key")
	options := append(spareNode(t), "-config", stale, "-Dbobbin.gossip.join="+c.port("rm1", "gossipPort"))
	node := bobbin(t, c.work, append([]string{"nodemanager"}, options...)...).start(t).says(t, "does not share our gossip key")
	diagnose(t, bobbin(t, c.work, append([]string{"doctor", "-json"}, options...)...), 1).has("network", "error", "with this bundle's key")
	copyFolders(filepath.Join(keys, "nodemanager"), stale, "gossip.key")
	node.says(t, "Joined the cluster")
	testkit.Must(t, errors.Join(node.Process.Signal(syscall.SIGINT), node.Wait()))

	// Data folders still belong to the cluster.
	c.kill(named(""))
	c.start()
	bobbin(t, c.work, "-config", filepath.Join(keys, "client"), "jar", "wordcount", "in", "again").exits(t, 0)
}

// spareNode returns the settings of a node manager beside a cluster's own.
func spareNode(t *testing.T) []string {
	return []string{
		"-Dbobbin.data.dir=" + filepath.Join(openDir(t), "data"), "-Dbobbin.nodemanager.gossip.port=0",
		"-Dyarn.nodemanager.address=127.0.0.1:0", "-Dyarn.nodemanager.webapp.address=127.0.0.1:0",
	}
}
