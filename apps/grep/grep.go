// Package grep counts the matches of a regular expression, and lists the most frequent first.
package grep

import (
	"fmt"
	"iter"

	"github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/text"
)

var (
	regex = mapreduce.NewFlag("grep.regex", "", "the `expression` to find, in Go's syntax")
	group = mapreduce.NewFlag("grep.group", 0, "count what the group of this `number` matches")
)

// Job writes each count with its match. It is two jobs: one counts, and one sorts by the counts.
var Job = mapreduce.Chain("grep", []*mapreduce.Job{search, rank},
	mapreduce.About("Counts the matches of a regular expression, the most frequent first."),
	mapreduce.Arguments("IN OUT REGEX [GROUP]"))

var search = mapreduce.Define("grep-search",
	mapreduce.Reduce(mapreduce.MapSplit(mapreduce.Lines(), find).Combine(mapreduce.Add), mapreduce.Sum).To(mapreduce.ToNext[string, int64]()),
	regex, group, mapreduce.Check(func(settings *mapreduce.Settings) error {
		_, _, err := compile(settings)
		return err
	}))

func compile(settings *mapreduce.Settings) (*text.Pattern, int, error) {
	pattern, err := text.Compile(regex.Get(settings))
	if err != nil {
		return nil, 0, fmt.Errorf("%w; Go's expressions have no look-around and no back-references", err)
	}
	n := group.Get(settings)
	if n < 0 || n > pattern.Groups() {
		return nil, 0, fmt.Errorf("the expression has no group %d", n)
	}
	return pattern, n, nil
}

func find(task *mapreduce.Task, lines iter.Seq[mapreduce.Line], out *mapreduce.Emitter[string, int64]) error {
	pattern, n, err := compile(task.Settings())
	if err != nil {
		return err
	}
	for line := range lines {
		for match := range pattern.Matches(line.Text, n) {
			out.Emit(match, 1)
		}
	}
	return nil
}

type ranked struct {
	Count int64 `mapreduce:"desc"`
	Match string
}

var rank = mapreduce.Define("grep-sort",
	mapreduce.Reduce(mapreduce.Map(mapreduce.FromPrevious[string, int64](), invert), mapreduce.Identity),
	mapreduce.Fixed("mapreduce.job.reduces", 1))

func invert(counted mapreduce.Pair[string, int64], out *mapreduce.Emitter[ranked, mapreduce.None]) error {
	out.Emit(ranked{counted.Value, counted.Key}, mapreduce.None{})
	return nil
}
