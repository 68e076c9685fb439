package mapreduce_test

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/text"
)

// A job run as a library, from a reader to standard output.
func ExampleJob_Submit() {
	lengths := func(line mapreduce.Line, out *mapreduce.Emitter[int, int64]) error {
		for word := range text.Words(line.Text) {
			out.Emit(len(word), 1)
		}
		return nil
	}
	job := mapreduce.Define("lengths",
		mapreduce.Reduce(mapreduce.Map(mapreduce.Lines(), lengths).Combine(mapreduce.Add), mapreduce.Sum))

	running, err := job.Submit(context.Background(), mapreduce.Config{
		Inputs: []string{"-"}, Output: "-", Settings: new(mapreduce.Settings),
		Stdin: strings.NewReader("the warp holds the weft"), Stderr: io.Discard,
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	counters, err := running.Wait()
	fmt.Println(counters.Get("Map-Reduce Framework", "Map output records"), "words", err)
	// Output:
	// 3	2
	// 4	2
	// 5	1
	// 5 words <nil>
}
