package mapreduce_test

import (
	"context"
	"log"

	"github.com/bobbin-mr/bobbin/mapreduce"
)

var distinctLines = mapreduce.Define("distinct", mapreduce.Reduce(
	mapreduce.Map(mapreduce.Lines(), func(line mapreduce.Line, out *mapreduce.Emitter[string, int64]) error {
		out.Emit(line.Text, 1)
		return nil
	}).Combine(mapreduce.Add), mapreduce.Sum))

// The whole of a job's main function. The program then takes flags, IN... and OUT.
func ExampleMain() {
	mapreduce.Main(distinctLines)
}

// A main function of one's own, whose job can run on a cluster.
func ExampleServeIfTask() {
	mapreduce.ServeIfTask(distinctLines)

	// Only the driver gets this far.
	running, err := distinctLines.Submit(context.Background(), mapreduce.Config{Inputs: []string{"logs"}, Output: "distinct"})
	if err == nil {
		_, err = running.Watch()
	}
	if err != nil {
		log.Fatal(err)
	}
}
