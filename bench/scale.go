//go:build linux

package main

import (
	"flag"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/capacity"
	"github.com/bobbin-mr/bobbin/resourcemanager/scheduler"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

var scaleNodes = flag.Int("scale-nodes", 10_000, "the simulated `nodes` of the scale suites, which have a job for every ten")

const (
	// perNode is how many workers a simulated node runs.
	perNode = 20
	// simulated is the platform of simulated nodes and jobs, so that no real node gets their containers.
	simulated = "simulated/none"
	teams     = 10
)

// scaleQueues has ten teams of ten queues. Half are fair and half FIFO, and all have maximums and user limits.
func scaleQueues() map[string]string {
	properties := map[string]string{}
	children := func(parent, prefix string) (paths []string) {
		var names []string
		for i := range teams {
			names = append(names, prefix+strconv.Itoa(i))
			paths = append(paths, parent+"."+names[i])
			properties[conf.QueuePrefix+paths[i]+".capacity"], properties[conf.QueuePrefix+paths[i]+".maximum-capacity"] = "10", "50"
		}
		properties[conf.QueuePrefix+parent+".queues"] = strings.Join(names, ",")
		return paths
	}
	for _, team := range children("root", "t") {
		for i, leaf := range children(team, "q") {
			properties[conf.QueuePrefix+leaf+".ordering-policy"] = []string{"fair", "fifo"}[i%2]
			properties[conf.QueuePrefix+leaf+".minimum-user-limit-percent"] = "25"
		}
	}
	return properties
}

// scaleSpec is the nth job's, which is shaped like a MapReduce job's. Workers are of three sizes.
func scaleSpec(n int) *wire.ApplicationSpec {
	launch := func(role string, size *wire.Size) *wire.Launch {
		return &wire.Launch{Command: []string{"./" + wire.ExecutableFile, wire.RoleArgument, role}, Size: size}
	}
	return &wire.ApplicationSpec{
		Name: "simulated", Type: "SIMULATED", Queue: fmt.Sprintf("root.t%d.q%d", n%teams, n/teams%teams), Platform: simulated, MaxAttempts: 1,
		Master: launch("master", &wire.Size{MemoryMb: 128}), Worker: launch("worker", &wire.Size{MemoryMb: 1024 << (n % 3), Vcores: 1}),
	}
}

// scaleUser owns the nth job. Each queue has up to four.
func scaleUser(n int) string { return "user" + strconv.Itoa(n/(teams*teams)%4) }

// A core is the real state and scheduler, with no log, network or other process.
type core struct {
	state     *state.State
	scheduler *scheduler.Scheduler
	// running has the workers, the oldest first.
	running []*wire.Container
	lastAsk int64
	grants  int
}

func (c *core) apply(commands ...*state.Command) *state.Changes {
	changes := c.state.Apply(c.state.Index+1, &state.Entry{Time: time.Now().UnixMilli(), Commands: commands})
	c.scheduler.Observe(changes)
	for i, result := range changes.Results {
		if check(result.Err); commands[i].GetGrant().GetAsk() != nil {
			c.running, c.grants = append(c.running, commands[i].GetGrant()), c.grants+1
		}
	}
	return changes
}

// turn applies some commands and a pass, as the leader does, and reports whether that granted anything.
func (c *core) turn(commands []*state.Command) bool {
	before := c.grants
	c.apply(append(commands, c.scheduler.Pass(time.Now().UnixMilli(), 1024).Commands...)...)
	return c.grants > before
}

// ask has a master drop some asks and make others.
func (c *core) ask(application string, more int, dropped ...int64) {
	said := &wire.MasterReport{Partial: true, Dropped: dropped}
	for range more {
		c.lastAsk++
		said.Asks = append(said.Asks, &wire.Ask{Id: c.lastAsk})
	}
	c.scheduler.Hear(&state.MasterRef{Application: application, Attempt: 1}, said)
}

// newCore returns a full cluster, whose jobs want a quarter more than it has, so that every grant is contested.
func newCore(nodes, jobs int) *core {
	c := &core{state: state.New()}
	c.scheduler = scheduler.New(c.state, scheduler.Options{Preempt: true, Grace: 2000, Trouble: func(*state.Node) string { return "" }})
	policy, _, err := capacity.Parse(scaleQueues())
	check(err)
	c.apply(&state.Command{Kind: &state.Command_Found{Found: &state.Found{}}}, &state.Command{Kind: &state.Command_SetPolicy{SetPolicy: policy}})
	for i := range nodes {
		node := &wire.Node{Id: fmt.Sprintf("node%012d", i), Address: fmt.Sprintf("host%d:8041", i), Platform: simulated, Capacity: &wire.Size{MemoryMb: 128 << 10, Vcores: perNode}}
		c.apply(&state.Command{Kind: &state.Command_UpdateNode{UpdateNode: node}})
	}
	for i := range jobs {
		id, spec := c.apply(&state.Command{Kind: &state.Command_Reserve{Reserve: &wire.Empty{}}}).Results[0].Application, scaleSpec(i)
		c.turn([]*state.Command{{Kind: &state.Command_Submit{Submit: &wire.Application{Id: id, User: scaleUser(i), Queue: spec.Queue, Spec: spec}}}})
	}
	c.turn(nil)
	for _, app := range c.state.Ordered() {
		c.ask(app.Id, nodes*perNode*5/4/jobs)
	}
	for c.turn(nil) {
	}
	return c
}

// churn ends the oldest workers, whose masters release them and ask again, and returns the grants a second.
func (c *core) churn(lasting time.Duration) float64 {
	const atOnce = 1000
	start, before := time.Now(), c.grants
	for exit := new(wire.Exit); time.Since(start) < lasting; {
		ended := c.running[:min(atOnce, len(c.running))]
		commands := make([]*state.Command, 0, 3*atOnce)
		for _, container := range ended {
			commands = append(commands, &state.Command{Kind: &state.Command_End{End: &state.End{Container: container.Id, Exit: exit}}})
		}
		c.running = c.running[len(ended):]
		c.turn(commands)
		for _, container := range ended {
			c.ask(container.Application, 1, container.Ask.Id)
		}
	}
	return float64(c.grants-before) / time.Since(start).Seconds()
}

func scaleCore(b *bench) {
	rate := func(nodes int) float64 {
		c := newCore(nodes, *scaleNodes/10)
		if c.grants != nodes*perNode {
			check(fmt.Errorf("%d nodes were given %d workers", nodes, c.grants))
		}
		runtime.GC()
		return c.churn(10 * time.Second)
	}
	small, large := rate(*scaleNodes/10), rate(*scaleNodes)
	b.target("Grants made and released, with no network: 200,000 a second", large >= 200_000, "%.0f a second on %d nodes", large, *scaleNodes)
	b.target("A grant's cost on ten times the nodes: at most double", small <= 2*large, "%.2fx, from %.2f µs to %.2f µs", small/large, 1e6/small, 1e6/large)
}
