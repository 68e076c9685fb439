//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/localcluster"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// scaleCluster puts a fleet on three real resource managers, and measures them as it is full of containers.
func scaleCluster(b *bench) {
	defer func() {
		if failure := recover(); failure != nil { // a machine that is too small is a result too
			b.target("The cluster carries the fleet", false, "%v", failure)
		}
	}()
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // the fleet's own collector would take the managers' cores
	c := b.startCluster(1, "-Dyarn.nodemanager.resource.cpu-vcores=1")
	defer c.stop()
	ctx, stop := context.WithTimeout(context.Background(), 270*time.Second)
	client := filepath.Join(c.dir, creds.ClientDir)
	f := &fleet{
		ctx: ctx, perJob: 10 * perNode, managers: conf.ResourceManagers.Get(must(conf.Load(client))),
		bundle: must(creds.LoadBundle(filepath.Join(c.dir, string(creds.NodeManager)), creds.NodeManager)),
	}
	defer f.sessions.Wait()
	defer stop()
	f.fill(must(creds.LoadToken(client)))
	live, managers := int(f.granted.Load()), c.managers()
	size := fmt.Sprintf("%d nodes, %d jobs and %d containers", len(f.nodes), len(f.nodes)/10, live)

	// The load is in proportion to the fleet, so that a smaller one shows the same costs.
	rate := len(f.nodes) / 5
	f.churn(rate, 3*time.Second)
	waits := f.time(func() { f.churn(rate, 20*time.Second) })
	if len(waits) == 0 {
		log.Panic("nothing was granted")
	}
	p99 := waits[len(waits)*99/100]
	b.target("Request to grant at 2,000 a second: 20 ms at the 99th percentile", p99 <= 20*time.Millisecond && len(waits) >= 19*rate,
		"%s, and %s at the median, at %d a second", seconds(p99), seconds(median(waits)), len(waits)/20)

	before, spent := f.granted.Load(), cpuTimes(managers)
	f.churn(1<<30, 20*time.Second)
	grants := f.granted.Load() - before
	for i, now := range cpuTimes(managers) {
		spent[i] = (now - spent[i]) / time.Duration(max(grants, 1))
	}
	b.target("Grants end to end: 20,000 a second", grants/20 >= 20_000 && f.troubles.Load() == 0,
		"%d a second with %s, and %d lost; each took %v of the leader's CPU, %v of a follower's and %v of the fleet's", grants/20, size, f.troubles.Load(), spent[0], spent[1], spent[3])

	f.await("the fleet has its containers again", func() bool { return int(f.granted.Load()-f.ended.Load()) >= live })
	peak := peakMB(managers)
	managers = c.managers()
	first := f.failOver(managers[0].PID)
	b.target("First grant after losing the leader: 2 s", first <= 2*time.Second, "%s, with %s", seconds(first), size)
	f.churn(rate, 15*time.Second) // by when a node that had not come back would be lost
	peak = max(peak, peakMB(managers[1:]))
	b.target("A resource manager's memory: under 1 GB", peak < 1000 && f.troubles.Load() == 0, "at most %d MB, with %s, and %d lost", peak, size, f.troubles.Load())
}

func (f *fleet) await(what string, holds func() bool) {
	for ; !holds(); time.Sleep(time.Millisecond) {
		if f.ctx.Err() != nil {
			log.Panicf("it is out of time before %s", what)
		}
	}
}

