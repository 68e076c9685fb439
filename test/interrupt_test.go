//go:build unix

package test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// stalled starts a job on the file "in", and returns once its reducer is stuck.
// Calling resume lets it go on.
func stalled(t *testing.T, dir string, args ...string) (p *process, resume func()) {
	gate := filepath.Join(t.TempDir(), "gate")
	p = testJob(t, dir, append([]string{"stall", "-gate", gate}, args...)...).start(t)
	eventually(t, "the job stalls", func() bool {
		_, err := os.Stat(gate)
		return err == nil
	})
	return p, func() { testkit.Must(t, os.WriteFile(gate+".open", nil, 0o666)) }
}

func stallingInput(t *testing.T) string {
	dir := t.TempDir()
	testkit.Files{"in": "A STALL\n", "other": "weft\n"}.Write(t, dir)
	return dir
}

var weftOutput = testkit.Files{"_SUCCESS": "", "part-r-00000": "weft\t1\n"}

func TestSignalKillsAStuckJobAndLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		dir := stallingInput(t)
		p, _ := stalled(t, dir, "in", "out")
		testkit.Must(t, p.Process.Signal(signal))
		p.exits(t, 1, "was killed")
		testkit.Equal(t, testkit.Names(t, dir), []string{"in", "other"})
	}
}

func TestRerunAfterKill9ClearsWhatWasLeft(t *testing.T) {
	t.Parallel()
	dir := stallingInput(t)
	kill9 := func(args ...string) {
		p, _ := stalled(t, dir, args...)
		testkit.Must(t, p.Process.Kill())
		p.exits(t, -1)
	}
	kill9("in", "out")
	if names := testkit.Names(t, dir); slices.Contains(names, "out") || !strings.HasPrefix(names[0], ".bobbin-staging") {
		t.Fatalf("left %q, want only staging", names)
	}
	bobbin(t, dir, "jar", "wordcount", "other", "out").exits(t, 0)
	testkit.Equal(t, testkit.Names(t, dir), []string{"in", "other", "out"})

	kill9("-overwrite", "in", "out")
	testkit.Equal(t, testkit.Read(t, filepath.Join(dir, "out")), weftOutput)
}

func TestJobsSideBySide(t *testing.T) {
	t.Parallel()
	dir := stallingInput(t)
	loser, resumeLoser := stalled(t, dir, "in", "out")
	neighbour, resumeNeighbour := stalled(t, dir, "in", "beside")
	bobbin(t, dir, "jar", "wordcount", "other", "out").exits(t, 0)
	resumeLoser()
	resumeNeighbour()
	loser.exits(t, 1, "out already exists")
	neighbour.exits(t, 0)
	testkit.Equal(t, testkit.Read(t, filepath.Join(dir, "out")), weftOutput)
	testkit.Equal(t, testkit.Read(t, filepath.Join(dir, "beside"))["part-r-00000"], "A\t1\nSTALL\t1\n")
	testkit.Equal(t, testkit.Names(t, dir), []string{"beside", "in", "other", "out"})
}
