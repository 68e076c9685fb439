//go:build unix

package test

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/localcluster"
	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/jobclient"
)

// A cluster is real daemons on loopback, which end with the test.
type cluster struct {
	t   *testing.T
	dir string
	// work is a folder for the test's files, and the working folder of its commands.
	work string
	*jobclient.Client
}

// openDir returns a temporary folder that any OS user may pass through and write in.
func openDir(t *testing.T) string {
	dir := t.TempDir()
	testkit.Must(t, os.Chmod(filepath.Dir(dir), 0o711))
	testkit.Must(t, os.Chmod(dir, 0o777))
	return dir
}

func startCluster(t *testing.T, managers, nodes int, options ...string) *cluster {
	c := &cluster{t: t, dir: filepath.Join(openDir(t), "cluster"), work: openDir(t)}
	t.Cleanup(func() {
		bobbin(t, c.work, "cluster", "stop", "-dir", c.dir).exits(t, 0)
		logs, _ := filepath.Glob(filepath.Join(c.dir, "*.log"))
		for _, log := range logs {
			checkNoRace(t, readFile(t, log))
		}
		for i := 0; t.Failed() && i < len(logs); i++ {
			text := readFile(t, logs[i])
			t.Logf("%s:\n%s", logs[i], text[max(len(text)-2000, 0):])
		}
	})
	c.start(append([]string{"-resourcemanagers", strconv.Itoa(managers), "-nodemanagers", strconv.Itoa(nodes)}, options...)...)
	c.Client = c.connect("")
	return c
}

func checkNoRace(t *testing.T, log string) {
	if _, report, raced := strings.Cut(log, "WARNING: DATA RACE"); raced {
		t.Errorf("a daemon has a data race:%.6000s", report)
	}
}

func (c *cluster) start(options ...string) {
	c.t.Helper()
	bobbin(c.t, c.work, append([]string{"cluster", "start", "-dir", c.dir}, options...)...).exits(c.t, 0)
}

func (c *cluster) config() string { return filepath.Join(c.dir, "client") }

func (c *cluster) connect(token string) *jobclient.Client {
	client, err := jobclient.Connect(jobclient.Options{ConfigDir: c.config(), Token: token, Logger: slog.New(slog.NewTextHandler(io.Discard, nil))})
	testkit.Must(c.t, err)
	c.t.Cleanup(client.Close)
	return client
}

func (c *cluster) bobbin(args ...string) *process {
	return bobbin(c.t, c.work, append([]string{"-config", c.config()}, args...)...)
}

// job runs one of the programs in ./jobs.
func (c *cluster) job(args ...string) *process {
	return c.bobbin(append([]string{"jar", filepath.Join(bin, "jobs")}, args...)...)
}

// as makes a process use a token.
func as(token string, p *process) *process {
	p.Env = append(os.Environ(), "BOBBIN_TOKEN="+token)
	return p
}

func (c *cluster) token(user, role string, options ...string) string {
	return c.bobbin(append([]string{"token", "create", "-user", user, "-role", role}, options...)...).text(c.t)
}

func (c *cluster) daemons() (daemons []localcluster.Daemon) {
	testkit.Must(c.t, json.Unmarshal([]byte(bobbin(c.t, c.work, "cluster", "status", "-json", "-dir", c.dir).text(c.t)), &daemons))
	return daemons
}

// kill kills the daemons that match, and waits until they are gone.
func (c *cluster) kill(matches func(localcluster.Daemon) bool) {
	c.t.Helper()
	victims := slices.DeleteFunc(c.daemons(), func(d localcluster.Daemon) bool { return !d.Running || !matches(d) })
	if len(victims) == 0 {
		c.t.Fatal("no such daemon is running")
	}
	for _, d := range victims {
		testkit.Must(c.t, syscall.Kill(d.PID, syscall.SIGKILL))
	}
	eventually(c.t, "the daemons are gone", func() bool {
		return !slices.ContainsFunc(c.daemons(), func(d localcluster.Daemon) bool {
			return slices.ContainsFunc(victims, func(v localcluster.Daemon) bool { return v.PID == d.PID })
		})
	})
}

func named(prefix string) func(localcluster.Daemon) bool {
	return func(d localcluster.Daemon) bool { return strings.HasPrefix(d.Name, prefix) }
}

// port returns one of a daemon's addresses: port, gossipPort or webPort.
func (c *cluster) port(name, which string) string {
	var layout struct{ Daemons []map[string]any }
	testkit.Must(c.t, json.Unmarshal([]byte(readFile(c.t, c.dir, "cluster.json")), &layout))
	i := slices.IndexFunc(layout.Daemons, func(d map[string]any) bool { return d["name"] == name })
	return "127.0.0.1:" + strconv.Itoa(int(layout.Daemons[i][which].(float64)))
}

var jobID = regexp.MustCompile(`job_\d+_\d+`)

// jobID waits for the process to say which job it has submitted.
func (p *process) jobID(t *testing.T) string {
	t.Helper()
	return jobID.FindString(p.says(t, "Running job: ").stderr.String())
}

// until waits for an application to be as wanted.
func (c *cluster) until(id, what string, holds func(jobclient.Application) bool) {
	c.t.Helper()
	eventually(c.t, id+" "+what, func() bool {
		app, err := c.Application(context.Background(), id)
		return err == nil && holds(app)
	})
}

// stalled is like the function of that name, on the cluster.
func (c *cluster) stalled(args ...string) (p *process, resume func()) {
	return stalled(c.t, c.work, append(args, "-config", c.config())...)
}
