package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"net/netip"
	"runtime"
	"strings"
	"testing"
	"time"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func write[R any](t testkit.T, codec string, block int, rows ...R) []byte {
	t.Helper()
	row, err := shapeOfRow[R]()
	testkit.Must(t, err)
	var out bytes.Buffer
	w := newWriter[R](row, &out, codecs[codec], &budget{most: block})
	for i := range rows {
		testkit.Must(t, w.Write(nil, &rows[i]))
	}
	testkit.Must(t, w.Close())
	return out.Bytes()
}

func pack[R any](t testkit.T, rows ...R) []byte { return write(t, "snappy", 1<<20, rows...) }

// read returns the first 10,000 rows, up to any that is bad.
func read[R any](data []byte) (all []R, bad error) {
	row, _ := shapeOfRow[R]()
	file, err := open(bytes.NewReader(data), int64(len(data)), row)
	if err != nil {
		return nil, err
	}
	r, err := newRows[R](file, row)
	if err != nil {
		return nil, err
	}
	err = r.read(0, math.MaxInt64, func(row R) bool {
		all = append(all, row)
		return len(all) < 10_000
	}, func(err error) bool {
		bad = fmt.Errorf("row %d: %w", r.number, err)
		return false
	})
	return all, errors.Join(err, bad)
}

func reads[R any](t testkit.T, data []byte, want ...R) {
	t.Helper()
	got, err := read[R](data)
	testkit.Must(t, err)
	testkit.Equal(t, got, want)
}

func refuses[R any](t *testing.T, data []byte, phrases ...string) {
	t.Helper()
	_, err := read[R](data)
	testkit.Fails(t, err, phrases...)
}

type Numbers struct {
	I8  int8
	I16 int16
	I32 int32
	I   int
	U8  uint8
	U32 uint32
	U64 uint64
	F32 float32
	F64 float64
}

type item struct {
	Name *string
	Tags []string
	Seen bool `parquet:",optional"`
}

type everything struct {
	Numbers
	Text   string
	Bytes  []byte
	ID     [3]byte
	Items  []item
	Best   *item
	Grid   [][]*int16 `parquet:"grid,optional"`
	Counts map[string][]int64
}

func TestRowsComeBack(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(rapid.Make[everything](), 0, 6).Draw(t, "rows")
		for range rapid.SampledFrom([]int{0, 0, 2, 5}).Draw(t, "doublings") {
			rows = append(rows, rows...)
		}
		codec := rapid.SampledFrom([]string{"snappy", "snappy", "gzip", "zstd", "lz4_raw", "uncompressed"}).Draw(t, "codec")
		block := rapid.SampledFrom([]int{10_000, 1 << 20}).Draw(t, "block")
		data := write(t, codec, block, rows...)
		reads(t, data, rows...)
		testkit.Equal(t, bytes.Equal(write(t, codec, block, rows...), data), true)
	})
}

func TestColumnsOfManyPages(t *testing.T) {
	type row struct {
		// Its dictionary overflows.
		Text *string
		List []int64
	}
	rows := make([]row, 9000)
	for i := range rows {
		rows[i].Text = new(fmt.Sprintf("%0600d", max(i, 4500)))
		for j := range i % 23 {
			rows[i].List = append(rows[i].List, int64(i*j))
		}
	}
	rows[5].Text, rows[8990].Text, rows[77].List = nil, nil, make([]int64, 50_000)
	got, err := read[row](write(t, "snappy", 1<<30, rows...))
	testkit.Must(t, err)
	for i := range rows {
		if g, w := got[i], rows[i]; (g.Text == nil) != (w.Text == nil) || g.Text != nil && *g.Text != *w.Text || fmt.Sprint(g.List) != fmt.Sprint(w.List) {
			t.Fatalf("row %d differs", i)
		}
	}
}

type one[T any] struct{ X T }

func TestTimesAndDecimals(t *testing.T) {
	type times struct {
		Micro time.Time
		Milli time.Time   `parquet:",timestamp(millisecond)"`
		Nano  *time.Time  `parquet:",timestamp(nanosecond)"`
		Days  []time.Time `parquet:",date"`
		Zero  time.Time
	}
	at := time.Date(1969, 12, 31, 1, 2, 3, 123456789, time.FixedZone("", 9*3600))
	reads(t, pack(t, times{at, at, &at, []time.Time{at}, time.Time{}}),
		times{at.Truncate(time.Microsecond), at.Truncate(time.Millisecond), &at, []time.Time{time.Date(1969, 12, 31, 0, 0, 0, 0, time.UTC)}, time.Time{}})

	type cents struct {
		X int64 `parquet:",decimal(2:18)"`
	}
	data := pack(t, cents{-1205}, cents{999999999999999999})
	reads(t, data, cents{-1205}, cents{999999999999999999})
	reads(t, data, one[string]{"-12.05"}, one[string]{"9999999999999999.99"})
	reads(t, data, one[float64]{-12.05}, one[float64]{1e16})
	refuses[one[int64]](t, data, "DECIMAL(18,2)", "tagged decimal(2:18)")
}

