package audit

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// upTo is a log of so many records.
type upTo uint64

func (last upTo) After(number uint64) (lines [][]byte) {
	for n := number + 1; n <= uint64(last); n++ {
		lines = append(lines, fmt.Appendf(nil, `{"version":1,"number":%d,"user":"weaver"}`, n))
	}
	return lines
}

func numbers(t testkit.T, l *Log, tail Tail) (all []uint64) {
	testkit.Must(t, l.Each(tail, func(r *wire.AuditRecord) error {
		all = append(all, r.Number)
		return nil
	}))
	return all
}

func TestLogIsBoundedAndEndsInEveryLatestRecordOnce(t *testing.T) {
	const limit = 1400
	top := t.TempDir()
	testkit.Property(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(top, "")
		testkit.Must(t, err)
		l, err := Open(dir, limit)
		testkit.Must(t, err)
		var last upTo
		for range rapid.IntRange(1, 10).Draw(t, "steps") {
			last += upTo(rapid.IntRange(1, 40).Draw(t, "records"))
			testkit.Must(t, l.Extend(last))
			files := testkit.Read(t, dir)
			testkit.Equal(t, len(files[current])+len(files[previous]) <= limit+2, true)
			if rapid.Bool().Draw(t, "crash") { // after which Raft's log is applied again
				testkit.Must(t, os.Truncate(filepath.Join(dir, current), int64(rapid.IntRange(0, len(files[current])).Draw(t, "left"))))
				l, err = Open(dir, limit)
				testkit.Must(t, err)
				testkit.Must(t, l.Extend(upTo(1)))
			}
			got := numbers(t, l, last)
			testkit.Equal(t, len(got) >= min(int(last), 12), true)
			for i, n := range slices.Backward(got) {
				testkit.Equal(t, n, uint64(last)-uint64(len(got)-1-i))
			}
		}
	})
}

func TestALaterFormatIsRefused(t *testing.T) {
	for _, line := range []string{`{"version":2,"number":2}`, `{"version":2,"number":"two"}`} {
		dir := t.TempDir()
		testkit.Files{current: `{"version":1,"number":1}` + "\n" + line + "\n"}.Write(t, dir)
		_, err := Open(dir, 1<<20)
		testkit.Fails(t, err, dir, "of version 2", "reads version 1")
	}
}

func FuzzDamagedLog(f *testing.F) {
	f.Add(`{"number":1}` + "\n" + `{"numb`)
	f.Add("null\n\x00\x00")
	f.Fuzz(func(t *testing.T, text string) {
		dir := t.TempDir()
		testkit.Files{current: text}.Write(t, dir)
		l, err := Open(dir, 1<<30)
		if err != nil {
			testkit.Fails(t, err, "has a line of version")
			return
		}
		if before := numbers(t, l, nil); l.Last() < 1<<62 {
			next := l.Last() + 1
			testkit.Must(t, l.Extend(upTo(next)))
			testkit.Equal(t, numbers(t, l, nil), append(before, next))
		}
	})
}
