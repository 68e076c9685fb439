//go:build faults && linux

package test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/jobclient"
)

var (
	chaosTime = flag.Duration("chaos", 40*time.Second, "how long faults go on")
	chaosSeed = flag.Uint64("chaos.seed", 1, "the seed of the faults and the jobs")
)

// An episode is two clients who both want one job done, under one key.
type episode struct {
	*grid
	key, program string
	args         []string

	mu      sync.Mutex
	history []porcupine.Operation
	// output is the folder as it was when a client first heard of success.
	output os.FileInfo
}

// record makes a request. One that gets no answer may take effect at any later time.
func (e *episode) record(client int, r request, ask func() string) string {
	op := porcupine.Operation{ClientId: client, Input: r, Call: time.Now().UnixNano(), Return: math.MaxInt64}
	answer := ask()
	if op.Output = answer; answer != unknown {
		op.Return = time.Now().UnixNano()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if answer != unknown || r.verb != "status" {
		e.history = append(e.history, op)
	}
	if answer == "SUCCEEDED" && e.output == nil {
		e.output, _ = os.Stat(filepath.Join(e.work, "out", e.key)) // its absence fails the last check
	}
	return answer
}

func (e *episode) status(job string) string {
	app, err := ask[jobclient.Application](e.grid, "job", "-status", job)
	switch {
	case err != nil && strings.Contains(err.Error(), "not found"):
		return "LOST"
	case err != nil:
		return unknown
	case app.Job.State == "FAILED":
		e.t.Errorf("%s failed: %s", job, app.Diagnostics)
	}
	return strings.Replace(app.Job.State, "PREP", "RUNNING", 1)
}

func (e *episode) killJob(job string) string {
	switch _, err := e.client("job", "-kill", job); {
	case err == nil:
		return "KILLED"
	case strings.Contains(err.Error(), "begun to publish") || strings.Contains(err.Error(), "already SUCCEEDED"):
		return tooLate
	}
	return unknown
}

// pursue submits until the job has succeeded. If killAfter is not 0, it also kills the job once.
func (e *episode) pursue(client int, killAfter time.Duration, deadline time.Time) {
	for start, job := time.Now(), unknown; time.Now().Before(deadline); time.Sleep(300 * time.Millisecond) {
		switch {
		case job == unknown:
			job = e.record(client, request{verb: "submit"}, func() string {
				id, _ := e.submit(e.program, "out/"+e.key, e.args...)
				return id
			})
		case killAfter != 0 && time.Since(start) > killAfter:
			killAfter = 0
			e.record(client, request{"kill", job}, func() string { return e.killJob(job) })
		default:
			switch e.record(client, request{"status", job}, func() string { return e.status(job) }) {
			case "KILLED":
				job = unknown
			case "SUCCEEDED", "FAILED", "LOST":
				return
			}
		}
	}
	app, _ := e.client("job", "-list")
	e.t.Errorf("the faults have stopped, and the job %s does not end:\n%s", e.key, app)
}

func (g *grid) runEpisode(r *rand.Rand, key string, deadline time.Time) *episode {
	e := &episode{grid: g, key: key, program: anyOf(r, []string{"trial", "scatter"})}
	// With -overwrite nothing but the cluster stops a second publishing. Only a hardy job's workers are killed.
	e.args = slices.Concat(frail, []string{"-key", key, "-overwrite", "-Dmapreduce.job.name=" + key, fmt.Sprint("-Dmapreduce.job.reduces=", 1+r.IntN(5)),
		fmt.Sprint("-pace=", 100*r.IntN(8)), fmt.Sprint("-linger=", anyOf(r, []int{0, 1}))})
	if r.IntN(2) == 0 {
		e.args = append(e.args, "-Dnature=hardy", "-Dmapreduce.map.maxattempts=20", "-Dmapreduce.reduce.maxattempts=20")
	}
	var killAfter time.Duration
	if r.IntN(5) == 0 {
		killAfter = time.Duration(1+r.IntN(4000)) * time.Millisecond
	}
	var clients sync.WaitGroup
	clients.Go(func() { e.pursue(0, 0, deadline) })
	e.pursue(1, killAfter, deadline)
	clients.Wait()
	return e
}

func (g *grid) watchGrants(until time.Time) {
	for ; time.Now().Before(until); time.Sleep(time.Second) {
		nodes, _ := ask[[]jobclient.Node](g, "node", "-list", "-all")
		for _, n := range nodes {
			if n.Used.MemoryMB > n.Capacity.MemoryMB || n.Used.VCores > n.Capacity.VCores {
				g.t.Errorf("%s is granted more than it has: %+v", n.ID, n)
			}
		}
	}
}

func TestFaultChaos(t *testing.T) {
	g := startGrid(t)
	writeTrial(t, g.work, 4, "")
	until := time.Now().Add(*chaosTime)
	var all sync.WaitGroup
	var mu sync.Mutex
	var episodes []*episode
	faults, total := map[string]int{}, 0
	for i, list := range faultLists {
		all.Go(func() {
			counts := g.torment(rand.New(rand.NewPCG(*chaosSeed, uint64(i))), list, [][]string{managerHosts, nodeHosts, nil}[i], until)
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(faults, counts)
		})
	}
	for user := range 4 {
		all.Go(func() {
			for n, r := 0, rand.New(rand.NewPCG(*chaosSeed, uint64(100+user))); time.Now().Before(until); n++ {
				e := g.runEpisode(r, fmt.Sprintf("u%d-%d", user, n), until.Add(3*time.Minute))
				mu.Lock()
				episodes = append(episodes, e)
				mu.Unlock()
			}
		})
	}
	g.watchGrants(until)
	all.Wait()
	for _, host := range daemonHosts {
		g.start(host)
	}
	g.awaitHealth()

	apps, err := ask[[]jobclient.Application](g, "job", "-list", "all")
	testkit.Must(t, err)
	masters := 0
	for _, app := range apps {
		masters += app.Attempts
	}
	for _, e := range episodes {
		e.verify(apps)
	}
	for _, n := range faults {
		total += n
	}
	t.Logf("%d faults over %d jobs, of which %d succeeded and the rest were killed on purpose, with %d masters: %v", total, len(apps), len(episodes), masters, faults)
	if total == 0 || len(episodes) == 0 {
		t.Error("nothing was tested")
	}
}

func (e *episode) verify(apps []jobclient.Application) {
	if !porcupine.CheckOperations(keyModel, e.history) {
		e.t.Errorf("no single machine could have given the clients of %s these answers:\n%+v", e.key, e.history)
	}
	apps = slices.DeleteFunc(slices.Clone(apps), func(a jobclient.Application) bool { return a.Name != e.key || a.FinalStatus == "KILLED" })
	output, err := os.Stat(filepath.Join(e.work, "out", e.key))
	if len(apps) != 1 || apps[0].FinalStatus != "SUCCEEDED" || err != nil || !os.SameFile(output, e.output) || !output.ModTime().Equal(e.output.ModTime()) {
		e.t.Errorf("%s was not published once, by one job: %v %+v", e.key, err, apps)
		return
	}
	app, err := ask[jobclient.Application](e.grid, "job", "-status", apps[0].ID)
	testkit.Must(e.t, err)
	checkTrial(e.t, e.work, "out/"+e.key, e.program, app.Job)
}
