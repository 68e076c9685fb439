package localcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/machine"
	"github.com/bobbin-mr/bobbin/internal/storage"
)

const (
	readyTime = time.Minute
	stopTime  = 15 * time.Second
	lockFile  = "cluster.lock"
)

// Options describe a cluster.
type Options struct {
	Dir string
	// Managers and Nodes, if 0, are as many as the cluster has, or 1 for a new one.
	Managers, Nodes int
	// Settings are for every daemon that starts, from now on.
	Settings map[string]string
	// Ask returns, by address, "" for each node that can take containers, and the
	// report of each that is unhealthy.
	Ask func(ctx context.Context, clientDir string) (map[string]string, error)
}

// Start starts whichever of the cluster's daemons are down, making the cluster
// if need be, and returns when it can run a job.
func Start(ctx context.Context, o Options) error {
	if runtime.GOOS == "windows" {
		return daemon.ErrPlatform
	}
	l, unlock, err := open(ctx, o)
	if err != nil {
		return err
	}
	defer unlock()
	ctx, cancel := context.WithTimeout(ctx, readyTime)
	defer cancel()
	// Nodes are told the resource managers' ports as they start, so those must be settled first.
	if err := l.startRole(ctx, creds.ResourceManager, l.leaderless); err != nil {
		return err
	}
	return l.startRole(ctx, creds.NodeManager, func(ctx context.Context) (string, error) { return l.unusable(ctx, o) })
}

// A check says what is not ready, or "" if all is.
type check func(context.Context) (waiting string, err error)

// startRole starts a role's daemons that are down, and returns when they are ready.
func (l *layout) startRole(ctx context.Context, role creds.Role, ready check) error {
	// A port that was free may be taken by the time that a daemon wants it.
	for try := 0; ; try++ {
		down := slices.DeleteFunc(l.of(role), func(m *member) bool { return l.owner(m) != 0 })
		l.assignPorts(down)
		if err := l.save(); err != nil {
			return err
		}
		exited := make(chan *member, len(down))
		for _, m := range down {
			if err := l.spawn(m, exited); err != nil {
				return err
			}
		}
		failed, err := l.await(ctx, ready, exited)
		if failed == nil {
			return err
		} else if try == 3 {
			return fmt.Errorf("%s stopped as it started; %s ends:\n%s", failed.Name, l.path(failed.Name+".log"), lastLine(l.path(failed.Name+".log")))
		}
		time.Sleep(200 * time.Millisecond) // so that the others have their locks, or have failed too
	}
}

// open locks the folder, and returns its cluster with as many daemons as are wanted.
func open(ctx context.Context, o Options) (l *layout, unlock func(), err error) {
	// Under root, other users' jobs must be able to pass through to their own folders.
	perm := map[bool]os.FileMode{true: 0o711, false: 0o700}[os.Geteuid() == 0]
	dir, err := filepath.Abs(o.Dir)
	if err == nil {
		err = os.MkdirAll(dir, perm)
	}
	if err != nil {
		return nil, nil, err
	}
	entries, _ := os.ReadDir(dir)
	if _, err := os.Stat(filepath.Join(dir, lockFile)); err != nil && len(entries) > 0 {
		return nil, nil, fmt.Errorf("%s is neither empty nor a cluster's folder; name a new one", dir)
	}
	if unlock, err = lock(ctx, dir); err != nil {
		return nil, nil, err
	}
	if l, err = load(dir); errors.Is(err, errNoCluster) {
		l, o.Nodes = &layout{Version: layoutVersion, dir: dir, Settings: map[string]string{}}, cmp.Or(o.Nodes, 1)
		l.grow(creds.ResourceManager, "rm", cmp.Or(o.Managers, 1), managerWebPort)
		err = errors.Join(os.Chmod(dir, perm), writeBundles(dir, []string{loopback}, []string{loopback}, len(l.Daemons)))
	}
	if err == nil && o.Managers != 0 && o.Managers != len(l.of(creds.ResourceManager)) {
		err = fmt.Errorf("the cluster in %s has %d resource managers, and keeps that number; use another -dir", dir, len(l.of(creds.ResourceManager)))
	}
	if err != nil {
		unlock()
		return nil, nil, err
	}
	l.grow(creds.NodeManager, "nm", o.Nodes, 8042)
	maps.Copy(l.Settings, o.Settings)
	return l, unlock, nil
}

func lock(ctx context.Context, dir string) (func(), error) {
	for {
		if unlock, err := (storage.Local{}).TryLock(filepath.Join(dir, lockFile)); unlock != nil || err != nil {
			return unlock, err
		}
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(15 * time.Millisecond):
		return nil
	}
}

func (l *layout) grow(role creds.Role, prefix string, count, firstWebPort int) {
	for n := len(l.of(role)); n < count; n++ {
		m := &member{Name: prefix + strconv.Itoa(n+1), Role: role}
		if l.Daemons = append(l.Daemons, m); n == 0 {
			m.Web = firstWebPort
		}
	}
}

