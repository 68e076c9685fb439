//go:build faults && linux

package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/jobclient"
)

func buildWith(t *testing.T, variable string) string {
	path := filepath.Join(t.TempDir(), "bobbin")
	build := command(t, root, "go", "build", "-buildvcs=false", "-ldflags", "-X github.com/bobbin-mr/bobbin/internal/"+variable, "-o", path, "./cmd/bobbin")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	build.exits(t, 0)
	return path
}

func TestFaultRollingUpgradeUnderLoad(t *testing.T) {
	next := buildWith(t, "daemon.Version=next")
	c := startCluster(t, 3, 3, twoCores)
	writeTrial(t, c.work, 4, "")
	var upgraded atomic.Bool
	var load sync.WaitGroup
	jobs := make([][]*process, 3)
	for user := range jobs {
		load.Go(func() {
			for n := 0; !upgraded.Load(); n++ {
				p := c.job(append(append([]string{"trial", "-pace=300", "-Dmapreduce.job.reduces=3"}, frail...), "in", fmt.Sprintf("out%d-%d", user, n))...)
				if jobs[user] = append(jobs[user], p); p.Run() != nil {
					t.Errorf("a job failed:\n%s", &p.stderr)
				}
			}
		})
	}
	func() {
		defer load.Wait()
		defer upgraded.Store(true)
		for i, d := range c.daemons() {
			testkit.Must(t, syscall.Kill(d.PID, syscall.SIGTERM))
			eventually(t, d.Name+" has stopped", func() bool { return !c.daemons()[i].Running })
			command(t, c.work, next, "cluster", "start", "-dir", c.dir).exits(t, 0)
		}
	}()
	for _, p := range slices.Concat(jobs...) {
		app, err := c.Application(t.Context(), p.jobID(t))
		testkit.Must(t, err)
		checkTrial(t, c.work, p.Args[len(p.Args)-1], "trial", app.Job)
		testkit.Equal(t, len(those(c.attempts(app.ID), "_m_", "SUCCEEDED")), app.Job.Maps)
	}
	managers, err := c.Managers(t.Context())
	testkit.Must(t, err)
	testkit.Equal(t, slices.ContainsFunc(managers, func(m jobclient.Manager) bool { return m.Version != "next" }), false)
	testkit.Equal(t, strings.Contains(readFile(t, c.dir, "rm1.log")+readFile(t, c.dir, "rm2.log")+readFile(t, c.dir, "rm3.log"), "Lost a node"), false)
}

func TestFaultBuildOfAnotherProtocolIsRefused(t *testing.T) {
	t.Parallel()
	other := buildWith(t, "rpc.protocol=2")
	c := startCluster(t, 1, 1)
	const refusal = "the caller's build speaks protocol 2"
	command(t, c.work, other, "-config", c.config(), "job", "-list").exits(t, 1, refusal, "speaks 1")
	command(t, c.work, other, "nodemanager", "-config", filepath.Join(c.dir, "nodemanager"), "-Dbobbin.data.dir="+t.TempDir(), "-Dbobbin.gossip.join="+c.port("rm1", "gossipPort"),
		"-Dyarn.nodemanager.address=127.0.0.1:0", "-Dyarn.nodemanager.webapp.address=127.0.0.1:0", "-Dbobbin.nodemanager.gossip.port=0").exits(t, 1, refusal)
	manager, address := c.extraManager(other, t.TempDir())
	manager.says(t, refusal)
	c.hasRoles("leader waiting")
	c.bobbin("rmadmin", "-addMember", address).exits(t, 1, "speaks")
}
