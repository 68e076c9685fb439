package mapreduce_test

import (
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/jobclient"
	mr "github.com/bobbin-mr/bobbin/mapreduce"
)

type (
	counting = mr.Emitter[string, int64]
	counted  = mr.Group[string, int64]
)

func TestBadDefinitionsAreRefused(t *testing.T) {
	type withChannel struct{ Done chan int }
	for want, job := range map[string]*mr.Job{
		"withChannel.Done cannot be encoded": mr.Define("j", mr.Reduce(emitting(func(string, *mr.Emitter[string, withChannel]) {}), mr.Identity)),
		"not in a key":                       mr.Define("j", mr.Reduce(emitting(func(string, *mr.Emitter[[]int, int]) {}), mr.Sum)),
		"the reducer's value":                mr.Define("j", mr.Reduce(eachWord, func(counted, *mr.Emitter[string, any]) error { return nil })),
		"GroupBy(1) needs a struct":          mr.Define("j", mr.Reduce(eachWord.GroupBy(1), mr.Sum)),
		"without a reducer":                  mr.Define("j", eachWord.Combine(mr.Add)),
		"on the Union":                       mr.Define("j", mr.Reduce(mr.Union(eachWord.Combine(mr.Add), eachWord), mr.Sum)),
		"-conf, which is taken":              mr.Define("j", eachWord, mr.NewFlag("j.conf", "", "")),
		"no mapper":                          mr.Define("j", mr.Union[string, int]()),
	} {
		testkit.Fails(t, job.Err(), want, "failure_test.go")
		testkit.Fails(t, run(t, job, nil, "a").err, want)
	}
}

var errBadRecord = errors.New("bad record")

func refuseB(line mr.Line, _ *counting) error {
	if line.Text == "b" {
		return errBadRecord
	}
	return nil
}

func explode(word string) {
	if word == "b" {
		panic("boom")
	}
}

func TestFailuresOfUsersCodeSayWhereAndWhy(t *testing.T) {
	reducing := func(reduce func(g counted)) mr.Stage {
		return mr.Reduce(eachWord, func(g counted, _ *counting) error {
			reduce(g)
			return nil
		})
	}
	var stale counted
	for _, c := range []struct {
		stage mr.Stage
		want  []string
	}{
		{mr.Map(mr.Lines(), refuseB), []string{"a at line 3 (byte offset 4)", "refuseB (failure_test.go:", "bad record"}},
		{emitting(func(line string, _ *counting) { explode(line) }), []string{"a at line 3 (byte offset 4)", "panic: boom", "explode", "failure_test.go:"}},
		{emitting(func(string, *counting) { runtime.Goexit() }), []string{"offset 0", "exited"}},
		{reducing(func(g counted) { explode(g.Key) }), []string{`at the key "b"`, "explode"}},
		{mr.Reduce(eachWord, func(g counted, out *counting) error { return refuseB(mr.Line{Text: g.Key}, out) }), []string{`at the key "b"`, "bad record"}},
		{mr.Reduce(eachWord.Combine(func(int64, int64) int64 { panic("boom") }), mr.Sum), []string{"or before it: panic: boom", "failure_test.go:"}},
		{mr.Reduce(eachWord.Partition(func(_ string, n int) int { return n }), mr.Sum), []string{"partitioner", "returned 2", "want 0 to 1"}},
		{reducing(func(g counted) { _, _ = slices.Collect(g.Values()), slices.Collect(g.Values()) }), []string{"only once"}},
		{mr.Reduce(eachWord.Partition(func(string, int) int { return 0 }), func(g counted, _ *counting) error {
			if g.Key == "a" {
				stale = g
				return nil
			}
			_ = slices.Collect(stale.Values())
			return nil
		}), []string{"only in their turn"}},
		{mr.MapSplit(mr.Lines(), func(_ *mr.Task, lines iter.Seq[mr.Line], _ *counting) error {
			_, _ = slices.Collect(lines), slices.Collect(lines)
			return nil
		}), []string{"a split's records", "only once"}},
		{emitting(func(line string, out *counting) { out.Task().Count("own", line, 1) }), []string{"too many counters", "mapreduce.job.counters.max"}},
		{emitting(func(_ string, out *counting) { out.Task().Settings().Set("k", 1) }), []string{"cannot change"}},
	} {
		got := run(t, mr.Define("j", c.stage), settings{"mapreduce.job.reduces": 2, "mapreduce.job.counters.max": 1}, "a\na\nb\n")
		testkit.Fails(t, got.err, append(c.want, "failed with state FAILED")...)
		testkit.Equal(t, errors.Is(got.err, errBadRecord), slices.Contains(c.want, "bad record"))
	}
}

