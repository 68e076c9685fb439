package mapreduce_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/mrtest"
	"github.com/bobbin-mr/bobbin/mapreduce/text"
)

// printResult runs a job on the text of its input files, and prints its output.
func printResult(job *mapreduce.Job, settings map[string]any, inputs ...string) {
	result, err := mrtest.Try(context.Background(), job, mrtest.Case{Inputs: inputs, Settings: settings})
	if err != nil {
		fmt.Println(err)
	}
	fmt.Print(result.Text())
}

func emitWords(line mapreduce.Line, out *mapreduce.Emitter[string, int64]) error {
	for word := range text.Words(line.Text) {
		out.Emit(word, 1)
	}
	return nil
}

// Word count. A program would pass the job to [mapreduce.Main].
func Example() {
	split := func(line mapreduce.Line, out *mapreduce.Emitter[string, int64]) error {
		for word := range text.Words(line.Text) {
			out.Emit(word, 1)
		}
		return nil
	}
	job := mapreduce.Define("wordcount",
		mapreduce.Reduce(mapreduce.Map(mapreduce.Lines(), split).Combine(mapreduce.Add), mapreduce.Sum))

	printResult(job, nil, "warp weft\nwarp\n")
	// Output:
	// warp	2
	// weft	1
}

// With no reducer, the mapper's records are the output.
func ExampleMap() {
	offsets := func(line mapreduce.Line, out *mapreduce.Emitter[int64, string]) error {
		out.Emit(line.Offset, line.Text)
		return nil
	}
	printResult(mapreduce.Define("offsets", mapreduce.Map(mapreduce.Lines(), offsets)), nil, "warp\nweft\n")
	// Output:
	// 0	warp
	// 5	weft
}

// State lives in local variables, and what follows the loop is the clean-up.
func ExampleMapSplit() {
	longest := func(_ *mapreduce.Task, lines iter.Seq[mapreduce.Line], out *mapreduce.Emitter[string, int]) error {
		var best string
		for line := range lines {
			if len(line.Text) > len(best) {
				best = line.Text
			}
		}
		out.Emit(best, len(best))
		return nil
	}
	printResult(mapreduce.Define("longest", mapreduce.MapSplit(mapreduce.Lines(), longest)), nil, "warp\nshuttle\nweft\n")
	// Output: shuttle	7
}

// A key's values come in the order of the input.
func ExampleReduce() {
	byInitial := func(line mapreduce.Line, out *mapreduce.Emitter[string, string]) error {
		for word := range text.Words(line.Text) {
			out.Emit(word[:1], word)
		}
		return nil
	}
	list := func(group mapreduce.Group[string, string], out *mapreduce.Emitter[string, []string]) error {
		out.Emit(group.Key, slices.Collect(group.Values()))
		return nil
	}
	job := mapreduce.Define("index", mapreduce.Reduce(mapreduce.Map(mapreduce.Lines(), byInitial), list))

	printResult(job, nil, "weft loom warp\n")
	// Output:
	// l	[loom]
	// w	[weft,warp]
}

// A running total needs state from one group to the next.
func ExampleReducePartition() {
	accumulate := func(_ *mapreduce.Task, groups iter.Seq[mapreduce.Group[string, int64]], out *mapreduce.Emitter[string, int64]) error {
		var total int64
		for group := range groups {
			for count := range group.Values() {
				total += count
			}
			out.Emit(group.Key, total)
		}
		return nil
	}
	job := mapreduce.Define("running", mapreduce.ReducePartition(mapreduce.Map(mapreduce.Lines(), emitWords), accumulate))

	printResult(job, nil, "warp weft warp\n")
	// Output:
	// warp	2
	// weft	3
}

// A mean is not associative, so this combines sums and counts, and divides last.
func ExampleMapped_Combine() {
	type tally struct{ Sum, Count float64 }
	read := func(line mapreduce.KeyValue, out *mapreduce.Emitter[string, tally]) error {
		price, err := strconv.ParseFloat(line.Value, 64)
		out.Emit(line.Key, tally{price, 1})
		return err
	}
	add := func(a, b tally) tally { return tally{a.Sum + b.Sum, a.Count + b.Count} }
	mean := func(group mapreduce.Group[string, tally], out *mapreduce.Emitter[string, float64]) error {
		var all tally
		for part := range group.Values() {
			all = add(all, part)
		}
		out.Emit(group.Key, all.Sum/all.Count)
		return nil
	}
	job := mapreduce.Define("mean", mapreduce.Reduce(mapreduce.Map(mapreduce.KeyValueLines(), read).Combine(add), mean))

	printResult(job, nil, "wool\t1\nwool\t2\nwool\t6\n")
	// Output: wool	3.0
}