func (l *layout) settings(m *member) map[string]string {
	var seeds []string
	for _, manager := range l.of(creds.ResourceManager) {
		seeds = append(seeds, address(manager.Gossip))
	}
	kind, settings := daemon.ResourceManager, map[string]string{}
	if m.Role == creds.NodeManager {
		// The nodes share the machine, and each can still hold a job of the default size.
		nodes := len(l.of(creds.NodeManager))
		kind, settings = daemon.NodeManager, map[string]string{
			conf.NodeCores.Name:    strconv.Itoa(max(machine.Cores()/nodes, 1)),
			conf.NodeMemory.Name:   strconv.FormatInt(max(machine.Memory()>>20*4/5/int64(nodes), 2048), 10),
			conf.AdminsAsSelf.Name: "true",
		}
	}
	maps.Copy(settings, l.Settings)
	maps.Copy(settings, map[string]string{
		kind.Listen.Name: address(m.Calls), kind.Web.Name: address(m.Web), kind.GossipPort.Name: strconv.Itoa(m.Gossip),
		conf.Join.Name: strings.Join(seeds, ","), conf.DataDir.Name: l.path(m.Name),
	})
	return settings
}

func (l *layout) spawn(m *member, exited chan<- *member) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(l.path(m.Name+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command, settings := exec.Command(self, string(m.Role), "-config", l.path(string(m.Role))), l.settings(m)
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		command.Args = append(command.Args, "-D"+key+"="+settings[key])
	}
	command.Dir, command.Stdout, command.Stderr, command.SysProcAttr = l.dir, log, log, detached()
	command.Env = slices.DeleteFunc(os.Environ(), func(s string) bool { return strings.HasPrefix(s, creds.TokenVariable+"=") })
	if err := command.Start(); err != nil {
		return err
	}
	go func() {
		_ = command.Wait() // any end is a failure to start
		exited <- m
	}()
	return nil
}

// await returns once all is ready, or with a daemon that has exited.
func (l *layout) await(ctx context.Context, ready check, exited <-chan *member) (_ *member, err error) {
	for waiting := ""; ; {
		select {
		case m := <-exited:
			return m, nil
		default:
		}
		if pause(ctx) != nil {
			return nil, fmt.Errorf("the cluster is not ready: %s; see the logs in %s, and \"bobbin node -list -all\"", waiting, l.dir)
		}
		if waiting, err = ready(ctx); waiting == "" {
			return nil, err
		}
	}
}

func (l *layout) leaderless(ctx context.Context) (waiting string, _ error) {
	for _, m := range l.of(creds.ResourceManager) {
		if !health(ctx, m).Healthy {
			return m.Name + " knows of no leader", nil
		}
	}
	return "", nil
}

func (l *layout) unusable(ctx context.Context, o Options) (waiting string, _ error) {
	reports, err := o.Ask(ctx, l.path(creds.ClientDir))
	if err != nil && ctx.Err() == nil {
		return "", err
	}
	for _, m := range l.of(creds.NodeManager) {
		// What the cluster says may be of the node's last process, until this one has joined.
		switch report, known := reports[address(m.Calls)]; {
		case known && report == "":
		case known && health(ctx, m) == daemon.Health{Joined: true}:
			return "", fmt.Errorf("the cluster has started, but %s can run nothing: %s", m.Name, report)
		default:
			waiting = m.Name + " cannot take containers"
		}
	}
	return waiting, nil
}

func lastLine(path string) string {
	text, _ := os.ReadFile(path) // if it cannot be read there is nothing to add
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return lines[len(lines)-1]
}

// Stop stops the cluster's daemons, and returns when they have ended. Their data stays.
func Stop(ctx context.Context, dir string) error {
	l, err := load(dir)
	if err != nil {
		return err
	}
	unlock, err := lock(ctx, dir)
	if err != nil {
		return err
	}
	defer unlock()
	// The nodes go first, while there is a leader to say goodbye to. SIGTERM would have them drain.
	for _, role := range []creds.Role{creds.NodeManager, creds.ResourceManager} {
		l.signal(role, syscall.SIGINT)
		for start := time.Now(); slices.ContainsFunc(l.of(role), func(m *member) bool { return l.owner(m) != 0 }); {
			if time.Since(start) > stopTime {
				l.signal(role, syscall.SIGKILL)
			}
			if err := pause(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// signal goes by who holds each data folder's lock, so it never hits a process that has reused an ID.
func (l *layout) signal(role creds.Role, signal os.Signal) {
	for _, m := range l.of(role) {
		if pid := l.owner(m); pid > 0 {
			if process, err := os.FindProcess(pid); err == nil {
				_ = process.Signal(signal) // it may have just ended
			}
		}
	}
}
