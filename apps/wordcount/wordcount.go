// Package wordcount counts how often each word occurs in text.
package wordcount

import (
	"errors"
	"iter"

	"github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/text"
)

var (
	lower      = mapreduce.NewFlag("wordcount.lower", false, "count words in lower case")
	delimiters = mapreduce.NewFlag("wordcount.delimiters", "", "split at these `characters` only; \\t is a tab")
	regex      = mapreduce.NewFlag("wordcount.regex", "", "split at each match of this `expression`")
)

// Job writes each word with its count, in the order of the words' bytes.
var Job = mapreduce.Define("wordcount",
	mapreduce.Reduce(mapreduce.MapSplit(mapreduce.Lines(), split).Combine(mapreduce.Add), mapreduce.Sum),
	mapreduce.About("Counts the words in text.\nAs in Hadoop, words lie between spaces, tabs, form feeds and line ends."),
	lower, delimiters, regex,
	mapreduce.Check(func(settings *mapreduce.Settings) error {
		_, err := splitter(settings)
		return err
	}))

// Lowering a line copies it, which the memory budget may have no room for above maxLowered bytes.
const maxLowered = 1 << 20

func split(task *mapreduce.Task, lines iter.Seq[mapreduce.Line], out *mapreduce.Emitter[string, int64]) error {
	toLower := lower.Get(task.Settings())
	splitter, err := splitter(task.Settings())
	if err != nil {
		return err
	}
	lowerLines := toLower && splitter == text.Whitespace // which is faster, and sees no letter as a separator
	for line := range lines {
		lowered := lowerLines && len(line.Text) <= maxLowered
		if lowered {
			line.Text = text.Lower(line.Text)
		}
		for word := range splitter.Words(line.Text) {
			if toLower && !lowered {
				word = text.Lower(word)
			}
			out.Emit(word, 1)
		}
	}
	return nil
}

func splitter(settings *mapreduce.Settings) (*text.Splitter, error) {
	switch chars, expr := delimiters.IsSet(settings), regex.IsSet(settings); {
	case chars && expr:
		return nil, errors.New("give -delimiters or -regex, not both")
	case chars:
		return text.Delimiters(delimiters.Get(settings))
	case expr:
		return text.Regexp(regex.Get(settings))
	}
	return text.Whitespace, nil
}