func TestInputThatChangesFailsTheJob(t *testing.T) {
	input := strings.Repeat("warp weft\n", 100_000)
	for _, change := range []func(path string) error{
		func(path string) error { return os.Truncate(path, 500_000) },
		func(path string) error { return os.WriteFile(path, []byte(input+input), 0o666) },
		func(path string) error {
			return errors.Join(os.WriteFile(path+".new", []byte(input), 0o666), os.Rename(path+".new", path))
		},
	} {
		job := mr.Define("j", mr.Map(mr.Lines(), func(line mr.Line, out *counting) error {
			if line.Offset == 0 {
				return change(out.Task().InputFile())
			}
			return nil
		}))
		testkit.Fails(t, run(t, job, nil, input).err, "a changed while the job was reading it")
	}
}

func TestKillingStopsTasksAndLeavesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	started := make(chan struct{})
	job := mr.Define("j", emitting(func(_ string, out *counting) {
		started <- struct{}{}
		<-out.Task().Context().Done()
	}))
	for _, byContext := range []bool{true, false} {
		ctx, cancel := context.WithCancel(t.Context())
		running, err := job.Submit(ctx, mr.Config{
			Inputs: []string{"-"}, Output: "out", Settings: new(mr.Settings), Stdin: strings.NewReader("a\n"), Stderr: io.Discard,
		})
		testkit.Must(t, err)
		<-started
		testkit.Equal(t, running.Status().State, jobclient.Running)
		if byContext {
			cancel()
		} else {
			running.Kill()
		}
		_, err = running.Wait()
		cancel()
		testkit.Equal(t, errors.Is(err, mr.ErrKilled), true)
		testkit.Equal(t, running.Status().State, jobclient.Killed)
		testkit.Equal(t, testkit.Names(t, "."), nil)
	}
}

func TestJobThatPrintsToAStalledReaderCanBeKilled(t *testing.T) {
	reader, writer := io.Pipe()
	running, err := wordCount.Submit(t.Context(), mr.Config{
		Inputs: []string{"-"}, Output: "-", Settings: new(mr.Settings), Stdin: strings.NewReader("warp"), Stdout: writer, Stderr: io.Discard,
	})
	testkit.Must(t, err)
	_, err = reader.Read(make([]byte, 1))
	testkit.Must(t, err)
	running.Kill()
	_, err = running.Wait()
	testkit.Equal(t, errors.Is(err, mr.ErrKilled), true)
	testkit.Must(t, reader.Close())
}

func TestSettingsAreCheckedBeforeAnyWork(t *testing.T) {
	size := mr.NewFlag("j.size", 3, "")
	job := mr.Define("j", emitting(func(_ string, out *mr.Emitter[int, string]) {
		s := out.Task().Settings()
		out.Emit(size.Get(s), s.Get("soft")+s.Get("hard"))
	}), size, mr.Default("soft", "default,"), mr.Fixed("hard", "fixed"))
	testkit.Equal(t, run(t, job, nil, "a").text(t), "3\tdefault,fixed\n")
	testkit.Equal(t, run(t, job, settings{"j.size": 5, "soft": "set,", "hard": "set"}, "a").text(t), "5\tset,fixed\n")
	err := run(t, job, settings{"j.size": "big"}, "a").err
	testkit.Fails(t, err, `j.size="big"`, "whole number")
	testkit.Equal(t, errors.Is(err, mr.ErrBadSetting), true)
}

func TestDeleteSparesTheWorkingFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.Files{"old/part": ""}.Write(t, ".")
	s := new(mr.Settings)
	testkit.Fails(t, mr.Delete(s, ".."), "working folder")
	testkit.Fails(t, mr.Delete(s, ""), "empty")
	for _, want := range []bool{true, false} {
		exists, err := mr.Exists(s, "old")
		testkit.Must(t, errors.Join(err, mr.Delete(s, "old")))
		testkit.Equal(t, exists, want)
	}
}
