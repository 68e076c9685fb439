//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bobbin-mr/bobbin/internal/testkit/servers"
)

// A way is another interface to a row's work than the plain one, which is the command, in local mode, on local files.
type way struct {
	name, about string
	// open starts what the way needs.
	open func(t *table, b *bench, r row) (e entry, stop func())
	// budgetMiB is each process's, if it is not local mode's default.
	budgetMiB int64
	onCluster bool
}

const (
	anyRow    = 5 // so many of the ways suit any row
	workerMiB = 1024
	tightMiB  = 256
)

var ways = []way{
	{name: "cores", about: "on one core", open: func(t *table, b *bench, r row) (entry, func()) {
		return t.ours(b, r).behind("taskset", "-c", strconv.Itoa(firstCore())), func() {}
	}},
	{name: "budget", about: "in 256 MiB", budgetMiB: tightMiB, open: func(t *table, b *bench, r row) (entry, func()) {
		return t.ours(b, r, fmt.Sprint("-Dmapreduce.local.memory.mb=", tightMiB), "-Dhadoop.tmp.dir="+b.scratch), func() {}
	}},
	clusterWay("cluster", "on a cluster", func(t *table, b *bench, r row, c *cluster) contender { return t.ours(b, r, c.config()).contender }),
	{name: "hdfs", about: "on HDFS", open: func(t *table, b *bench, r row) (entry, func()) {
		server := must(servers.StartHDFS(1, 1))
		return b.remotely(t.ours(b, r), server.NewPath()), server.Close
	}},
	{name: "s3", about: "on S3", open: func(t *table, b *bench, r row) (entry, func()) {
		server := must(servers.StartS3())
		return b.remotely(t.ours(b, r), server.NewPath(), server.Env()...), server.Close
	}},
	{name: "own", about: "as a user's own job", open: func(t *table, b *bench, r row) (entry, func()) {
		r.own = true
		return t.ours(b, r), func() {}
	}},
	{name: "streaming", about: "by Streaming", open: func(_ *table, b *bench, r row) (entry, func()) {
		scripts := map[string][]string{
			"wordcount": {"-files", b.path("bench", "jobs", "total.sh"), "-mapper", `tr -s ' \t\f' '\n'`, "-reducer", "total.sh"},
			"sort":      {"-mapper", "cat", "-reducer", "cat"},
		}[r.job[0]]
		return entry{runs: 5, command: func(in, out string) []string {
			return append([]string{b.path("bin", "bobbin"), "jar", "streaming", "-input", in, "-output", out}, scripts...)
		}}, func() {}
	}},
	clusterWay("client", "on a cluster, from Go", func(t *table, b *bench, r row, c *cluster) contender {
		return contender{runs: 5, command: func(in, out string) []string {
			return []string{t.program(b, "jobs", "client"), c.config(), r.job[0], in, out}
		}}
	}),
	clusterWay("rest", "on a cluster, by REST", func(_ *table, _ *bench, r row, c *cluster) contender {
		type daemon struct {
			URL    string
			Leader bool
		}
		var daemons []daemon
		check(json.Unmarshal([]byte(run(c.bobbin, "cluster", "status", "-json", "-dir", c.dir)), &daemons))
		leader, token := daemons[slices.IndexFunc(daemons, func(d daemon) bool { return d.Leader })], run(c.bobbin, "token", c.config())
		return contender{runs: 5, command: func(in, out string) []string {
			return []string{
				"curl", "-fsSN", "--noproxy", "*", "-u", ":" + token, "-H", "Accept: text/event-stream",
				"-F", "job=" + r.job[0], "--form-string", "arg=" + in, "--form-string", "arg=" + out, leader.URL + ownAPI + "/jobs",
			}
		}}
	}),
}

func (t *table) measureWay(b *bench, r row, w way) {
	if slices.ContainsFunc(t.figures, func(f figure) bool { return f.Row == r.name && f.Way == w.name }) {
		return // by -also
	}
	for _, s := range t.chosenSizes() {
		t.baseline(b, r, r.input, s)
	}
	e, stop := w.open(t, b, r)
	defer stop()
	e.name, r.about = "Bobbin", r.about+", "+w.about
	for _, s := range t.chosenSizes() {
		t.race(b, r, w.name, s, b.dataset(r.input, s), e)
	}
	t.judge(b, r, w)
}

// behind has another command run the entry's.
func (e entry) behind(prefix ...string) entry {
	command := e.command
	e.command = func(in, out string) []string { return slices.Concat(prefix, command(in, out)) }
	return e
}

// firstCore is the first that this process may use.
func firstCore() (core int) {
	var allowed unix.CPUSet
	check(unix.SchedGetaffinity(0, &allowed))
	for !allowed.IsSet(core) {
		core++
	}
	return core
}

// clusterWay runs on two nodes that share local mode's cores. Its peak is that of the largest process, and misses those that end within 0.2 s.
func clusterWay(name, about string, submit func(*table, *bench, row, *cluster) contender) way {
	return way{name: name, about: about, budgetMiB: workerMiB, onCluster: true, open: func(t *table, b *bench, r row) (entry, func()) {
		c := b.startCluster(2, fmt.Sprint("-Dyarn.nodemanager.resource.cpu-vcores=", max(runtime.NumCPU()/2, 1)))
		submitter, out := submit(t, b, r, c), filepath.Join(b.scratch, "first")
		// The nodes fetch the executable in a job that is not timed. If that fails, so will those that are.
		entry{contender: submitter}.try(b.dataset(r.input, small), out, t.limit)
		check(os.RemoveAll(out))
		return entry{contender: submitter, watch: func(string) func(bool) int64 {
			peak := watchContainers(must(filepath.EvalSymlinks(c.dir)))
			return func(bool) int64 { return peak() }
		}}, c.stop
	}}
}

// remotely has an entry read and write below a URI. The copying there and back is not timed.
func (b *bench) remotely(e entry, home string, env ...string) entry {
	fs := func(args ...string) { run("env", slices.Concat(env, []string{b.path("bin", "bobbin"), "fs"}, args)...) }
	fs("-mkdir", "-p", home)
	e = e.behind(append([]string{"env"}, env...)...)
	command, copies := e.command, map[string]string{}
	e.command = func(in, _ string) []string {
		if copies[in] == "" {
			copies[in] = fmt.Sprint(home, "/", len(copies), filepath.Base(in))
			fs("-put", in, copies[in])
		}
		return command(copies[in], home+"/out")
	}
	e.watch = func(out string) func(bool) int64 {
		return func(succeeded bool) int64 {
			if succeeded {
				fs("-get", home+"/out", out)
				fs("-rm", "-r", "-skipTrash", home+"/out")
			}
			return 0
		}
	}
	return e
}

// tinyJobs times jobs that are all overhead, on a cluster that has run them before.
func (t *table) tinyJobs(b *bench) {
	c := b.startCluster(3)
	defer c.stop()
	entries := []contender{b.bobbin("Bobbin, built-in", 21, "wordcount", c.config()), b.bobbin("Bobbin, a user's executable", 21, b.ownJob(), c.config())}
	for _, r := range b.race("1 KB on a cluster", b.input("1kb"), entries...) {
		b.target("1 KB on a cluster, "+strings.TrimPrefix(r.name, "Bobbin, ")+": 0.15 s", r.took <= 150*time.Millisecond, "%s", seconds(r.took))
		t.figures = append(t.figures, figure{Row: "1kb", Way: "cluster", Size: "1kb", Work: "1 KB on a cluster", Engine: r.name, Seconds: r.took.Seconds(), PeakMiB: r.peakMiB})
	}
	t.figures.save(t.file)
}
