//go:build unix

package test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/jobclient"
)

// extraManager starts a resource manager that "cluster start" does not know of, and returns it with its address.
func (c *cluster) extraManager(program, data string) (p *process, address string) {
	p = command(c.t, c.work, program, "resourcemanager", "-config", filepath.Join(c.dir, "resourcemanager"), "-Dbobbin.data.dir="+data,
		"-Dbobbin.gossip.join="+c.port("nm1", "gossipPort"), "-Dbobbin.resourcemanager.listen=127.0.0.1:0",
		"-Dyarn.resourcemanager.webapp.address=127.0.0.1:0", "-Dbobbin.resourcemanager.gossip.port=0").start(c.t).says(c.t, " web=")
	c.t.Cleanup(func() {
		_ = p.Process.Kill() // the test may have ended it
		_ = p.Wait()
		checkNoRace(c.t, p.stderr.String())
	})
	_, rest, _ := strings.Cut(p.stderr.String(), "address=")
	return p, strings.Fields(rest)[0]
}

func (c *cluster) roles() (roles []string) {
	managers, _ := c.Managers(c.t.Context())
	for _, m := range managers {
		roles = append(roles, m.Role)
	}
	return slices.Sorted(slices.Values(roles))
}

func (c *cluster) hasRoles(roles string) {
	c.t.Helper()
	eventually(c.t, "the resource managers are "+roles, func() bool { return strings.Join(c.roles(), " ") == roles })
}

func (c *cluster) offline(name string, args ...string) *process {
	return bobbin(c.t, c.work, append([]string{"rmadmin", "-config", filepath.Join(c.dir, "resourcemanager"), "-Dbobbin.data.dir=" + filepath.Join(c.dir, name)}, args...)...)
}

func (c *cluster) wipe(names ...string) {
	for _, name := range names {
		testkit.Must(c.t, os.RemoveAll(filepath.Join(c.dir, name)))
	}
}

func TestGroupGrowsHandsOverAndShrinksUnderAJob(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1)
	testkit.Files{"in": "A STALL\n"}.Write(t, c.work)
	p, resume := c.stalled("in", "out")
	first := c.port("rm1", "port")
	c.bobbin("rmadmin", "-removeMember", first).exits(t, 1, "no majority")
	as(c.token("weaver", "user"), c.bobbin("rmadmin", "-getAllServiceState")).exits(t, 1, "may not operate")

	_, second := c.extraManager(filepath.Join(bin, "bobbin"), t.TempDir())
	_, third := c.extraManager(filepath.Join(bin, "bobbin"), t.TempDir())
	c.hasRoles("leader waiting waiting")
	c.bobbin("rmadmin", "-addMember", third).exits(t, 0)
	testkit.Equal(t, c.roles(), []string{"leader", "voter", "waiting"})
	c.bobbin("rmadmin", "-addMember", second).exits(t, 0)
	testkit.Fails(t, errors.New(c.bobbin("rmadmin", "-transitionToActive", second).text(t)), second+"  leader")
	c.bobbin("rmadmin", "-removeMember", second).exits(t, 0)
	testkit.Equal(t, c.roles(), []string{"leader", "voter", "waiting"})
	c.bobbin("rmadmin", "-addMember", "nowhere:1").exits(t, 1, "no resource manager has")
	resume()
	p.exits(t, 0)
}

func TestSnapshotRestoresTheHistoryAndRunsNothingTwice(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1, twoCores)
	testkit.Files{"in": "A STALL\n"}.Write(t, c.work)
	done := c.bobbin("jar", "wordcount", "-key", "once", "in", "done").exits(t, 0).jobID(t)
	p, resume := c.stalled("in", "out")
	c.bobbin("rmadmin", "-saveSnapshot", "saved").exits(t, 0)
	resume()
	unfinished := p.exits(t, 0).jobID(t)
	later := c.bobbin("jar", "wordcount", "in", "later").exits(t, 0).jobID(t)

	c.offline("rm1", "-restoreSnapshot", "saved").exits(t, 1, "another daemon is using it")
	c.kill(named("rm"))
	c.offline("rm1", "-restoreSnapshot", "saved").exits(t, 1, "has a log")
	c.wipe("rm1")
	saved := readFile(t, c.work, "saved")
	testkit.Files{"cut": saved[:len(saved)/2], "flipped": saved[:len(saved)/2] + string(saved[len(saved)/2]^1) + saved[len(saved)/2+1:]}.Write(t, c.work)
	for _, file := range []string{"cut", "flipped", "in"} {
		c.offline("rm1", "-restoreSnapshot", file).exits(t, 1, "cannot be restored")
	}
	c.offline("rm1", "-restoreSnapshot", "saved").exits(t, 0, "2 applications, of which 1 had not ended")
	c.start()
	testkit.Equal(t, c.bobbin("jar", "wordcount", "-key", "once", "in", "done").exits(t, 0, "Map input records=1").jobID(t), done)
	c.bobbin("job", "-wait", unfinished).exits(t, 1, "the cluster was restored")
	if next := c.bobbin("jar", "wordcount", "in", "next").exits(t, 0).jobID(t); next == later {
		t.Errorf("%s is given out twice", next)
	}
}

