// Package sort sorts lines of text.
package sort

import "github.com/bobbin-mr/bobbin/mapreduce"

var reducers = mapreduce.NewFlag("sort.r", "", "the `number` of reducers, and so of parts")

// Job writes every line, in the order of their bytes. The parts, one after another, are in order too.
var Job = mapreduce.Define("sort",
	mapreduce.Reduce(mapreduce.Map(mapreduce.Lines(), asKey).TotalOrder(), mapreduce.Identity),
	mapreduce.About("Sorts lines of text by their bytes, as LC_ALL=C sort does."),
	reducers, mapreduce.Prepare(func(settings *mapreduce.Settings) error {
		if reducers.IsSet(settings) {
			settings.Set("mapreduce.job.reduces", reducers.Get(settings))
		}
		return nil
	}))

func asKey(line mapreduce.Line, out *mapreduce.Emitter[string, mapreduce.None]) error {
	out.Emit(line.Text, mapreduce.None{})
	return nil
}
