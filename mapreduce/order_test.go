package mapreduce_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	mr "github.com/bobbin-mr/bobbin/mapreduce"
)

var totalSort = mr.Define("j", mr.Reduce(eachLine.TotalOrder(), mr.Identity))

func partsOf(t testkit.T, o outcome) (parts []string) {
	t.Helper()
	testkit.Must(t, o.err)
	for i := range len(o.files) - 1 {
		parts = append(parts, o.files[fmt.Sprintf("part-r-%05d", i)])
	}
	return parts
}

func TestATotalOrderHoldsAcrossPartsAndCutsNoGroup(t *testing.T) {
	type key struct{ Group, Rest string }
	job := mr.Define("j", mr.Reduce(emitting(func(line string, out *mr.Emitter[key, mr.None]) {
		group, rest, _ := strings.Cut(line, " ")
		out.Emit(key{group, rest}, mr.None{})
	}).GroupBy(1).TotalOrder(), func(g mr.Group[key, mr.None], out *mr.Emitter[string, mr.None]) error {
		out.Emit(g.Key.Group, mr.None{})
		return nil
	}))
	testkit.Property(t, func(t *rapid.T) {
		stem := strings.Repeat("x", rapid.SampledFrom([]int{0, 250, 300}).Draw(t, "shared"))
		text, groups := "", []string{}
		for _, line := range rapid.SliceOfN(rapid.StringMatching(`[a-c]{0,8} [a-c]{0,3}`), 0, 100).Draw(t, "lines") {
			group, _, _ := strings.Cut(stem+line, " ")
			text, groups = text+stem+line+"\n", append(groups, group+"\n")
		}
		slices.Sort(groups)
		reduces := rapid.IntRange(1, 9).Draw(t, "reduces")
		parts := partsOf(t, run(t, job, settings{"mapreduce.job.reduces": reduces}, text))
		testkit.Equal(t, len(parts), reduces)
		testkit.Equal(t, strings.Join(parts, ""), strings.Join(slices.Compact(groups), ""))
	})
}

func TestSamplingSharesTheKeysEvenly(t *testing.T) {
	const n = 300_000
	random := rand.New(rand.NewPCG(3, 4))
	for name, key := range map[string]func(i int) int{
		"random": func(int) int { return random.IntN(1e9) }, "sorted": func(i int) int { return i },
		"crowded low": func(int) int { return random.IntN(1 + random.IntN(1+random.IntN(1e9))) },
	} {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, "a prefix that all share %09d\n", key(i))
		}
		o := run(t, totalSort, settings{"mapreduce.job.reduces": 5}, text.String())
		for i, part := range partsOf(t, o) {
			if lines := strings.Count(part, "\n"); lines < n/5*9/10 || lines > n/5*11/10 {
				t.Errorf("%s: part %d has %d of %d lines", name, i, lines, n)
			}
		}
		testkit.Equal(t, o.framework("Map input records"), n)
	}
}

func TestSamplingSkipsADamagedFileAsTheTasksDo(t *testing.T) {
	job := mr.Define("j", mr.Reduce(mr.Map(mr.Lines(), func(line mr.Line, out *mr.Emitter[int, mr.None]) error {
		n, err := strconv.Atoi(line.Text)
		out.Emit(n, mr.None{})
		return err
	}).TotalOrder(), mr.Identity))
	dir, damaged := t.TempDir(), gzipped(strings.Repeat("garbled\n", 200_000))
	testkit.Files{"in/good": "2\n1\n", "in/bad.gz": damaged[:len(damaged)-8] + "checksum"}.Write(t, dir)
	var out strings.Builder
	config := mr.Config{Inputs: []string{filepath.Join(dir, "in")}, Output: "-", Settings: new(mr.Settings), Stdout: &out, Stderr: io.Discard}
	config.Settings.Set("mapreduce.job.reduces", 2)
	config.Settings.Set("mapreduce.input.skip.bad.files", true)
	running, err := job.Submit(t.Context(), config)
	testkit.Must(t, err)
	_, err = running.Wait()
	testkit.Must(t, err)
	testkit.Equal(t, out.String(), "1\n2\n")
}
