// Topten lists the most frequent words. It shows a chain of
// two jobs, and mappers and reducers that keep state.
//
//	bobbin jar ./examples/topten [-n 10] IN... OUT
package main

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-mr/bobbin/apps/wordcount"
	"github.com/bobbin-mr/bobbin/mapreduce"
)

// A ranked word sorts before the less frequent ones.
type ranked struct {
	Count int64 `mapreduce:"desc"`
	Word  string
}

var limit = mapreduce.NewFlag("topten.n", 10, "how many words to list")

// top reads word count's output. One reducer must see every candidate.
var top = mapreduce.Define("rank",
	mapreduce.ReducePartition(mapreduce.MapSplit(mapreduce.Lines(), candidates), first),
	limit, mapreduce.Fixed("mapreduce.job.reduces", 1))

// candidates emits only its split's best words, once it has seen them all.
func candidates(task *mapreduce.Task, lines iter.Seq[mapreduce.Line], out *mapreduce.Emitter[ranked, mapreduce.None]) error {
	n := limit.Get(task.Settings())
	var best []ranked
	for line := range lines {
		word, digits, _ := strings.Cut(line.Text, "\t")
		count, err := strconv.ParseInt(digits, 10, 64)
		if err != nil {
			return err
		}
		at, _ := slices.BinarySearchFunc(best, ranked{count, word}, func(a, b ranked) int {
			return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Word, b.Word))
		})
		if at < n {
			best = slices.Insert(best[:min(len(best), n-1)], at, ranked{count, strings.Clone(word)})
		}
	}
	for _, candidate := range best {
		out.Emit(candidate, mapreduce.None{})
	}
	return nil
}

// first stops once it has enough: the keys come in order, the best first.
func first(task *mapreduce.Task, groups iter.Seq[mapreduce.Group[ranked, mapreduce.None]], out *mapreduce.Emitter[string, int64]) error {
	left := limit.Get(task.Settings())
	for group := range groups {
		out.Emit(group.Key.Word, group.Key.Count)
		if left--; left == 0 {
			break
		}
	}
	return nil
}

func main() { mapreduce.Main(mapreduce.Chain("topten", []*mapreduce.Job{wordcount.Job, top})) }
