//go:build interop

package test

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

const hadoopExamples = "org.apache.hadoop.examples."

func TestInteropTeraSortAgreesWithHadoopsAtEachStep(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// Hadoop's local runner has one map, whatever the settings say.
	sameAsHadoop(t, dir, bobbin(t, dir, "jar", "teragen", "-Dmapreduce.job.maps=1", "10001", "ours"), hadoop(t, dir, hadoopExamples+"terasort.TeraGen", "10001", "theirs"),
		"Map output records", "CHECKSUM")
	testkit.Equal(t, bobbin(t, dir, "jar", "teragen", "-Dmapreduce.job.maps=7", "10001", "-").exits(t, 0).stdout.String() == readFile(t, filepath.Join(dir, "theirs", "part-m-00000")), true)
	bobbin(t, dir, "jar", "terasort", "-Dmapreduce.job.reduces=3", "theirs", "sorted").exits(t, 0)
	sameAsHadoop(t, filepath.Join(dir, "reports"), bobbin(t, dir, "jar", "teravalidate", "sorted", "reports/ours"),
		hadoop(t, dir, hadoopExamples+"terasort.TeraValidate", "sorted", "reports/theirs"), "Map input records")
}

func TestInteropGrepAndPi(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	args := []string{filepath.Join(root, "mapreduce", "*.go"), "", `func (\(\w+ \*?)?([A-Z]\w+)`, "2"}
	args[1] = "ours"
	ours := bobbin(t, dir, slices.Concat([]string{"jar", "grep"}, args)...)
	args[1] = "theirs"
	hadoop(t, dir, hadoopExamples+"Grep", args...).exits(t, 0)
	ours.exits(t, 0)
	// Hadoop leaves matches of one count in no order.
	matches := func(name string) []string {
		return slices.Sorted(strings.Lines(testkit.Read(t, filepath.Join(dir, name))["part-r-00000"]))
	}
	testkit.Equal(t, len(matches("ours")) > 20, true)
	testkit.Equal(t, matches("ours"), matches("theirs"))

	estimates := map[string]bool{}
	for _, p := range []*process{bobbin(t, dir, "jar", "pi", "7", "123456"), hadoop(t, dir, hadoopExamples+"QuasiMonteCarlo", "7", "123456")} {
		estimates[regexp.MustCompile(`Estimated value of Pi is 3\.\d+`).FindString(p.exits(t, 0).stdout.String())] = true
	}
	if len(estimates) != 1 || estimates[""] {
		t.Errorf("the estimates differ: %q", slices.Collect(maps.Keys(estimates)))
	}
}
