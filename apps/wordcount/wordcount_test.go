package wordcount

import (
	"runtime"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/mapreduce/mrtest"
)

func TestLoweringDoesNotCopyALongLine(t *testing.T) {
	const size = 8 << 20
	allocated := func(word string) int64 {
		c := mrtest.Case{Inputs: []string{word + strings.Repeat(" ", size) + "warp\nWeft\n"}, Settings: map[string]any{"wordcount.lower": true}}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		result, err := mrtest.Try(t.Context(), Job, c)
		runtime.ReadMemStats(&after)
		if err != nil || result.Text() != "warp\t2\nweft\t1\n" {
			t.Fatalf("got %q, %v", result.Text(), err)
		}
		return int64(after.TotalAlloc - before.TotalAlloc)
	}
	if plain := allocated("warp"); allocated("Warp") > plain+size {
		t.Error("one capital cost a copy of its line")
	}
}
