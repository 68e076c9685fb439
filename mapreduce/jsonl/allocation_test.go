// The race detector makes pools drop what they are given.
//go:build !race

package jsonl

import (
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/mapreduce"
)

func TestFlatRecordsAllocateNothing(t *testing.T) {
	type flat struct {
		User string
		N    int
		F    float64
	}
	parse, write, record, b := newParser[flat](), newAppender[flat](), new(flat), make([]byte, 0, 200)
	testkit.Equal(t, testing.AllocsPerRun(1000, func() {
		*record, _ = parse(mapreduce.Line{Text: `{"user":"warp","n":1,"f":0.5,"other":{"a":"b"}}`})
		b, _ = write(b[:0], nil, record)
	}), 0)
	testkit.Equal(t, string(b), `{"User":"warp","N":1,"F":0.5}`+"\n")
}
