//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// run runs a command, and returns what it printed.
func run(program string, args ...string) string {
	var stderr strings.Builder
	command := exec.Command(program, args...)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		check(fmt.Errorf("%s %q: %w\n%s", program, args, err, stderr.String()[max(stderr.Len()-4000, 0):]))
	}
	return strings.TrimSpace(string(out))
}

// A cluster is Bobbin's, with three resource managers.
type cluster struct {
	bobbin, dir string
	startedIn   time.Duration
}

func (b *bench) startCluster(nodes int, settings ...string) *cluster {
	c, start := &cluster{bobbin: b.path("bin", "bobbin"), dir: filepath.Join(b.scratch, "cluster")}, time.Now()
	run(c.bobbin, append([]string{"cluster", "start", "-dir", c.dir, "-resourcemanagers", "3", "-nodemanagers", strconv.Itoa(nodes)}, settings...)...)
	c.startedIn = time.Since(start)
	return c
}

func (c *cluster) config() string { return "-config=" + filepath.Join(c.dir, "client") }

func (c *cluster) stop() {
	run(c.bobbin, "cluster", "stop", "-dir", c.dir)
	check(os.RemoveAll(c.dir))
}

// startYARN starts Hadoop's minicluster, and returns its site file.
func (b *bench) startYARN() (site string, stop func()) {
	site = filepath.Join(b.scratch, "yarn.xml")
	server := exec.Command(b.path("test", "hadoop", "hadoop"), "Yarn", "serve", site)
	server.Dir = b.scratch
	input, output := must(server.StdinPipe()), must(server.StdoutPipe())
	check(server.Start())
	must(bufio.NewReader(output).ReadString('\n'))
	return site, func() {
		check(input.Close())
		check(server.Wait())
	}
}

func smallJobs(b *bench) {
	c := b.startCluster(3)
	defer c.stop()
	site, stopYARN := b.startYARN()
	yarn := contender{"YARN", 3, func(in, out string) []string {
		return []string{b.path("test", "hadoop", "hadoop"), "org.apache.hadoop.examples.WordCount", "-conf", site, "-Dmapreduce.client.progressmonitor.pollinterval=50", in, out}
	}}
	r := b.race("1 KB on a cluster", b.input("1kb"), b.bobbin("Bobbin", 21, "wordcount", c.config()), yarn)
	stopYARN()
	b.target("1 KB on a cluster: 0.3 s", r[0].took <= 300*time.Millisecond, "%s", seconds(r[0].took))
	b.target("1 KB on a cluster: 50x YARN", r[1].over(r[0]) >= 50, "%.0fx", r[1].over(r[0]))

	const jobs = 200
	var clients []*exec.Cmd
	out, start, succeeded := filepath.Join(b.scratch, "many"), time.Now(), 0
	for i := range jobs {
		clients = append(clients, exec.Command(c.bobbin, "jar", "wordcount", c.config(), b.input("1kb"), filepath.Join(out, strconv.Itoa(i))))
		check(clients[i].Start())
	}
	for i, client := range clients {
		if client.Wait() == nil && summarize(filepath.Join(out, strconv.Itoa(i))) == r[0].output {
			succeeded++
		}
	}
	rate := jobs / time.Since(start).Seconds()
	b.target("200 jobs at once: all succeed, 20 a second", succeeded == jobs && rate >= 20, "%d succeeded, %.1f a second", succeeded, rate)
}

func largeJob(b *bench) {
	c := b.startCluster(2, "-Dyarn.nodemanager.resource.cpu-vcores=1")
	defer c.stop()
	local := b.bobbin("Bobbin, local", 5, "wordcount", "-Dmapreduce.local.map.tasks.maximum=2", "-Dmapreduce.local.reduce.tasks.maximum=2")
	r := b.race("Prose, 1 GB", b.input("prose"), local, b.bobbin("Bobbin, two one-core nodes", 5, "wordcount", c.config()))
	b.target("Prose on two one-core nodes: within 1.5x of local mode", r[1].over(r[0]) <= 1.5 && r[1].output == r[0].output, "%.2fx the time", r[1].over(r[0]))
}

// containers gives both engines YARN's default node, which holds eight containers of 1 GB.
func containers(b *bench) {
	const ours, theirs = 3000, 200
	c := b.startCluster(1, "-Dyarn.nodemanager.resource.cpu-vcores=8", "-Dyarn.nodemanager.resource.memory-mb=8256") // with room for the master
	run(c.bobbin, "run", c.config(), "--", "/bin/true")
	start := time.Now()
	run(c.bobbin, "run", c.config(), "-n", strconv.Itoa(ours), "-memory", "1024", "--", "/bin/true")
	rate := ours / time.Since(start).Seconds()
	c.stop()

	site, stop := b.startYARN()
	defer stop()
	yarn := theirs / must(strconv.ParseFloat(run(b.path("test", "hadoop", "hadoop"), "Yarn", "true", site, strconv.Itoa(theirs)), 64))
	b.target("/bin/true on one node: 200 a second", rate >= 200, "%.0f a second", rate)
	b.target("/bin/true on one node: 20x YARN", rate >= 20*yarn, "%.0fx its %.1f a second", rate/yarn, yarn)
}

func idleDaemons(b *bench) {
	var starts []time.Duration
	for range 8 {
		c := b.startCluster(3)
		starts = append(starts, c.startedIn)
		c.stop()
	}
	typical := median(starts)
	b.target("cluster start, 3 and 3: ready in 2 s", typical <= 2*time.Second, "%s; at worst %s", seconds(typical), seconds(starts[len(starts)-1]))

	c := b.startCluster(3)
	defer c.stop()
	run(c.bobbin, "jar", "wordcount", c.config(), b.input("1kb"), filepath.Join(b.scratch, "once"))
	var daemons []struct{ PID int }
	check(json.Unmarshal([]byte(run(c.bobbin, "cluster", "status", "-json", "-dir", c.dir)), &daemons))
	const settle, watch = 10 * time.Second, 30 * time.Second
	time.Sleep(settle)
	var before []time.Duration
	for _, d := range daemons {
		before = append(before, cpuTime(d.PID))
	}
	time.Sleep(watch)
	var share, megabytes float64
	for i, d := range daemons {
		pages := must(strconv.ParseFloat(strings.Fields(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/statm", d.PID)))))[1], 64))
		share, megabytes = max(share, 100*float64(cpuTime(d.PID)-before[i])/float64(watch)), max(megabytes, pages*float64(os.Getpagesize())/1e6)
	}
	b.target("An idle daemon: under 40 MB and 1% of a core", megabytes < 40 && share < 1, "at most %.0f MB and %.2f%%", megabytes, share)
}

// cpuTime is that of a process's threads, which Go keeps for as long as it runs.
func cpuTime(pid int) (total time.Duration) {
	for _, thread := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))) {
		total += time.Duration(must(strconv.ParseInt(strings.Fields(string(must(os.ReadFile(thread))))[0], 10, 64)))
	}
	return total
}
