package test

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestPeakMemoryStaysWithinTheLeastBudget(t *testing.T) {
	const lines = 3_000_000
	dir := t.TempDir()
	writeDistinct(t, dir, lines)
	for _, cores := range []int{2, 64} {
		options := []string{
			smallBudget, fmt.Sprint("-Dmapreduce.local.map.tasks.maximum=", cores), fmt.Sprint("-Dmapreduce.local.reduce.tasks.maximum=", cores), "-overwrite", "in",
		}
		distinct := bobbin(t, dir, append(append([]string{"jar", "wordcount"}, options...), "out")...)
		oneKey := testJob(t, dir, append(append([]string{"hotkey"}, options...), "-")...)
		for _, p := range []*process{distinct, oneKey} {
			// A child's peak starts from its parent's, so reset ours.
			debug.FreeOSMemory()
			testkit.Must(t, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
			p.exits(t, 0)
			if peak := p.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10; peak > 64 {
				t.Errorf("%v peaked at %d MiB", p.Args, peak)
			}
			testkit.Equal(t, strings.Contains(p.stderr.String(), "WARN"), false)
		}
		testkit.Equal(t, distinct.counter(t, "Reduce output records"), lines)
		testkit.Equal(t, oneKey.stdout.String(), fmt.Sprintf("%d\t%d\n", lines, 50*lines))
	}
}
