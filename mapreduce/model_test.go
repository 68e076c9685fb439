package mapreduce_test

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	mr "github.com/bobbin-mr/bobbin/mapreduce"
)

// A modelled job comes with what it should print for a word, given the
// positions, among all the input's lines, at which the word stands.
type modelled struct {
	job   *mr.Job
	print func(word string, at []int) string
}

// numbered emits each word of a line "N word...", with N.
func numbered[K, V any](record func(word string, n int) (K, V)) mr.Mapped[K, V] {
	return emitting(func(line string, out *mr.Emitter[K, V]) {
		number, rest, _ := strings.Cut(line, " ")
		n, _ := strconv.Atoi(number)
		for word := range strings.FieldsSeq(rest) {
			out.Emit(record(word, n))
		}
	})
}

// digest folds numbers in a way that shows their order.
func digest(numbers func(func(int) bool)) (sum uint32) {
	for n := range numbers {
		sum = 31*sum + uint32(n)
	}
	return sum
}

type wordAndLine struct {
	Word string
	Line int `mapreduce:"desc"`
}

var models = map[string]modelled{
	"combined in a table": {
		mr.Define("j", mr.Reduce(numbered(func(w string, _ int) (string, int32) { return w, 1 }).Combine(mr.Add), mr.Sum)),
		func(word string, at []int) string { return fmt.Sprintf("%s\t%d\n", word, len(at)) },
	},
	"combined once sorted": {
		mr.Define("j", mr.Reduce(numbered(func(w string, n int) (string, string) { return w, fmt.Sprintf("%07d", n) }).
			Combine(func(a, b string) string { return max(a, b) }), mr.Identity)),
		func(word string, at []int) string { return fmt.Sprintf("%s\t%07d\n", word, at[len(at)-1]) },
	},
	"values in input order": {
		mr.Define("j", mr.Reduce(numbered(func(w string, n int) (string, int) { return w, n }),
			func(g mr.Group[string, int], out *mr.Emitter[string, uint32]) error {
				out.Emit(g.Key, digest(g.Values()))
				return nil
			})),
		func(word string, at []int) string { return fmt.Sprintf("%s\t%d\n", word, digest(slices.Values(at))) },
	},
	"repeated values in input order": {
		mr.Define("j", mr.Reduce(numbered(func(w string, n int) (string, int) { return w, n / 300 }),
			func(g mr.Group[string, int], out *mr.Emitter[string, uint32]) error {
				out.Emit(g.Key, digest(g.Values()))
				return nil
			})),
		func(word string, at []int) string {
			values := slices.Clone(at)
			for i := range values {
				values[i] /= 300
			}
			return fmt.Sprintf("%s\t%d\n", word, digest(slices.Values(values)))
		},
	},
	"secondary sort, combined": {
		mr.Define("j", mr.Reduce(numbered(func(w string, n int) (wordAndLine, uint8) { return wordAndLine{w, n}, 1 }).
			Combine(mr.Add).GroupBy(1).Partition(func(k wordAndLine, n int) int { return hadoopPartition(k.Word, n) }),
			func(g mr.Group[wordAndLine, uint8], out *mr.Emitter[string, uint32]) error {
				var at []int
				for key, times := range g.All() {
					at = append(at, slices.Repeat([]int{key.Line}, int(times))...)
				}
				slices.Reverse(at)
				out.Emit(g.Key.Word, digest(slices.Values(at)))
				return nil
			})),
		func(word string, at []int) string { return fmt.Sprintf("%s\t%d\n", word, digest(slices.Values(at))) },
	},
}

func hadoopPartition(word string, n int) int {
	hash := int32(1)
	for _, c := range []byte(word) {
		hash = 31*hash + int32(int8(c))
	}
	return int(hash&0x7fffffff) % n
}

// A word stands at the lines with these numbers.
type standing struct {
	word string
	at   []int
}

type corpus struct {
	files   []string
	words   []standing // in order
	lines   int64
	records int64
}

func newCorpus(seed uint64, files, linesEach, vocabulary int) (c corpus) {
	random := rand.New(rand.NewPCG(seed, 0))
	stems := []string{"", "w", "é", "\xff", "\x00", "a-long-prefix-that-many-words-share/and-then-some-more/"}
	at := map[string][]int{}
	for range files {
		var file strings.Builder
		for range linesEach {
			c.lines++
			file.WriteString(strconv.Itoa(int(c.lines)))
			for range random.IntN(9) {
				n := random.IntN(1 + random.IntN(vocabulary))
				word := stems[n%len(stems)] + strconv.FormatInt(int64(n), 36)
				at[word] = append(at[word], int(c.lines))
				c.records++
				file.WriteString(" " + word)
			}
			file.WriteString([]string{"\n", "\r\n", "\r"}[random.IntN(3)])
		}
		c.files = append(c.files, file.String())
	}
	for _, word := range slices.Sorted(maps.Keys(at)) {
		c.words = append(c.words, standing{strings.Clone(word), at[word]})
	}
	return c
}