// A secondary sort: each city's sales arrive with the dearest first.
func ExampleMapped_GroupBy() {
	type sale struct {
		City, Item string
		Price      int
	}
	type key struct {
		City  string
		Price int `mapreduce:"desc"`
	}
	byPrice := func(s sale, out *mapreduce.Emitter[key, string]) error {
		out.Emit(key{s.City, s.Price}, s.Item)
		return nil
	}
	list := func(city mapreduce.Group[key, string], out *mapreduce.Emitter[string, []string]) error {
		out.Emit(city.Key.City, slices.Collect(city.Values()))
		return nil
	}
	job := mapreduce.Define("dearest", mapreduce.Reduce(mapreduce.Map(mapreduce.CSV[sale](), byPrice).GroupBy(1), list))

	printResult(job, nil, "city,item,price\nOslo,wool,9\nLyon,silk,40\nOslo,flax,12\n")
	// Output:
	// Lyon	[silk]
	// Oslo	[flax,wool]
}

// A join. Values come in the order of the inputs, so the customer's name is first.
func ExampleUnion() {
	byID := func(line mapreduce.KeyValue, out *mapreduce.Emitter[string, string]) error {
		out.Emit(line.Key, line.Value)
		return nil
	}
	type order struct{ Customer, Item string }
	byCustomer := func(o order, out *mapreduce.Emitter[string, string]) error {
		out.Emit(o.Customer, o.Item)
		return nil
	}
	join := func(group mapreduce.Group[string, string], out *mapreduce.Emitter[string, []string]) error {
		values := slices.Collect(group.Values())
		out.Emit(values[0], values[1:])
		return nil
	}
	job := mapreduce.Define("join", mapreduce.Reduce(mapreduce.Union(
		mapreduce.Map(mapreduce.KeyValueLines(), byID),
		mapreduce.Map(mapreduce.CSV[order](), byCustomer),
	), join))

	printResult(job, nil, "1\tAda\n2\tJoseph\n", "customer,item\n2,silk\n1,wool\n2,cards\n")
	// Output:
	// Ada	[wool]
	// Joseph	[silk,cards]
}

// The second job sorts by what the first has counted.
func ExampleChain() {
	count := mapreduce.Define("count",
		mapreduce.Reduce(mapreduce.Map(mapreduce.Lines(), emitWords), mapreduce.Sum).To(mapreduce.ToNext[string, int64]()))
	swap := func(p mapreduce.Pair[string, int64], out *mapreduce.Emitter[int64, string]) error {
		out.Emit(p.Value, p.Key)
		return nil
	}
	rank := mapreduce.Define("rank",
		mapreduce.Reduce(mapreduce.Map(mapreduce.FromPrevious[string, int64](), swap), mapreduce.Identity))

	printResult(mapreduce.Chain("rarest", []*mapreduce.Job{count, rank}), nil, "warp weft warp\n")
	// Output:
	// 1	weft
	// 2	warp
}

// [mapreduce.Main] would also take this setting as -prefix.
func ExampleNewFlag() {
	prefix := mapreduce.NewFlag("filter.prefix", "", "keep the lines that start with this `text`")
	filter := func(line mapreduce.Line, out *mapreduce.Emitter[mapreduce.None, string]) error {
		if strings.HasPrefix(line.Text, prefix.Get(out.Task().Settings())) {
			out.Emit(mapreduce.None{}, line.Text)
		}
		return nil
	}
	job := mapreduce.Define("filter", mapreduce.Map(mapreduce.Lines(), filter), prefix)

	printResult(job, map[string]any{"filter.prefix": "we"}, "warp\nweft\n")
	// Output: weft
}

// A bad record fails the job, unless a setting says to skip it.
func ExampleBadRecord() {
	read := func(line mapreduce.KeyValue, out *mapreduce.Emitter[string, string]) error {
		if line.Value == "" {
			return mapreduce.BadRecord(errors.New("it has no value"))
		}
		out.Emit(line.Key, line.Value)
		return nil
	}
	settings := new(mapreduce.Settings)
	settings.Set("mapreduce.input.skip.bad.records", true)

	pipe(mapreduce.Map(mapreduce.KeyValueLines(), read), settings, "warp\t1\nweft\n")
	// Output: warp	1
}
