//go:build unix

package test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

const twoCores = "-Dyarn.nodemanager.resource.cpu-vcores=2"

func readProfile(t *testing.T, path ...string) *profile.Profile {
	p, err := profile.ParseData([]byte(readFile(t, path...)))
	testkit.Must(t, err)
	return p
}

func TestRunningTasksGiveProfilesAndStacks(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1, twoCores)
	writeTrial(t, c.work, 1, "SPIN")
	testkit.Files{"in/copy": readFile(t, c.work, "in", "0")}.Write(t, c.work)
	id := c.job("trial", "-detach", "in", "out").text(t)
	running := c.seen(id, "_m_", "RUNNING", 2)

	merged := readProfile(t, c.work, c.bobbin("job", "-profile", id, "-seconds", "1").text(t))
	testkit.Fails(t, errors.New(merged.String()), "main.spin", "attempt:["+running[0].ID+"]", "attempt:["+running[1].ID+"]")
	stacks := c.bobbin("job", "-profile", running[1].ID, "-stacks").text(t)
	testkit.Fails(t, errors.New(stacks), "=== "+running[1].ID, "main.spin")
	testkit.Equal(t, strings.Count(stacks, "=== "), 1)
	as(c.token("other", "user"), c.bobbin("job", "-profile", id, "-stacks")).exits(t, 1, "may not")

	c.bobbin("job", "-kill-task", running[0].ID).exits(t, 0)
	testkit.Equal(t, c.seen(id, "_m_", "KILLED", 1)[0].Diagnostics, "a user asked for that")
	c.bobbin("job", "-kill", id).exits(t, 0)
	c.bobbin("job", "-profile", id).exits(t, 1, "has ended")
	attempts := c.attempts(id)
	if testkit.Equal(t, len(those(attempts, "_m_", "KILLED")), len(attempts)); attempts[0].Times.Mapping < 0.9 || attempts[0].Times.Reading <= 0 {
		t.Errorf("a map that spun through a profile reports %v", attempts[0].Times)
	}
	testkit.Fails(t, errors.New(c.bobbin("job", "-history", id).text(t)), "SPILL", running[1].ID+"  KILLED")
}

func TestLocalJobWritesAProfileAndTimesEachStage(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeDistinct(t, dir, 2_000_000)
	p := testJob(t, dir, "count", "-profile", "cpu", "in", "out").exits(t, 0, "Time in tasks: ")
	testkit.Fails(t, errors.New(readProfile(t, dir, "cpu").String()), "internal/shuffle")
	if zero := regexp.MustCompile(`(mapping|spilling|reducing|writing) 0\.00 s`).FindString(p.stderr.String()); zero != "" {
		t.Errorf("the job reports %s", zero)
	}
	testJob(t, dir, "count", "-profile", "cpu", "-Dframework.name=yarn", "in", "other").exits(t, 2, "bobbin job -profile")
}

var replayHint = regexp.MustCompile(`bobbin job -replay (attempt_\w+)`)

