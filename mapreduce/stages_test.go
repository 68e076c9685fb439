package mapreduce_test

import (
	"fmt"
	"iter"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	mr "github.com/bobbin-mr/bobbin/mapreduce"
)

func TestMapOutputTypesMayDifferFromFinalOnes(t *testing.T) {
	large := emitting(func(line string, out *mr.Emitter[string, int32]) { out.Emit(line, 1<<30) })
	widen := func(g mr.Group[string, int32], out *mr.Emitter[string, int64]) error {
		var sum int64
		for n := range g.Values() {
			sum += int64(n)
		}
		out.Emit(g.Key, sum)
		return nil
	}
	got := run(t, mr.Define("j", mr.Reduce(large, widen)), nil, "a\na\na\n")
	testkit.Equal(t, got.text(t), "a\t3221225472\n")
	testkit.Equal(t, got.framework("Map output bytes"), 3*(2+4))
	testkit.Fails(t, run(t, mr.Define("j", mr.Reduce(large.Combine(mr.Add), widen)), nil, "a\na\n").err, "overflows int32")
}

func TestNoneIsLeftOutWithItsSeparator(t *testing.T) {
	comma := settings{"mapreduce.output.textoutputformat.separator": ","}
	keys := emitting(func(line string, out *mr.Emitter[string, mr.None]) { out.Emit(line, mr.None{}) })
	values := emitting(func(line string, out *mr.Emitter[mr.None, string]) { out.Emit(mr.None{}, line) })
	neither := emitting(func(_ string, out *mr.Emitter[mr.None, mr.None]) { out.Emit(mr.None{}, mr.None{}) })
	empty := emitting(func(line string, out *mr.Emitter[string, string]) { out.Emit(line, "") })
	first := func(a, _ mr.None) mr.None { return a }
	for want, stage := range map[string]mr.Stage{
		"a\nb\nb\n": mr.Reduce(keys, mr.Identity), "a\nb\n": mr.Reduce(keys.Combine(first), mr.Identity),
		"b\na\nb\n": mr.Reduce(values, mr.Identity), "": mr.Reduce(neither, mr.Identity), "b,\na,\nb,\n": empty,
	} {
		testkit.Equal(t, run(t, mr.Define("j", stage), comma, "b\na\nb\n").text(t), want)
	}
}

func TestWithoutReducersEachSplitIsAPartInHadoopsOrder(t *testing.T) {
	want := testkit.Files{"_SUCCESS": "", "part-m-00000": "z\t1\ny\t1\nz\t1\n", "part-m-00001": "x\t1\n", "part-m-00002": ""}
	testkit.Equal(t, run(t, mr.Define("j", eachWord), nil, "x\n", "", "z y z\n").files, want)
	testkit.Equal(t, run(t, wordCount, settings{"mapred.reduce.tasks": 0}, "x\n", "", "z y z\n").files, want)
}

func TestSetUpAndCleanUpRunOnceForEachSplitAndPartition(t *testing.T) {
	perSplit := mr.MapSplit(mr.Lines(), func(task *mr.Task, lines iter.Seq[mr.Line], out *mr.Emitter[string, []int64]) error {
		var offsets []int64
		for line := range lines {
			offsets = append(offsets, line.Offset)
		}
		task.Count("own", "splits", 1)
		task.Logger().Warn("mapped", "partition", task.Partition())
		out.Emit(filepath.Base(task.InputFile())+task.Settings().Get("suffix"), offsets)
		return nil
	}).Partition(func(string, int) int { return 1 })
	job := mr.Define("j", mr.ReducePartition(perSplit, func(task *mr.Task, groups iter.Seq[mr.Group[string, []int64]], out *mr.Emitter[string, [][]int64]) error {
		for g := range groups {
			out.Emit(g.Key, slices.Collect(g.Values()))
		}
		out.Emit(fmt.Sprint("end ", task.Partition(), task.InputFile()), nil)
		return nil
	}))
	got := run(t, job, settings{"suffix": "!", "mapreduce.job.reduces": 2, "mapred.max.split.size": 4}, "aaa\nbbb\nccc\n", "d")
	testkit.Equal(t, got.files, testkit.Files{"_SUCCESS": "", "part-r-00000": "end 0\t[]\n", "part-r-00001": "a!\t[[0,4],[8],[]]\nb!\t[[0]]\nend 1\t[]\n"})
	testkit.Equal(t, got.counters.Get("own", "splits"), 4)
	testkit.Equal(t, strings.Count(got.log, "WARN mapped partition=-1 attempt=attempt_local"), 4)
}

