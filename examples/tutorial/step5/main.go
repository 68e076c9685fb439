// Step 5 of the tutorial has the one-call driver.
package main

import (
	"github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/text"
)

var job = mapreduce.Define("wordcount",
	mapreduce.Reduce(mapreduce.Map(mapreduce.Lines(), split).Combine(mapreduce.Add), mapreduce.Sum),
	mapreduce.Default("mapreduce.job.reduces", 3))

func split(line mapreduce.Line, out *mapreduce.Emitter[string, int64]) error {
	for word := range text.Words(line.Text) {
		out.Emit(text.Lower(word), 1)
	}
	return nil
}

func main() { mapreduce.Main(job) }