func TestFailedTasksReplayHere(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2, oneCore)
	testkit.Files{"bad": "fine\nPANIC\n"}.Write(t, c.work)
	attempt := replayHint.FindStringSubmatch(c.job("count", "bad", "out").exits(t, 1, "-replay").stderr.String())[1]
	c.bobbin("job", "-replay", attempt, "-dir", "map").exits(t, 1, "bad at line 2 (byte offset 5)", "told to panic", "main.obey", "dlv debug")
	// The folder stands alone, for a debugger, and a build of one's own will do.
	command(t, "/", filepath.Join(bin, "jobs"), "-bobbin-replay", filepath.Join(c.work, "map")).exits(t, 1, "told to panic")
	as(c.token("other", "admin"), c.bobbin("job", "-replay", attempt, "-dir", "theirs")).exits(t, 1, "another user's executable")
	as(c.token("other", "admin"), c.bobbin("job", "-replay", attempt, filepath.Join(bin, "jobs"), "-dir", "theirs")).exits(t, 1, "told to panic")
	as(c.token("other", "viewer"), c.bobbin("job", "-replay", attempt, "-dir", "viewed")).exits(t, 1, "may not")
	c.bobbin("job", "-replay", attempt+"9", "-dir", "none").exits(t, 1, "there is no attempt_")

	writeTrial(t, c.work, 2, "BALK")
	failed := c.job("trial", "-Dmapreduce.job.reduces=2", "in", "out").exits(t, 1, `at the key "BALK"`)
	attempt = replayHint.FindStringSubmatch(failed.stderr.String())[1]
	c.bobbin("job", "-replay", attempt, "-dir", "reduce").exits(t, 1, `at the key "BALK"`, "told to balk")

	// A job that succeeds leaves no input for its reducers, but its maps can be run again.
	testkit.Files{"good": "warp warp\n"}.Write(t, c.work)
	good := c.bobbin("jar", "wordcount", "-Dmapreduce.job.reduces=0", "good", "mapped").exits(t, 0).jobID(t)
	c.bobbin("job", "-replay", c.attempts(good)[0].ID, "-dir", "again").exits(t, 0, "succeeded", "Map output records=2")
	testkit.Equal(t, testkit.Read(t, filepath.Join(c.work, "again", "out")), testkit.Files{"m_000000_0.part-m-00000": readFile(t, c.work, "mapped", "part-m-00000")})
	good = c.bobbin("jar", "wordcount", "good", "out").exits(t, 0).jobID(t)
	eventually(t, "the map output is cleared", func() bool {
		left, _ := filepath.Glob(filepath.Join(c.dir, "nm*", "apps", "application*"))
		return len(left) == 0
	})
	c.bobbin("job", "-replay", c.attempts(good)[1].ID, "-dir", "late").exits(t, 1, "no longer kept")
	_, err := os.Stat(filepath.Join(c.work, "late"))
	testkit.Equal(t, errors.Is(err, os.ErrNotExist), true)
}

func TestClientNamesTheReducerThatHoldsTheJobUp(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeTrial(t, dir, 1, strings.Repeat("HOT ", 50_000))
	testJob(t, dir, "trial", "-Dmapreduce.job.reduces=4", "-Dmapreduce.local.reduce.tasks.maximum=2", "in", "out").
		exits(t, 0, "is holding the job up: it has ", `largest group was the key "HOT", with 50,000 of its`)
}

func TestTraceShowsEachStep(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testkit.Files{"in": "b a b\nd\n"}.Write(t, dir)
	steps := func(p *process) string {
		return strings.Join(regexp.MustCompile(`[mr]_\d+ after \w+:\n(\t.*\n)+`).FindAllString(p.exits(t, 0).stderr.String(), -1), "")
	}
	const trace, inTurn = "-Dmapreduce.job.trace=true", "-Dmapreduce.local.reduce.tasks.maximum=1"
	testkit.Equal(t, steps(bobbin(t, dir, "jar", "wordcount", trace, inTurn, "-Dmapreduce.job.reduces=2", "in", "out")), `m_000000 after map:
	(b, 1)
	(a, 1)
	(b, 1)
	(d, 1)
m_000000 after partition:
	(b, 1) to reducer 1
	(a, 1) to reducer 0
	(b, 1) to reducer 1
	(d, 1) to reducer 1
m_000000 after combine:
	(a, 1) to reducer 0
	(b, 2) to reducer 1
	(d, 1) to reducer 1
r_000000 after sort:
	(a, 1)
r_000000 after group:
	(a, [1])
r_000000 after reduce:
	a	1
r_000001 after sort:
	(b, 2)
	(d, 1)
r_000001 after group:
	(b, [2])
	(d, [1])
r_000001 after reduce:
	b	2
	d	1
`)
	testkit.Fails(t, errors.New(steps(testJob(t, dir, "count", trace, "in", "uncombined"))), "after group:\n\t(a, [1])\n\t(b, [1, 1])\n")
	writeDistinct(t, dir, 1000)
	testkit.Equal(t, strings.Count(steps(bobbin(t, dir, "jar", "wordcount", trace, "in", "long")), "\n"), 6*102)
}
