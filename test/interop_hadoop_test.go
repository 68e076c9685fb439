//go:build interop

package test

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func hadoop(t *testing.T, dir, class string, args ...string) *process {
	quick := []string{class, "-Dmapreduce.client.progressmonitor.pollinterval=20", "-Dhadoop.tmp.dir=" + t.TempDir()}
	return command(t, dir, filepath.Join(root, "test", "hadoop", "hadoop"), append(quick, args...)...)
}

// sameAsHadoop compares the folders "ours" and "theirs", and the counters named.
func sameAsHadoop(t *testing.T, dir string, ours, theirs *process, counters ...string) {
	t.Helper()
	ours.exits(t, 0)
	theirs.exits(t, 0)
	want := testkit.Read(t, filepath.Join(dir, "theirs"))
	maps.DeleteFunc(want, func(name, _ string) bool { return strings.HasSuffix(name, ".crc") })
	testkit.Equal(t, testkit.Read(t, filepath.Join(dir, "ours")), want)
	for _, name := range counters {
		testkit.Equal(t, fmt.Sprint(name, ours.counter(t, name)), fmt.Sprint(name, theirs.counter(t, name)))
	}
}

var recordCounters = []string{"Map input records", "Map output records", "Reduce input groups", "Reduce output records"}

func TestInteropWordCountOfRealText(t *testing.T) {
	t.Parallel()
	// Go's own source, and text in many scripts with every kind of line end.
	sources := filepath.Join(strings.TrimSpace(command(t, root, "go", "env", "GOROOT").exits(t, 0).stdout.String()), "src")
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	mixed := []rune("\ufeff")
	for range 300_000 {
		mixed = append(mixed, []rune("ab纺织é🧵ЖΩ\u00a0\v  \t\f\r\n\n")[random.IntN(17)])
	}
	testkit.Files{"mixed": string(mixed)}.Write(t, dir)
	inputs := []string{"mixed", filepath.Join(sources, "net", "http", "[a-h]*.go"), filepath.Join(sources, "cmd", "compile", "internal", "ssa", "rewrite{AMD64,ARM64}.go")}
	for _, reduces := range []string{"1", "7"} {
		args := append([]string{"-Dmapreduce.job.reduces=" + reduces, "-Dmapreduce.input.fileinputformat.split.maxsize=300000"}, inputs...)
		run := t.TempDir()
		ours := bobbin(t, dir, slices.Concat([]string{"jar", "wordcount"}, args, []string{filepath.Join(run, "ours")})...)
		theirs := hadoop(t, dir, "org.apache.hadoop.examples.WordCount", append(args, filepath.Join(run, "theirs"))...)
		sameAsHadoop(t, run, ours, theirs, recordCounters...)

		// Our counters go by Hadoop's names, less those that only YARN prints, and our own.
		for _, name := range regexp.MustCompile(`\t\t(.*)=`).FindAllStringSubmatch(ours.stderr.String(), -1) {
			if !strings.HasPrefix(name[1], "Launched") && name[1] != "Hidden Files Skipped" {
				theirs.counter(t, name[1])
			}
		}
	}
}

func TestInteropKeyTypes(t *testing.T) {
	t.Parallel()
	var numbers strings.Builder
	random := rand.New(rand.NewPCG(2, 2))
	for range 5000 {
		fmt.Fprintln(&numbers, int64(random.Uint64())>>random.IntN(64))
	}
	for _, job := range []string{"int", "long", "float", "double", "boolean", "bytes"} {
		t.Run(job, func(t *testing.T) {
			dir := t.TempDir()
			testkit.Files{"in": numbers.String()}.Write(t, dir)
			const reduces = "-Dmapreduce.job.reduces=5"
			sameAsHadoop(t, dir, testJob(t, dir, job, reduces, "in", "ours"), hadoop(t, dir, "Typed", reduces, job, "in", "theirs"),
				append(recordCounters, "Map output bytes", "Reduce input records")...)
		})
	}
}

func TestInteropSplitsAndOffsetsWithoutReducers(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testkit.Files{"in/a": "\ufeff" + strings.Repeat("a\nbb\r\nccc\rdddd\n\n", 12) + "end", "in/b": "one\n", "in/c": ""}.Write(t, dir)
	const size = "-Dmapreduce.input.fileinputformat.split.maxsize=13"
	sameAsHadoop(t, dir, testJob(t, dir, "offsets", size, "in", "ours"), hadoop(t, dir, "Typed", size, "offsets", "in", "theirs"), recordCounters[:2]...)
}

// Hadoop's own defaults, as site files, hold every key that a real one might.
func TestInteropHadoopsSettingsPassQuietly(t *testing.T) {
	t.Parallel()
	lib := strings.TrimSpace(command(t, root, filepath.Join(root, "test", "hadoop", "hadoop")).exits(t, 0).stdout.String())
	dir := t.TempDir()
	for name, module := range map[string]string{"core": "common", "hdfs": "hdfs", "mapred": "mapreduce-client-core", "yarn": "yarn-common"} {
		jar, err := zip.OpenReader(filepath.Join(lib, "hadoop-"+module+"-3.4.3.jar"))
		testkit.Must(t, err)
		text, err := fs.ReadFile(jar, name+"-default.xml")
		testkit.Must(t, errors.Join(err, jar.Close()))
		testkit.Files{"conf/" + name + "-site.xml": string(text), "in": "warp"}.Write(t, dir)
	}
	p := bobbin(t, dir, "-config", "conf", "-loglevel", "warn", "jar", "wordcount", "in", "out").exits(t, 0)
	testkit.Equal(t, p.stderr.String(), "")
}
