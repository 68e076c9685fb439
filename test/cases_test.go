package test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// Each case's out/ is what Hadoop 3.4.2 wrote for its in/, and the counters are
// what it printed, with 64-bit counts.
var hadoopCases = []struct {
	name                          string
	reduces                       int
	lines, records, bytes, groups int64
}{
	{"plain", 3, 3, 19, 252, 12},
	{"scripts", 7, 4, 18, 248, 16},
	{"line-ends", 2, 6, 8, 110, 5},
	{"folder", 2, 4, 8, 104, 5},
	{"empty-parts", 5, 1, 3, 39, 2},
}

func checkHadoopCases(t *testing.T, options ...string) {
	for _, c := range hadoopCases {
		dir, out := filepath.Join(root, "test", "testdata", "cases", c.name), filepath.Join(t.TempDir(), "out")
		args := append([]string{"jar", "wordcount", fmt.Sprintf("-Dmapreduce.job.reduces=%d", c.reduces), "in", out}, options...)
		p := bobbin(t, dir, args...).exits(t, 0, " map 100% reduce 100%", "completed successfully")
		testkit.Equal(t, testkit.Read(t, out), testkit.Read(t, filepath.Join(dir, "out")))
		testkit.Equal(t,
			[]int64{p.counter(t, "Map input records"), p.counter(t, "Map output records"), p.counter(t, "Map output bytes"), p.counter(t, "Reduce input groups")},
			[]int64{c.lines, c.records, c.bytes, c.groups})
	}
}

func TestWordCountWritesWhatHadoopWrote(t *testing.T) {
	t.Parallel()
	checkHadoopCases(t)
}