func TestOlderWritersFiles(t *testing.T) {
	type pair struct{ A, B int32 }
	type old struct {
		Bare  []int32
		Pairs []pair
		At    deprecated.Int96
	}
	var out bytes.Buffer
	testkit.Must(t, pq.Write(&out, []old{{[]int32{1, 2}, []pair{{3, 4}}, deprecated.Int96{5, 0, 2440589}}, {At: deprecated.Int96{0, 0, 2440588}}}))
	type row struct {
		Bare  []int
		Pairs []struct{ B int }
		At    time.Time
	}
	reads(t, out.Bytes(), row{[]int{1, 2}, []struct{ B int }{{4}}, time.Unix(86400, 5)}, row{At: time.Unix(0, 0)})
}

func TestNothingIsSilentlyZero(t *testing.T) {
	type stored struct {
		UserID int64   `parquet:"user_id"`
		Note   *string `parquet:"note"`
		Tags   []*int32
	}
	data := pack(t, stored{1, new("a"), nil}, stored{300, nil, []*int32{nil}})
	type lenient struct {
		UserID uint16
		Note   string `parquet:",optional"`
		Later  int    `parquet:",ifpresent"`
	}
	reads(t, data, lenient{1, "a", 0}, lenient{300, "", 0})
	refuses[struct{ User int }](t, data, `has no column "User"`, "user_id, note, Tags")
	refuses[struct{ UserID string }](t, data, `"user_id" is INT(64,true)`, "row.UserID, of type string")
	refuses[struct{ UserID time.Time }](t, data, "of type time.Time")
	refuses[struct{ UserID []int }](t, data, "of type []int")
	refuses[struct{ Tags int32 }](t, data, "is a list")
	refuses[struct{ UserID int8 }](t, data, "row 2", "does not fit")
	refuses[struct{ Note string }](t, data, "row 2", `"note" is null`, "pointer")
	refuses[struct{ Tags []int32 }](t, data, "row 2", "is null")
	refuses[one[uint64]](t, pack(t, one[int8]{-1}), "does not fit")
	refuses[one[int64]](t, pack(t, one[uint64]{1 << 63}), "does not fit")
	refuses[one[float32]](t, pack(t, one[float64]{1}), "DOUBLE")
	refuses[stored](t, data[:len(data)-1], "cut short")
	refuses[stored](t, []byte("a,b\n1,2\n"), `not a Parquet file: it starts with "a,b\n"`)
}

func TestTypesAndValuesThatCannotBeWritten(t *testing.T) {
	type tree struct{ Children []tree }
	testkit.Fails(t, Output[int]().Err, "is a struct")
	testkit.Fails(t, Output[tree]().Err, "contains itself")
	testkit.Fails(t, Output[one[any]]().Err, ".X is a interface {}")
	testkit.Fails(t, Output[one[netip.Addr]]().Err, "netip.Addr")
	testkit.Fails(t, Output[struct{ ID, Id int }]().Err, "two fields") //nolint:revive // the point
	testkit.Fails(t, Output[struct {
		X string `parquet:",date"`
	}]().Err, "for a time.Time")
	testkit.Fails(t, Output[struct {
		X string `parquet:",optinal"`
	}]().Err, `the option "optinal"`)

	type row struct {
		Text  string
		At    *time.Time `parquet:",timestamp(nanosecond)"`
		Cents int64      `parquet:",decimal(2:4)"`
	}
	shape, _ := shapeOfRow[row]()
	for want, r := range map[string]row{"not UTF-8": {Text: "\xff"}, "too far from 1970": {At: new(time.Time)}, "4 digits": {Cents: 10000}} {
		w := newWriter[row](shape, io.Discard, codecs["snappy"], &budget{most: 1 << 20})
		testkit.Fails(t, w.Write(nil, &r), want)
		testkit.Fails(t, w.Close(), want)
	}
}

func TestOpenFilesShareOneBudget(t *testing.T) {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // which empties the library's pools
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	shape, _ := shapeOfRow[everything]()
	shared, before := &budget{most: 1 << 20}, heap()
	var writers []*rowWriter[everything]
	for range 64 {
		writers = append(writers, newWriter[everything](shape, io.Discard, codecs["snappy"], shared))
	}
	row := everything{Text: strings.Repeat("x", 900)}
	for i := range 8000 {
		testkit.Must(t, writers[i%64].Write(nil, &row))
	}
	if used := heap() - before; used > 5<<20 {
		t.Errorf("64 files with a budget of 1 MiB hold %d bytes", used)
	}
	runtime.KeepAlive(writers)
}

func TestRowsAreNotAllocatedOneByOne(t *testing.T) {
	rows := make([]item, 10_000)
	for i := range rows {
		rows[i] = item{new(fmt.Sprint(i)), []string{"a", "b"}, true}
	}
	if n := testing.AllocsPerRun(1, func() { _, _ = read[item](pack(t, rows...)) }); n > 2000 {
		t.Errorf("10,000 rows take %v allocations", n)
	}
}

func FuzzRead(f *testing.F) {
	type row struct {
		Items []item
		M     map[int8]*time.Time
	}
	f.Add(write(f, "uncompressed", 1<<20, row{[]item{{new("a"), []string{"b", "b", "b"}, true}, {}}, map[int8]*time.Time{1: {}}}, row{}))
	f.Fuzz(func(_ *testing.T, data []byte) { _, _ = read[row](data) })
}
