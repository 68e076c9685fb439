//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	history = "/ws/v1/history/mapreduce/jobs"
	yarnAPI = "/ws/v1/cluster"
	ownAPI  = "/ws/v1/bobbin"
)

// A reader asks a web port, over a connection of its own.
type reader struct {
	http.Client
	url, token string
}

func newReader(url, token string) *reader {
	return &reader{http.Client{Transport: new(http.Transport)}, url, token}
}

// get returns how long the paths took, one after another.
func (r *reader) get(paths ...string) time.Duration {
	start := time.Now()
	for _, path := range paths {
		request := must(http.NewRequest(http.MethodGet, r.url+path, nil))
		request.SetBasicAuth("", r.token)
		reply := must(r.Do(request)) //nolint:bodyclose // it is, below
		must(io.Copy(io.Discard, reply.Body))
		if check(reply.Body.Close()); reply.StatusCode != http.StatusOK {
			check(fmt.Errorf("%s: %s", path, reply.Status))
		}
	}
	return time.Since(start)
}

func repeat(n int, once func() time.Duration) (times []time.Duration) {
	for range n {
		times = append(times, once())
	}
	slices.Sort(times)
	return times
}

func status(b *bench) {
	const finished, tasks = 10000, 50000
	c := b.startCluster(1, "-Dyarn.resourcemanager.max-completed-applications=20000", "-Dyarn.nodemanager.resource.cpu-vcores=8")
	defer c.stop()
	count := func(out string, args ...string) {
		run(c.bobbin, slices.Concat([]string{"jar", "wordcount", c.config()}, args, []string{b.input("1kb"), filepath.Join(b.scratch, "status", out)})...)
	}
	var clients errgroup.Group
	clients.SetLimit(16)
	for i := range finished {
		clients.Go(func() error {
			count(fmt.Sprintf("%d/%d", i/100, i))
			return nil
		})
	}
	check(clients.Wait())
	count("large", fmt.Sprint("-Dmapreduce.job.reduces=", tasks-1))
	jobs := slices.Compact(regexp.MustCompile(`job_\d+_\d+`).FindAllString(run(c.bobbin, "job", c.config(), "-list", "all"), -1))
	if len(jobs) != finished+1 {
		check(fmt.Errorf("%d jobs are listed", len(jobs)))
	}

	var daemons []struct {
		Role, URL string
		Leader    bool
	}
	check(json.Unmarshal([]byte(run(c.bobbin, "cluster", "status", "-json", "-dir", c.dir)), &daemons))
	token := run(c.bobbin, "token", c.config())
	var ports []string
	var leader *reader
	anyJob := func() string { return history + "/" + jobs[rand.IntN(len(jobs))] }
	time.Sleep(5 * time.Second)
	for _, d := range daemons {
		if d.Role != "resourcemanager" {
			continue
		}
		r, through := newReader(d.URL, token), "a follower"
		if ports = append(ports, d.URL); d.Leader {
			leader, through = r, "the leader"
		}
		times := repeat(5000, func() time.Duration { return r.get(anyJob()) })
		p99 := times[len(times)*99/100]
		b.target("A job's status, from "+through+": 2 ms at the 99th percentile", p99 < 2*time.Millisecond, "%s; the median is %s", seconds(p99), seconds(median(times)))
	}
	b.pages(leader, jobs[finished])

	schedule := func() time.Duration {
		start := time.Now()
		run(c.bobbin, "run", c.config(), "-n", "2000", "-memory", "64", "--", "/bin/true")
		return time.Since(start)
	}
	var alone, polled []time.Duration
	// The order is shuffled, or Raft's snapshots could fall to one side each time.
	for _, turn := range rand.Perm(24) {
		if turn%2 == 0 {
			alone = append(alone, schedule())
			continue
		}
		stop := poll(ports, token, anyJob)
		polled = append(polled, schedule())
		stop()
	}
	slower := 100 * (float64(median(polled))/float64(median(alone)) - 1)
	b.target("100 clients that poll each second: slow scheduling by under 10%", slower < 10, "%.1f%%; alone it takes from %s to %s",
		slower, seconds(slices.Min(alone)), seconds(slices.Max(alone)))
}

// pages times all that each of the UI's pages asks for, and the longest of YARN's lists.
func (b *bench) pages(r *reader, job string) {
	app := yarnAPI + "/apps/" + strings.Replace(job, "job", "application", 1)
	own, job := ownAPI+"/jobs/"+job, history+"/"+job
	for _, page := range [][]string{
		{"the large job's summary", app, app + "/appattempts", job, own + "/timeline", own + "/skew"},
		{"its last attempts, slowest first", app, own + "/attempts?order=slowest&offset=49900&limit=100"},
		{"its counters and settings", app, job + "/counters", job + "/conf"},
		{"the overview", yarnAPI + "/metrics", yarnAPI + "/scheduler", ownAPI + "/managers", ownAPI + "/apps?limit=8"},
		{"the oldest jobs of a search", ownAPI + "/apps?search=word&offset=9950&limit=50"},
		{"nodes", yarnAPI + "/nodes"},
		{"YARN's list of every application", yarnAPI + "/apps"},
		{"YARN's list of every job", history},
		{"YARN's list of every task", job + "/tasks"},
	} {
		times := repeat(11, func() time.Duration { return r.get(page[1:]...) })
		b.target("A page in 100 ms: "+page[0], median(times) < 100*time.Millisecond, "%s; at worst %s", seconds(median(times)), seconds(times[len(times)-1]))
	}
}

// poll has 100 clients ask once a second, as Hadoop's does.
func poll(ports []string, token string, path func() string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var clients sync.WaitGroup
	for i := range 100 {
		clients.Go(func() {
			r := newReader(ports[i%len(ports)], token)
			defer r.CloseIdleConnections()
			for wait := time.Duration(i) * 10 * time.Millisecond; ; wait = time.Second - r.get(path()) {
				select {
				case <-ctx.Done():
					return
				case <-time.After(wait):
				}
			}
		})
	}
	return func() { cancel(); clients.Wait() }
}