func (c corpus) check(t testkit.T, model modelled, reduces int, tuning settings) outcome {
	t.Helper()
	parts := make([]strings.Builder, reduces)
	for _, w := range c.words {
		parts[hadoopPartition(w.word, reduces)].WriteString(model.print(w.word, w.at))
	}
	want := testkit.Files{"_SUCCESS": ""}
	for i := range parts {
		want[fmt.Sprintf("part-r-%05d", i)] = parts[i].String()
	}
	tuning["mapreduce.job.reduces"] = reduces
	got := run(t, model.job, tuning, c.files...)
	testkit.Must(t, got.err)
	testkit.Equal(t, got.files, want)
	testkit.Equal(t,
		[]int64{got.framework("Map input records"), got.framework("Map output records"), got.framework("Reduce input groups"), got.framework("Reduce output records")},
		[]int64{c.lines, c.records, int64(len(c.words)), int64(len(c.words))})
	testkit.Equal(t, got.framework("Reduce input records"), c.records-got.framework("Combine input records")+got.framework("Combine output records"))
	return got
}

func tuned(cores, memory, split int) settings {
	return settings{
		"mapreduce.local.map.tasks.maximum": cores, "mapreduce.local.reduce.tasks.maximum": cores,
		"mapreduce.local.memory.mb": memory, "mapreduce.input.fileinputformat.split.maxsize": split,
	}
}

func TestAnySplitSizeBudgetAndCoresGiveTheModelsBytes(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		lines := rapid.SampledFrom([]int{0, 1, 20, 400, 6000}).Draw(t, "lines")
		c := newCorpus(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(1, 4).Draw(t, "files"), lines, rapid.IntRange(1, 1e5).Draw(t, "vocabulary"))
		model := models[rapid.SampledFrom(slices.Sorted(maps.Keys(models))).Draw(t, "job")]
		tuning := tuned(rapid.IntRange(1, 8).Draw(t, "cores"), rapid.IntRange(64, 2048).Draw(t, "memory"), rapid.IntRange(1+lines/10, 1+lines*100).Draw(t, "split"))
		tuning["mapreduce.map.output.compress"] = rapid.Bool().Draw(t, "compress")
		c.check(t, model, rapid.IntRange(1, 5).Draw(t, "reduces"), tuning)
	})
}

// eachModel runs a test of a large input for each model, or with -short for two.
func eachModel(t *testing.T, test func(*testing.T, modelled)) {
	for name, model := range models {
		if !testing.Short() || name == "combined in a table" || name == "repeated values in input order" {
			t.Run(name, func(t *testing.T) { test(t, model) })
		}
	}
}

// This input is large enough to spill, and for cores to share one partition.
func TestSpillingGivesTheModelsBytes(t *testing.T) {
	c := newCorpus(7, 2, 110_000, 1<<22)
	eachModel(t, func(t *testing.T, model modelled) {
		if c.check(t, model, 1, tuned(4, 64, 1<<20)).framework("Spilled Records") == 0 {
			t.Error("nothing was spilled")
		}
		testkit.Equal(t, c.check(t, model, 2, tuned(3, 1024, 1<<30)).framework("Spilled Records"), 0)
	})
}

func TestAShuffleIsCompressedOnlyWhereThatPays(t *testing.T) {
	job := mr.Define("j", mr.Reduce(eachLine, mr.Identity))
	random := rand.New(rand.NewPCG(1, 2))
	for shrinks, line := range map[bool]func() string{
		true: func() string { return fmt.Sprintf("https://example.com/some/long/path/%0120d\n", random.IntN(1e6)) },
		false: func() string {
			return fmt.Sprintf("%x%x%x%x%x%x%x%x\n", random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64())
		},
	} {
		var text strings.Builder
		for text.Len() < 12<<20 {
			text.WriteString(line())
		}
		tuning := tuned(2, 64, 1<<20)
		plain := run(t, job, tuning, text.String())
		tuning["mapreduce.map.output.compress"] = true
		packed := run(t, job, tuning, text.String())
		testkit.Equal(t, packed.text(t) == plain.text(t), true)
		ratio := float64(packed.framework("Map output materialized bytes")) / float64(plain.framework("Map output materialized bytes"))
		if shrinks && ratio > 0.3 || !shrinks && ratio != 1 {
			t.Errorf("compressed, the shuffle has %.2f of its size", ratio)
		}
	}
}

func TestCoresThatShareAGzipFileGiveTheModelsBytes(t *testing.T) {
	c := newCorpus(9, 3, 100_000, 1<<22)
	c.files[1], c.files[2] = c.files[1]+c.files[2], ""
	eachModel(t, func(t *testing.T, model modelled) {
		tuning := tuned(4, 200, 1<<30)
		tuning[asGzip] = true
		c.check(t, model, 2, tuning)
	})
}

func TestSeveralCoresMapOneGzipFileUnlessTheMapperKeepsState(t *testing.T) {
	text, tuning := newCorpus(9, 1, 200_000, 1<<22).files[0], tuned(4, 200, 1<<30)
	tuning[asGzip] = true
	// The first line waits for a far later one, which only another core can reach.
	reached := make(chan struct{})
	stateless := mr.Map(mr.Lines(), func(line mr.Line, _ *mr.Emitter[int, int]) error {
		switch number, _, _ := strings.Cut(line.Text, " "); number {
		case "1":
			<-reached
		case "30000":
			close(reached)
		case "199999":
			return errors.New("no good")
		}
		return nil
	})
	testkit.Fails(t, run(t, mr.Define("j", mr.Reduce(stateless, mr.Sum)), tuning, text).err, "a.gz at line 199999 (")

	stateful := mr.MapSplit(mr.Lines(), func(_ *mr.Task, lines iter.Seq[mr.Line], out *mr.Emitter[int, int]) error {
		out.Emit(len(slices.Collect(lines)), 1)
		return nil
	})
	testkit.Equal(t, run(t, mr.Define("j", mr.Reduce(stateful, mr.Sum)), tuning, text).text(t), "200000\t1\n")
}
