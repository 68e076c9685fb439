// Package test holds the tests that use the bobbin command as its users do.
package test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// root is the top of the repository, and bin holds bobbin and the test's jobs.
var root, bin string

func TestMain(m *testing.M) {
	if err := setUp(); err != nil {
		log.Fatal(err)
	}
	// A cluster takes the usual web ports if they are free, and could take them from another whose daemon is down for a moment.
	for _, port := range []string{"8088", "8042"} {
		if held, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			defer held.Close() //nolint:errcheck // it has served nothing
		}
	}
	m.Run()
	if err := os.RemoveAll(bin); err != nil {
		panic(err)
	}
}

func setUp() (err error) {
	if root, err = filepath.Abs(".."); err != nil {
		return err
	}
	if bin, err = os.MkdirTemp("", "bobbin-test-"); err != nil {
		return err
	}
	// Under the race detector the daemons run with it too. Jobs do not, since they would outgrow their containers.
	info, _ := debug.ReadBuildInfo()
	if err := errors.Join(build("./cmd/bobbin", slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})), build("./test/jobs", false)); err != nil {
		return err
	}
	// No settings of the person who runs the tests may reach them.
	return errors.Join(os.Chmod(bin, 0o755), os.Setenv("BOBBIN_CONF_DIR", bin), os.Setenv("XDG_STATE_HOME", bin),
		os.Unsetenv("BOBBIN_LOG_LEVEL"), os.Unsetenv("BOBBIN_TOKEN"))
}

func build(program string, race bool) error {
	command := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", fmt.Sprint("-race=", race), "-o", bin, program)
	command.Dir, command.Env = root, append(os.Environ(), "CGO_ENABLED="+map[bool]string{false: "0", true: "1"}[race])
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
}

// A process is a command that a test started, and that does not outlive the test.
type process struct {
	*exec.Cmd
	stdout, stderr output
}

// An output may be read while its process writes it.
type output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}

// start starts the process.
func (p *process) start(t *testing.T) *process {
	t.Helper()
	testkit.Must(t, p.Start())
	return p
}

// says waits until the process has said a phrase on standard error.
func (p *process) says(t *testing.T, phrase string) *process {
	t.Helper()
	eventually(t, fmt.Sprintf("%v says %q", p.Args, phrase), func() bool { return strings.Contains(p.stderr.String(), phrase) })
	return p
}

// text runs the process to success, and returns what it printed, trimmed.
func (p *process) text(t *testing.T) string {
	t.Helper()
	return strings.TrimSpace(p.exits(t, 0).stdout.String())
}

func command(t *testing.T, dir, program string, args ...string) *process {
	// A build with a cold cache takes minutes on a busy machine.
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute)
	t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, program, args...)}
	p.Dir, p.Stdout, p.Stderr, p.WaitDelay = dir, &p.stdout, &p.stderr, 5*time.Second
	return p
}

func bobbin(t *testing.T, dir string, args ...string) *process {
	return command(t, dir, filepath.Join(bin, "bobbin"), args...)
}

// testJob runs one of the programs in ./jobs.
func testJob(t *testing.T, dir string, args ...string) *process {
	return bobbin(t, dir, append([]string{"jar", filepath.Join(bin, "jobs")}, args...)...)
}

// exits waits for the process, which it starts if need be, to exit with a code
// and to have said each phrase on standard error.
func (p *process) exits(t *testing.T, code int, phrases ...string) *process {
	t.Helper()
	if p.Process == nil {
		testkit.Must(t, p.Start())
	}
	if err := p.Wait(); p.ProcessState.ExitCode() != code {
		t.Fatalf("%v: %v, want exit code %d\n%s%s", p.Args, err, code, &p.stdout, &p.stderr)
	}
	testkit.Fails(t, errors.New(p.stderr.String()), phrases...)
	return p
}

// counter returns the value that was last printed for a counter.
func (p *process) counter(t *testing.T, name string) (n int64) {
	t.Helper()
	pieces := strings.Split(p.stderr.String(), "\t"+name+"=")
	if _, err := fmt.Sscan(pieces[len(pieces)-1], &n); err != nil || len(pieces) == 1 {
		t.Fatalf("no counter %q in:\n%s", name, &p.stderr)
	}
	return n
}

// eventually waits for a condition.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}
