// Step 3 of the tutorial has three reducers.
package main

import (
	"context"
	"log"
	"os"

	"github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/text"
)

var job = mapreduce.Define("wordcount",
	mapreduce.Reduce(mapreduce.Map(mapreduce.Lines(), split).Combine(add), sum))

func split(line mapreduce.Line, out *mapreduce.Emitter[string, int64]) error {
	for word := range text.Words(line.Text) {
		out.Emit(text.Lower(word), 1)
	}
	return nil
}

func add(a, b int64) int64 { return a + b }

func sum(word mapreduce.Group[string, int64], out *mapreduce.Emitter[string, int64]) error {
	var total int64
	for count := range word.Values() {
		total += count
	}
	out.Emit(word.Key, total)
	return nil
}

func main() {
	settings, args, err := mapreduce.ParseArgs(nil, os.Args[1:])
	if err != nil {
		log.Fatal(err)
	}
	if len(args) != 2 {
		log.Fatal("usage: wordcount IN OUT")
	}
	settings.Set("mapreduce.job.reduces", 3)
	config := mapreduce.Config{Inputs: args[:1], Output: args[1], Settings: settings}
	running, err := job.Submit(context.Background(), config)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := running.Watch(); err != nil {
		log.Fatal(err)
	}
}
