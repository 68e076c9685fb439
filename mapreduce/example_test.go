package mapreduce_test

import (
	"context"
	"flag"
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

// A driver of one's own takes -D, -conf and the site files, beside its own flags.
func ExampleParseArgs() {
	flags := flag.NewFlagSet("report", flag.ContinueOnError)
	day := flags.String("day", "", "the day to report on")

	settings, paths, err := mapreduce.ParseArgs(flags, []string{"-day", "monday", "in", "out", "-D", "mapreduce.job.reduces=3"})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(*day, paths, settings.Get("mapreduce.job.reduces"))
	// Output: monday [in out] 3
}
