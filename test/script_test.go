package test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// goEnvironment lets scripts, whose home is their own, use Go's caches and proxy.
func goEnvironment(t *testing.T) (variables map[string]string) {
	text := command(t, root, "go", "env", "-json", "GOCACHE", "GOFLAGS", "GOMODCACHE", "GOPROXY", "GOSUMDB", "GOTOOLCHAIN").text(t)
	testkit.Must(t, json.Unmarshal([]byte(text), &variables))
	for _, name := range []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "HTTPS_PROXY"} {
		variables[name] = os.Getenv(name)
	}
	variables["CGO_ENABLED"] = "0"
	return variables
}

func scriptParams(t *testing.T, dir string) testscript.Params {
	variables := goEnvironment(t)
	return testscript.Params{
		Dir: filepath.Join("testdata", dir),
		Setup: func(env *testscript.Env) error {
			for name, value := range variables {
				env.Setenv(name, value)
			}
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("JOBS", filepath.Join(bin, "jobs"))
			env.Setenv("ROOT", root)
			env.Defer(func() { // the script may have started a cluster, and failed before it stopped that
				_ = exec.Command(filepath.Join(bin, "bobbin"), "cluster", "stop", "-dir", filepath.Join(env.WorkDir, ".home/.local/state/bobbin/cluster")).Run()
			})
			// An empty config folder comes before the system's.
			env.Setenv("XDG_CONFIG_HOME", filepath.Join(env.WorkDir, ".home"))
			return os.MkdirAll(filepath.Join(env.WorkDir, ".home", "bobbin"), 0o777)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": scriptExits, "write": scriptWrite, "capture": scriptCapture},
	}
}

func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, scriptParams(t, "script"))
}

// scriptExits is "exits CODE PROGRAM ARG...".
func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit code %s", err, args[0])
	}
}

// scriptWrite is "write FILE TEXT", where the text has Go's escapes.
func scriptWrite(ts *testscript.TestScript, _ bool, args []string) {
	text, err := strconv.Unquote(`"` + args[1] + `"`)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o666))
}

// scriptCapture is "capture NAME", which sets a variable to what the last program printed.
func scriptCapture(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
}
