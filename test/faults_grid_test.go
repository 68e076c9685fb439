//go:build faults && linux

package test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/jobclient"
)

// A grid is a cluster with a network namespace and a small disk for each daemon.
// Its methods may be called from any goroutine, and report by t.Error.
type grid struct {
	*network
	dir, work string

	mu      sync.Mutex
	daemons map[string]*exec.Cmd // those that run
}

var (
	managerHosts = []string{"rm1", "rm2", "rm3"}
	nodeHosts    = []string{"n1", "n2", "n3"}
	daemonHosts  = slices.Concat(managerHosts, nodeHosts)
	allHosts     = append(slices.Clone(daemonHosts), "laptop")
)

func ipOf(host string) string { return fmt.Sprint("192.0.2.", slices.Index(allHosts, host)+1) }

func hostAt(address string) string {
	return allHosts[max(slices.IndexFunc(allHosts, func(host string) bool { return strings.HasPrefix(address, ipOf(host)+":") }), 0)]
}

func startGrid(t *testing.T) *grid {
	g := &grid{network: newNetwork(t, allHosts...), dir: openDir(t), work: openDir(t), daemons: map[string]*exec.Cmd{}}
	bobbin(t, g.dir, "init", "keys", "-resourcemanagers", "192.0.2.1,192.0.2.2,192.0.2.3").exits(t, 0)
	for _, host := range daemonHosts {
		mountDisk(t, g.dir, host, "200m")
		g.start(host)
	}
	t.Cleanup(func() {
		for _, host := range daemonHosts {
			g.signalHost(host, syscall.SIGKILL)
			g.kill(host)
			log := readFile(t, g.dir, host+".log")
			if at := strings.Index(log, "\npanic: "); at >= 0 && !strings.Contains(log[at:min(at+300, len(log))], "no space left") {
				t.Errorf("%s: %.3000s", host, log[at:])
			} else if t.Failed() {
				t.Logf("%s:\n%s", host, log[max(len(log)-3000, 0):])
			}
		}
	})
	g.awaitHealth()
	return g
}

func (g *grid) check(err error) {
	if err != nil {
		g.t.Error(err)
	}
}

// start starts a host's daemon, unless it runs.
func (g *grid) start(host string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.daemons[host] != nil {
		return
	}
	role := map[bool]string{true: "resourcemanager", false: "nodemanager"}[slices.Contains(managerHosts, host)]
	daemon := exec.Command("ip", "netns", "exec", g.prefix+host, filepath.Join(bin, "bobbin"), role, "-config", "keys/"+role, "-Dbobbin.data.dir="+host+"/data",
		"-Dyarn.nodemanager.resource.cpu-vcores=2", "-Dyarn.nodemanager.resource.memory-mb=4096", "-Dbobbin.nodemanager.admins-as-self=true",
		"-Dyarn.nodemanager.disk-health-checker.min-free-space-per-disk-mb=10", "-Dbobbin.nodemanager.drain.seconds=8", "-Dbobbin.nodemanager.logs.size-mb=20",
		"-Dbobbin.resourcemanager.snapshot.entries=500", "-Dyarn.resourcemanager.max-completed-applications=100000")
	log, err := os.OpenFile(filepath.Join(g.dir, host+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	daemon.Dir, daemon.Stderr = g.dir, log
	g.check(errors.Join(err, daemon.Start(), log.Close()))
	g.daemons[host] = daemon
	go func() {
		_ = daemon.Wait() // it is usually killed
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.daemons, host)
	}()
}

// stop signals a host's daemon, and waits until it has gone.
func (g *grid) stop(host string, signal syscall.Signal) {
	running := func() *exec.Cmd {
		g.mu.Lock()
		defer g.mu.Unlock()
		return g.daemons[host]
	}
	daemon := running()
	if daemon == nil {
		return
	}
	_ = daemon.Process.Signal(signal) // it may have just ended
	for start := time.Now(); running() == daemon; time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			g.check(errors.Join(fmt.Errorf("%s outlives %v", host, signal), daemon.Process.Signal(syscall.SIGQUIT)))
			return
		}
	}
}

func (g *grid) kill(host string) { g.stop(host, syscall.SIGKILL) }

func (g *grid) ip(format string, args ...any) string {
	out, err := exec.Command("ip", strings.Fields(fmt.Sprintf(format, args...))...).CombinedOutput()
	if err != nil {
		g.t.Errorf("ip %s: %v: %s", fmt.Sprintf(format, args...), err, out)
	}
	return string(out)
}

// processes returns those in a host's namespace, which only this test has started anything in.
func (g *grid) processes(host string) (pids []int) {
	for text := range strings.FieldsSeq(g.ip("netns pids %s%s", g.prefix, host)) {
		pid, _ := strconv.Atoi(text)
		pids = append(pids, pid)
	}
	return pids
}

