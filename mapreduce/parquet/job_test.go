package parquet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/mrtest"
	"github.com/bobbin-mr/bobbin/mapreduce/parquet"
)

type word struct {
	Text   string
	Offset int64
}

var toParquet = mapreduce.Define("to", mapreduce.Map(mapreduce.Lines(), func(line mapreduce.Line, out *mapreduce.Emitter[mapreduce.None, word]) error {
	out.Emit(mapreduce.None{}, word(line))
	return nil
}).To(parquet.Output[word]()))

func toText[R any]() *mapreduce.Job {
	return mapreduce.Define("from", mapreduce.Reduce(mapreduce.Map(parquet.Input[R](), func(row R, out *mapreduce.Emitter[mapreduce.None, R]) error {
		out.Emit(mapreduce.None{}, row)
		return nil
	}), mapreduce.Identity))
}

func TestJobsSplitByRowGroupAndReadOnlyTheirColumns(t *testing.T) {
	var text strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&text, "%x\n", uint64(i)*0x9e3779b97f4a7c15)
	}
	made, err := mrtest.Try(t.Context(), toParquet, mrtest.Case{Inputs: []string{text.String(), ""}, Settings: map[string]any{"parquet.block.size": 8000}})
	testkit.Must(t, err)
	files := mrtest.Case{Inputs: append(made.Parts, ""), Settings: map[string]any{"mapreduce.input.fileinputformat.split.maxsize": 9000}}
	back, err := mrtest.Try(t.Context(), toText[struct{ Text string }](), files)
	testkit.Must(t, err)
	testkit.Equal(t, back.Text(), text.String())

	perSplit := mapreduce.Define("splits", mapreduce.Map(parquet.Input[word](), func(word, *mapreduce.Emitter[int, int]) error { return nil }))
	splits, err := mrtest.Try(t.Context(), perSplit, files)
	testkit.Must(t, err)
	if n := len(splits.Parts); n < 6 {
		t.Errorf("%d splits", n)
	}

	// A job notices nothing of damage to a column that it does not read.
	files.Inputs[0] = strings.Replace(files.Inputs[0], "9e3779b97f4a7c15", "0000000000000000", 1)
	_, err = mrtest.Try(t.Context(), toText[word](), files)
	testkit.Fails(t, err, "1.txt at row 1", `the column "Text"`)
	_, err = mrtest.Try(t.Context(), toText[struct{ Offset int }](), files)
	testkit.Must(t, err)
	_, err = mrtest.Try(t.Context(), toText[struct{ Offset int16 }](), files)
	testkit.Fails(t, err, "1.txt at row 19", "does not fit")
}