func TestWipedMajorityWaitsUntilTheSurvivorIsRecovered(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 1)
	testkit.Files{"in": "warp\n"}.Write(t, c.work)
	id := c.bobbin("jar", "wordcount", "in", "out").exits(t, 0).jobID(t)
	c.bobbin("rmadmin", "-transitionToActive", c.port("rm1", "port")).exits(t, 0)
	c.bobbin("job", "-status", id).exits(t, 0)
	c.kill(named("rm"))
	c.wipe("rm2", "rm3")
	starting := bobbin(t, c.work, "cluster", "start", "-dir", c.dir).start(t)
	eventually(t, "the blank ones wait", func() bool {
		return strings.Contains(readFile(t, c.dir, "rm2.log"), "Waiting for the cluster's leader") && strings.Contains(readFile(t, c.dir, "rm3.log"), "Waiting for the cluster's leader")
	})
	testkit.Must(t, starting.Process.Signal(syscall.SIGINT))
	starting.exits(t, 1, "knows of no leader")

	c.kill(named("rm"))
	c.offline("rm2", "-recover").exits(t, 1, "has never been part of a cluster")
	c.offline("rm1", "-recover").exits(t, 0, "The earlier log is kept")
	c.start()
	c.hasRoles("leader voter voter")
	c.kill(named("rm1"))
	c.bobbin("job", "-wait", id).exits(t, 0, "Map input records=1")
	c.bobbin("jar", "wordcount", "in", "next").exits(t, 0)
}

func TestBlankResourceManagerFoundsNoSecondCluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1)
	c.kill(named("rm"))
	mark := filepath.Join(c.dir, "resourcemanager", "founded")
	testkit.Must(t, os.Rename(mark, mark+".away"))
	p, _ := c.extraManager(filepath.Join(bin, "bobbin"), t.TempDir())
	p.says(t, "Waiting for the cluster that the daemon at "+c.port("nm1", "gossipPort"))
	testkit.Must(t, p.Process.Kill())

	c.kill(named("nm"))
	testkit.Must(t, os.Rename(mark+".away", mark))
	p, _ = c.extraManager(filepath.Join(bin, "bobbin"), t.TempDir())
	p.says(t, "Waiting for the cluster that "+mark)
}

func TestDamagedStoreIsRefusedWithTheWayToMendIt(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1)
	testkit.Files{"in": "warp\n"}.Write(t, c.work)
	c.bobbin("jar", "wordcount", "-Dmapreduce.job.name=tell-tale", "in", "out").exits(t, 0)
	c.kill(named(""))
	whole := readFile(t, c.dir, "rm1", "raft", "log.db")
	for _, damaged := range []string{
		strings.ReplaceAll(whole, "tell-tale", "tell-tame"), whole[:len(whole)/8], "", whole[:8192] + strings.Repeat("\xff", len(whole)-8192), strings.Repeat("\x00", len(whole)),
	} {
		testkit.Files{"rm1/raft/log.db": damaged}.Write(t, c.dir)
		bobbin(t, c.work, "resourcemanager", "-config", filepath.Join(c.dir, "resourcemanager"), "-Dbobbin.data.dir="+filepath.Join(c.dir, "rm1"),
			"-Dbobbin.resourcemanager.listen=127.0.0.1:0", "-Dyarn.resourcemanager.webapp.address=127.0.0.1:0", "-Dbobbin.resourcemanager.gossip.port=0").
			exits(t, 1, "raft is damaged", "-restoreSnapshot")
	}
	testkit.Files{"rm1/raft/log.db": whole}.Write(t, c.dir)
	c.start()
	apps, err := c.Applications(t.Context())
	testkit.Must(t, err)
	testkit.Equal(t, slices.ContainsFunc(apps, func(a jobclient.Application) bool { return a.Name == "tell-tale" }), true)
}

func TestJobFollowsResourceManagersToNewAddresses(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 1)
	testkit.Files{"in": "A STALL\n"}.Write(t, c.work)
	p, resume := c.stalled("in", "out")
	id := p.jobID(t)
	eventually(t, "they remember the node", func() bool {
		return !slices.ContainsFunc([]string{"rm1", "rm2", "rm3"}, func(name string) bool {
			peers, _ := os.ReadFile(filepath.Join(c.dir, name, "peers"))
			return !strings.Contains(string(peers), c.port("nm1", "gossipPort"))
		})
	})
	c.kill(named("rm"))
	layout := readFile(t, c.dir, "cluster.json")
	for _, name := range []string{"rm1", "rm2", "rm3"} {
		for _, which := range []string{"port", "gossipPort"} {
			layout = strings.Replace(layout, `": `+strings.TrimPrefix(c.port(name, which), "127.0.0.1:"), `": 0`, 1)
		}
	}
	testkit.Files{"cluster.json": layout}.Write(t, c.dir)
	c.start()
	resume()
	c.bobbin("job", "-wait", id).exits(t, 0)
	app, err := c.connect("").Application(t.Context(), id)
	testkit.Must(t, errors.Join(err, p.Process.Kill()))
	testkit.Equal(t, app.Attempts, 1)
	p.exits(t, -1)
}