// fill starts the nodes and the jobs, and returns when every job has its containers.
func (f *fleet) fill(adminToken string) {
	as := func(token string) *rpc.Cluster {
		return rpc.NewCluster(rpc.NewClient(f.bundle.Relaying(creds.ResourceManager), token), f.members)
	}
	admin, users := as(adminToken), map[string]*rpc.Cluster{}
	must(rpc.Unary(f.ctx, admin, time.Minute, wire.NewAdminServiceClient, wire.AdminServiceClient.RefreshQueues, &wire.RefreshQueuesRequest{Settings: &wire.QueueSettings{Properties: scaleQueues()}}))
	for len(f.nodes) < *scaleNodes {
		f.addRack()
		f.await("the nodes have joined", func() bool { return int(f.joined.Load()) >= len(f.nodes)-2*perRack })
	}
	f.await("the nodes have joined", func() bool { return int(f.joined.Load()) == len(f.nodes) })
	var submissions errgroup.Group
	submissions.SetLimit(8)
	for i := range len(f.nodes) / 10 {
		if name := scaleUser(i); users[name] == nil {
			request := &wire.CreateTokenRequest{User: name, Role: creds.User, LifetimeMs: time.Hour.Milliseconds()}
			users[name] = as(must(rpc.Unary(f.ctx, admin, time.Minute, wire.NewClientServiceClient, wire.ClientServiceClient.CreateToken, request)).Secret)
		}
		user := users[scaleUser(i)]
		submissions.Go(func() error {
			prepared, err := rpc.Unary(f.ctx, user, time.Minute, wire.NewClientServiceClient, wire.ClientServiceClient.Prepare, &wire.PrepareRequest{})
			if err == nil {
				_, err = rpc.Unary(f.ctx, user, time.Minute, wire.NewClientServiceClient, wire.ClientServiceClient.Submit, &wire.SubmitRequest{Application: prepared.Application, Spec: scaleSpec(i)})
			}
			return err
		})
	}
	check(submissions.Wait())
	f.await("the jobs have their containers", func() bool { return int(f.granted.Load()) >= len(f.nodes)*perNode })
}

// churn ends containers on one node after another, at up to a rate, while no more than a tenth are waiting to be replaced.
func (f *fleet) churn(perSecond int, lasting time.Duration) {
	least := int64(len(f.nodes)) * perNode * 9 / 10
	for start, n := time.Now(), 0; time.Since(start) < lasting; time.Sleep(time.Millisecond) {
		for due := int(time.Since(start).Seconds() * float64(perSecond)); n < due && f.granted.Load()-f.ended.Load() > least && time.Since(start) < lasting; n++ {
			f.nodes[f.turn%len(f.nodes)].finish()
			f.turn++
		}
	}
}

// time returns, sorted, how long the asks took that were made and granted during some work, and soon after it.
func (f *fleet) time(work func()) (waits []time.Duration) {
	f.mu.Lock()
	f.since, f.waits = time.Now(), nil
	f.mu.Unlock()
	work()
	f.await("every ask is granted", func() bool { return int(f.granted.Load()-f.ended.Load()) >= len(f.nodes)*perNode })
	f.mu.Lock()
	defer f.mu.Unlock()
	f.since = time.Time{}
	return slices.Sorted(slices.Values(f.waits))
}

// failOver kills the leader, has every master ask for one more container, and returns when the first gets it.
func (f *fleet) failOver(leader int) time.Duration {
	start, before := time.Now(), f.granted.Load()
	check(syscall.Kill(leader, syscall.SIGKILL))
	f.mu.Lock()
	masters := f.masters
	f.mu.Unlock()
	for _, m := range masters {
		m.ask()
	}
	f.await("a new leader grants", func() bool { return f.granted.Load() > before })
	return time.Since(start)
}

// managers returns the resource managers, the leader first.
func (c *cluster) managers() []localcluster.Daemon {
	var daemons []localcluster.Daemon
	check(json.Unmarshal([]byte(run(c.bobbin, "cluster", "status", "-json", "-dir", c.dir)), &daemons))
	daemons = slices.DeleteFunc(daemons, func(d localcluster.Daemon) bool { return d.Role != string(creds.ResourceManager) })
	leader := slices.IndexFunc(daemons, func(d localcluster.Daemon) bool { return d.Leader })
	if leader < 0 {
		log.Panic("the cluster has no leader")
	}
	daemons[0], daemons[leader] = daemons[leader], daemons[0]
	return daemons
}

// cpuTimes returns each daemon's, and then this process's.
func cpuTimes(daemons []localcluster.Daemon) (times []time.Duration) {
	for _, d := range daemons {
		times = append(times, cpuTime(d.PID))
	}
	return append(times, cpuTime(os.Getpid()))
}

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMB returns the most memory that any of the daemons has ever held.
func peakMB(daemons []localcluster.Daemon) (peak int) {
	for _, d := range daemons {
		kibibytes := must(strconv.Atoi(string(peakLine.FindSubmatch(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", d.PID))))[1])))
		peak = max(peak, kibibytes*1024/1e6)
	}
	return peak
}
