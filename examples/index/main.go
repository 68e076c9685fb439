// Index lists, for each word, the files that it is in and how often. It shows the
// input's file name, a combiner under a secondary sort, and a value that is a list.
//
//	bobbin jar ./examples/index IN... OUT
package main

import (
	"fmt"

	"github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/text"
)

type posting struct{ Word, File string }

var job = mapreduce.Define("index",
	mapreduce.Reduce(mapreduce.Map(mapreduce.Lines(), postings).Combine(mapreduce.Add).GroupBy(1), list))

func postings(line mapreduce.Line, out *mapreduce.Emitter[posting, int64]) error {
	file := out.Task().InputFile()
	for word := range text.Words(line.Text) {
		out.Emit(posting{text.Lower(word), file}, 1)
	}
	return nil
}

// list gets a word's files in order. It adds their counts itself, since a reducer must not depend on its combiner.
func list(word mapreduce.Group[posting, int64], out *mapreduce.Emitter[string, []string]) error {
	var files []string
	file, total := word.Key.File, int64(0)
	for key, count := range word.All() {
		if key.File != file {
			files, file, total = append(files, fmt.Sprint(file, ":", total)), key.File, 0
		}
		total += count
	}
	out.Emit(word.Key.Word, append(files, fmt.Sprint(file, ":", total)))
	return nil
}

func main() { mapreduce.Main(job) }