// signalHost signals every process of a host, twice over for those that were just starting.
func (g *grid) signalHost(host string, signal syscall.Signal) {
	for range 2 {
		for _, pid := range g.processes(host) {
			_ = syscall.Kill(pid, signal) // it may have just ended
		}
	}
}

// cut has packets from one host to another vanish, and returns how to undo that.
func (g *grid) cut(from, to string) (heal func()) {
	g.ip("-n %s%s neighbour replace %s lladdr 02:00:00:00:00:01 dev eth0 nud permanent", g.prefix, from, ipOf(to))
	return func() { g.ip("-n %s%s neighbour replace %s dev eth0 nud none", g.prefix, from, ipOf(to)) }
}

// isolate takes a host off the bridge, with its link still up.
func (g *grid) isolate(host string) (heal func()) {
	port := slices.Index(allHosts, host) + 1
	g.ip("-n %sswitch link set port%d nomaster", g.prefix, port)
	return func() { g.ip("-n %sswitch link set port%d master bridge0", g.prefix, port) }
}

func (g *grid) freeze(host string) (thaw func()) {
	g.signalHost(host, syscall.SIGSTOP)
	return func() { g.signalHost(host, syscall.SIGCONT) }
}

func (g *grid) crash(host string) (restart func()) {
	g.kill(host)
	return func() { g.start(host) }
}

func (g *grid) fill(host string) (empty func()) {
	path := filepath.Join(g.dir, host, "filler")
	file, err := os.Create(path)
	g.check(err)
	for size, step := int64(0), int64(64<<20); step >= 4096; {
		if unix.Fallocate(int(file.Fd()), 0, size, step) == nil {
			size += step
		} else {
			step /= 2
		}
	}
	g.check(file.Close())
	return func() { g.check(os.Remove(path)) }
}

// client runs the bobbin command on the laptop.
func (g *grid) client(args ...string) (stdout string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	var stderr strings.Builder
	command := exec.CommandContext(ctx, "ip", append([]string{"netns", "exec", g.prefix + "laptop", filepath.Join(bin, "bobbin"), "-config", filepath.Join(g.dir, "keys", "client")}, args...)...)
	command.Dir, command.Stderr = g.work, &stderr
	out, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%q: %w: %s", args, err, &stderr)
	}
	return strings.TrimSpace(string(out)), err
}

func ask[T any](g *grid, args ...string) (answer T, err error) {
	text, err := g.client(append(args, "-json")...)
	if err == nil {
		err = json.Unmarshal([]byte(text), &answer)
	}
	return answer, err
}

func (g *grid) leader() string {
	managers, _ := ask[[]jobclient.Manager](g, "rmadmin", "-getAllServiceState")
	for _, m := range managers {
		if m.Role == "leader" {
			return hostAt(m.Address)
		}
	}
	return managerHosts[0]
}

func (g *grid) awaitHealth() {
	g.t.Helper()
	eventually(g.t, "every daemon is well", func() bool {
		nodes, _ := ask[[]jobclient.Node](g, "node", "-list")
		managers, _ := ask[[]jobclient.Manager](g, "rmadmin", "-getAllServiceState")
		return len(slices.DeleteFunc(nodes, func(n jobclient.Node) bool { return !n.Usable })) == len(nodeHosts) &&
			len(slices.DeleteFunc(managers, func(m jobclient.Manager) bool { return !m.Up })) == len(managerHosts)
	})
}

// submit starts a job on "in", and does not wait.
func (g *grid) submit(program, out string, args ...string) (id string, err error) {
	return g.client(slices.Concat([]string{"jar", filepath.Join(bin, "jobs"), program, "-detach"}, args, []string{"in", out})...)
}

// finished waits for a trial to succeed, checks it, and returns its attempts.
func (g *grid) finished(id, program, out string) []jobclient.Attempt {
	g.t.Helper()
	_, waitErr := g.client("job", "-wait", id)
	app, statusErr := ask[jobclient.Application](g, "job", "-status", id)
	attempts, err := ask[[]jobclient.Attempt](g, "job", "-history", id)
	testkit.Must(g.t, errors.Join(waitErr, statusErr, err))
	checkTrial(g.t, g.work, out, program, app.Job)
	return attempts
}

// until waits for a job's attempts to be as wanted.
func (g *grid) until(id, what string, holds func([]jobclient.Attempt) bool) (attempts []jobclient.Attempt) {
	g.t.Helper()
	eventually(g.t, id+" "+what, func() bool {
		time.Sleep(100 * time.Millisecond)
		attempts, _ = ask[[]jobclient.Attempt](g, "job", "-history", id)
		return holds(attempts)
	})
	return attempts
}