func TestWhatIsHandedOverMayBeKept(t *testing.T) {
	var input strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&input, "line-%06d\n", i)
	}
	kept := mr.MapSplit(mr.Lines(), func(_ *mr.Task, lines iter.Seq[mr.Line], out *mr.Emitter[string, []byte]) error {
		for _, line := range slices.Collect(lines) {
			out.Emit(line.Text[:5], []byte(line.Text[5:]))
		}
		return nil
	})
	job := mr.Define("j", mr.ReducePartition(kept, func(_ *mr.Task, groups iter.Seq[mr.Group[string, []byte]], out *mr.Emitter[string, mr.None]) error {
		var key string
		var values [][]byte
		for g := range groups {
			key, values = g.Key, slices.Collect(g.Values())
		}
		for _, value := range values {
			_ = append(value, "must not reach the next value"...)
			out.Emit(key+string(value), mr.None{})
		}
		return nil
	}))
	testkit.Equal(t, run(t, job, nil, input.String()).text(t), input.String())
}

func TestWhatIsEmittedMayBeChangedAfterwards(t *testing.T) {
	reusing := emitting(func(line string, out *mr.Emitter[[]byte, int]) {
		key := []byte{0}
		for _, key[0] = range []byte(line) {
			out.Emit(key, 1)
		}
	})
	testkit.Equal(t, run(t, mr.Define("j", mr.Reduce(reusing.Combine(mr.Add), mr.Sum)), nil, "aba").text(t), "61\t2\n62\t1\n")

	sets := emitting(func(line string, out *mr.Emitter[int, map[rune]bool]) {
		set := map[rune]bool{}
		for _, r := range line {
			set[r] = true
			out.Emit(0, set)
			clear(set)
		}
	}).Combine(func(a, b map[rune]bool) map[rune]bool {
		for r := range b {
			a[r] = true
		}
		return a
	})
	testkit.Equal(t, run(t, mr.Define("j", mr.Reduce(sets, mr.Identity)), nil, "aba").text(t), "0\t{97=true,98=true}\n")
}

func TestReducerMayStopReadingEarly(t *testing.T) {
	pairs := emitting(func(line string, out *mr.Emitter[string, string]) { out.Emit(line[:1], line[1:]) })
	got := run(t, mr.Define("j", mr.Reduce(pairs, func(g mr.Group[string, string], out *mr.Emitter[string, string]) error {
		for value := range g.Values() {
			out.Emit(g.Key, value)
			break
		}
		return nil
	})), nil, lines("a3", "b9", "a1", "a2", "b8", "c7"))
	testkit.Equal(t, got.text(t), lines("a\t3", "b\t9", "c\t7"))
	testkit.Equal(t, got.framework("Reduce input records"), 6)
}

func TestGroupsOfLeadingFieldsReachOneReducer(t *testing.T) {
	type key struct {
		Sensor string
		N      int
	}
	readings := emitting(func(line string, out *mr.Emitter[key, int]) {
		for n := range 50 {
			out.Emit(key{line, n}, 1)
		}
	})
	got := run(t, mr.Define("j", mr.Reduce(readings.GroupBy(1), mr.Sum)), settings{"mapreduce.job.reduces": 31}, lines("a", "b", "c"))
	testkit.Must(t, got.err)
	var parts []string
	for _, part := range got.files {
		if part != "" {
			parts = append(parts, part)
		}
	}
	slices.Sort(parts)
	testkit.Equal(t, parts, []string{"a\t0\t50\n", "b\t0\t50\n", "c\t0\t50\n"})
}

func TestRecordsCostNoAllocations(t *testing.T) {
	var input strings.Builder
	const records = 400_000
	for i := range records / 2 {
		input.WriteString("the w" + strconv.Itoa(i) + "\n")
	}
	for _, job := range []*mr.Job{wordCount, mr.Define("j", mr.Reduce(eachWord, mr.Sum))} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		testkit.Must(t, run(t, job, nil, input.String()).err)
		runtime.ReadMemStats(&after)
		if n := after.Mallocs - before.Mallocs; n > records/50 {
			t.Errorf("%d allocations for %d records", n, records)
		}
	}
}
