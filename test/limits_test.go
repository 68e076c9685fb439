//go:build unix

package test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// writeDistinct writes the file "in", of lines of 50 bytes that all differ.
func writeDistinct(t *testing.T, dir string, lines int) {
	file, err := os.Create(filepath.Join(dir, "in"))
	testkit.Must(t, err)
	w := bufio.NewWriter(file)
	for i := range lines {
		fmt.Fprintf(w, "%016x-padding-to-fifty-bytes-%09d\n", uint64(i)*0x9e3779b97f4a7c15, i)
	}
	testkit.Must(t, w.Flush())
	testkit.Must(t, file.Close())
}

// limited runs bobbin under the shell's ulimit.
func limited(t *testing.T, dir, limit string, args ...string) *process {
	return command(t, dir, "sh", append([]string{"-c", "ulimit " + limit + ` && exec "$0" "$@"`, filepath.Join(bin, "bobbin")}, args...)...)
}

const smallBudget = "-Dmapreduce.local.memory.mb=64"

func TestKeptStringsAreExplained(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeDistinct(t, dir, 1_000_000)
	testJob(t, dir, "keep", smallBudget, "-Dmapred.min.split.size=100000000", "in", "out").exits(t, 0, "WARN the job holds", "strings.Clone")
	testkit.Equal(t, testkit.Read(t, filepath.Join(dir, "out"))["part-m-00000"], "10000\n")
}

func TestHundredMegabyteLine(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testkit.Files{"words": strings.Repeat("warp weft ", 10_000_000) + "\nwarp"}.Write(t, dir)
	testkit.Equal(t, bobbin(t, dir, "jar", "wordcount", "words", "-").exits(t, 0).stdout.String(), "warp\t10000001\nweft\t10000000\n")

	// As one word, it is larger than the budget.
	bobbin(t, dir, "jar", "wordcount", smallBudget, "-delimiters", ",", "words", "out").exits(t, 0)
	info, err := os.Stat(filepath.Join(dir, "out", "part-r-00000"))
	testkit.Must(t, err)
	testkit.Equal(t, info.Size(), int64(len("warp\t1\n")+100_000_000+len("\t1\n")))
}

func TestEndlessLineIsRefused(t *testing.T) {
	t.Parallel()
	bobbin(t, t.TempDir(), "jar", "wordcount", "/dev/zero", "out").exits(t, 1, "/dev/zero at line 1 (byte offset 0)", "over the limit of 268435456 bytes")
}

func TestThousandsOfFilesNeedFewTasksAndDescriptors(t *testing.T) {
	t.Parallel()
	dir, files := t.TempDir(), testkit.Files{}
	for i := range 3000 {
		files[fmt.Sprintf("in/%d/%d", i%7, i)] = "warp weft"
	}
	files.Write(t, dir)
	p := limited(t, dir, "-n 32", "jar", "wordcount", "-Dmapreduce.local.map.tasks.maximum=4", "in", "-").exits(t, 0)
	testkit.Equal(t, p.stdout.String(), "warp\t3000\nweft\t3000\n")
	if tasks := p.counter(t, "Launched map tasks"); tasks > 4 {
		t.Errorf("%d tasks", tasks)
	}
}

func TestFailedWritesFailTheJobWithTheSystemsError(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeDistinct(t, dir, 500_000)
	limited(t, dir, "-f 100", "jar", "wordcount", "in", "out").exits(t, 1, "writing part-r-00000 at byte offset", "file too large")
	bobbin(t, dir, "jar", "wordcount", smallBudget, "-Dmapreduce.cluster.local.dir=in/scratch", "in", "out").
		exits(t, 1, "scratch folder in/scratch", "not a directory", "mapreduce.cluster.local.dir")
	testkit.Equal(t, testkit.Names(t, dir), []string{"in"})
}

func TestUnwritableParentIsRefusedBeforeAnyWork(t *testing.T) {
	t.Parallel()
	p := bobbin(t, bin, "jar", "wordcount", "-", "/bobbin-test-out")
	if os.Geteuid() == 0 {
		const nobody = 65534
		p.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	p.exits(t, 1, "cannot write the output /bobbin-test-out", "sub-folder")
	testkit.Equal(t, strings.Contains(p.stderr.String(), "Running job"), false)
}
