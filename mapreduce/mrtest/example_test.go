package mrtest_test

import (
	"context"
	"fmt"

	"github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/mrtest"
)

func ExampleTry() {
	count := func(line mapreduce.Line, out *mapreduce.Emitter[string, int64]) error {
		if line.Text == "" {
			out.Task().Count("Lines", "Blank", 1)
		} else {
			out.Emit(line.Text, 1)
		}
		return nil
	}
	job := mapreduce.Define("lines",
		mapreduce.Reduce(mapreduce.Map(mapreduce.Lines(), count).Combine(mapreduce.Add), mapreduce.Sum))

	result, err := mrtest.Try(context.Background(), job, mrtest.Case{
		Inputs:   []string{"warp\n\nweft\nwarp\n"},
		Settings: map[string]any{"mapreduce.job.reduces": 3},
	})
	fmt.Printf("%q %d %v\n", result.Parts, result.Counters.Get("Lines", "Blank"), err)
	// Output: ["" "weft\t1\n" "warp\t2\n"] 1 <nil>
}
