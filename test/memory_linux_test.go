package test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// withinBudget runs a job that has smallBudget. It measures this process too, so its tests run alone.
func withinBudget(t *testing.T, p *process) *process {
	t.Helper()
	// A child's peak starts from its parent's, so reset ours.
	debug.FreeOSMemory()
	testkit.Must(t, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	before := ownResidentMiB(t)
	p.exits(t, 0)
	if peak := p.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10; peak > max(64, before+4) {
		t.Errorf("%v peaked at %d MiB", p.Args, peak)
	}
	testkit.Equal(t, strings.Contains(p.stderr.String(), "WARN"), false)
	return p
}

// ownResidentMiB is over the budget only under the race detector.
func ownResidentMiB(t *testing.T) int64 {
	var size, resident int64
	_, err := fmt.Sscan(readFile(t, "/proc/self/statm"), &size, &resident)
	testkit.Must(t, err)
	return resident * int64(os.Getpagesize()) >> 20
}

func TestPeakMemoryStaysWithinTheLeastBudget(t *testing.T) {
	const lines = 2_000_000
	dir := t.TempDir()
	writeDistinct(t, dir, lines)
	for _, options := range [][]string{
		{"-Dmapreduce.local.map.tasks.maximum=2"},
		{"-Dmapreduce.local.map.tasks.maximum=64", "-Dmapreduce.local.reduce.tasks.maximum=64"},
		{"-Dmapreduce.job.reduces=10000"},
	} {
		distinct := bobbin(t, dir, append([]string{"jar", "wordcount", smallBudget, "in", "-"}, options...)...)
		distinct.Stdout = nil
		testkit.Equal(t, withinBudget(t, distinct).counter(t, "Reduce output records"), lines)
	}
	oneKey := withinBudget(t, testJob(t, dir, "hotkey", smallBudget, "in", "-"))
	testkit.Equal(t, oneKey.stdout.String(), fmt.Sprintf("%d\t%d\n", lines, 50*lines))
}

func TestLargeRecordsStayWithinTheLeastBudget(t *testing.T) {
	const lines = 120
	dir := t.TempDir()
	file, err := os.Create(filepath.Join(dir, "in"))
	testkit.Must(t, err)
	for i := range lines {
		_, err = fmt.Fprintf(file, "%08d%s\n", i*7919%lines, strings.Repeat("x", 1<<20))
		testkit.Must(t, err)
	}
	testkit.Must(t, file.Close())
	testkit.Equal(t, withinBudget(t, bobbin(t, dir, "jar", "wordcount", smallBudget, "in", "out")).counter(t, "Reduce output records"), lines)

	testkit.Files{"line": strings.Repeat("ab, cd ", 500_000)}.Write(t, dir)
	testkit.Equal(t, withinBudget(t, bobbin(t, dir, "jar", "wordcount", smallBudget, "-regex", ",? +", "line", "-")).stdout.String(), "ab\t500000\ncd\t500000\n")
}
