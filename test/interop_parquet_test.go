//go:build interop

package test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	mr "github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/parquet"
)

type (
	sale struct {
		ID     int64 `parquet:"id"`
		Small  int8
		Big    uint64
		Ratio  float32
		Even   bool
		Note   *string
		Coupon string `parquet:",optional"`
		Raw    []byte
		At     time.Time
		Milli  *time.Time `parquet:",timestamp(millisecond)"`
		Day    time.Time  `parquet:",date"`
		Cents  int64      `parquet:",decimal(2:12)"`
		Sizes  []*int32
		Items  []saleItem
		Buyer  *saleItem
		Marks  map[string]float64
	}
	saleItem struct {
		Name string
		Tags []string
	}
)

const (
	sales = 9000
	// salesQuery gives the same rows as saleAt.
	salesQuery = `SELECT i AS id, (i % 256 - 128)::TINYINT AS small, 18446744073709551615::UBIGINT - i::UBIGINT AS big, (i / 4)::FLOAT AS ratio,
	i % 2 = 0 AS even, if(i % 3 = 0, NULL, '纺' || i) AS note, if(i % 5 = 0, 'five', NULL) AS coupon, '\xFF\x00'::BLOB AS raw,
	make_timestamp(i * 1000001 - 5000000)::TIMESTAMPTZ AS "at", if(i % 2 = 0, epoch_ms(i), NULL)::TIMESTAMP_MS AS milli, DATE '1969-12-01' + i::INT AS day,
	((i - 50)::DECIMAL(12, 0) * 0.01)::DECIMAL(12, 2) AS cents, [if(j = 1, NULL, j)::INT FOR j IN range(i % 4)] AS sizes,
	[{name: 'n' || j, tags: ['t' FOR k IN range(j)]} FOR j IN range(i % 3)] AS items,
	if(i % 2 = 0, NULL, {name: 'b', tags: ['x', 'y']}) AS buyer, if(i % 2 = 0, MAP {}, MAP {'a': 0.5, 'b': i})::MAP(VARCHAR, DOUBLE) AS marks
	FROM range(9000) AS t(i)`
)

func saleAt(i int) sale {
	s := sale{
		ID: int64(i), Small: int8(i%256 - 128), Big: ^uint64(i), Ratio: float32(i) / 4, Even: i%2 == 0, Raw: []byte{255, 0},
		At: time.UnixMicro(int64(i)*1000001 - 5000000).UTC(), Day: time.Date(1969, 12, 1+i, 0, 0, 0, 0, time.UTC), Cents: int64(i - 50),
		Sizes: []*int32{new(int32(0)), nil, new(int32(2))}[:i%4], Items: []saleItem{{"n0", []string{}}, {"n1", []string{"t"}}}[:i%3],
		Marks: map[string]float64{},
	}
	if i%3 != 0 {
		s.Note = new(fmt.Sprint("纺", i))
	}
	if i%5 == 0 {
		s.Coupon = "five"
	}
	if s.Even {
		s.Milli = new(time.UnixMilli(int64(i)).UTC())
	} else {
		s.Buyer, s.Marks = &saleItem{"b", []string{"x", "y"}}, map[string]float64{"a": 0.5, "b": float64(i)}
	}
	return s
}

func duckDB(t *testing.T, dir, query string) string {
	t.Helper()
	return command(t, dir, filepath.Join(root, ".cache", "duckdb", "bin", "duckdb"), "-no-init", "-csv", "-noheader", "-c",
		"SET autoinstall_known_extensions = false;"+query).text(t)
}

func asJSON[R any](row R) string {
	text, _ := json.Marshal(row) // the tests' rows have only what JSON has
	return string(text)
}

var parquetCodecs = []string{"snappy", "gzip", "zstd", "lz4_raw", "brotli", "uncompressed"}

func TestInteropDuckDBReadsParquet(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	record := func(i int) (mr.None, sale) { return mr.None{}, saleAt(i) }
	for _, codec := range parquetCodecs {
		settings := map[string]any{"parquet.compression": codec, "parquet.block.size": 400_000}
		testkit.Files{"a.parquet": fileOf(t, parquet.Output[sale](), settings, sales, record)}.Write(t, dir)
		// The filter makes DuckDB trust each row group's least and greatest values.
		got := duckDB(t, dir, `SELECT count(*) FROM (FROM 'a.parquet' EXCEPT ALL `+salesQuery+`); SELECT count(*) FROM 'a.parquet';
			SELECT count(*) FROM 'a.parquet' WHERE id >= 8000 AND small > -129 AND cents > 0 AND big > 5;
			SELECT DISTINCT lower(compression), max(row_group_id) OVER () > 1 FROM parquet_metadata('a.parquet')`)
		testkit.Equal(t, strings.Fields(got), []string{"0", "9000", "1000", codec + ",true"})
	}
	testkit.Files{"empty.parquet": fileOf(t, parquet.Output[sale](), nil, 0, record)}.Write(t, dir)
	testkit.Equal(t, duckDB(t, dir, `SELECT count(id), typeof(any_value("at")), typeof(any_value(day)), typeof(any_value(sizes)) FROM 'empty.parquet'`),
		"0,TIMESTAMP WITH TIME ZONE,DATE,INTEGER[]")
}

func TestInteropParquetFromDuckDB(t *testing.T) {
	t.Parallel()
	var want strings.Builder
	for i := range sales {
		fmt.Fprintln(&want, asJSON(saleAt(i)))
	}
	dir := t.TempDir()
	export := func(query, options string) string {
		duckDB(t, dir, fmt.Sprintf("COPY (%s) TO 'a.parquet' (ROW_GROUP_SIZE 2048, %s)", query, options))
		return testkit.Read(t, dir)["a.parquet"]
	}
	for i, codec := range parquetCodecs {
		file := export(salesQuery, fmt.Sprintf("COMPRESSION %s, PARQUET_VERSION V%d", codec, 1+i%2))
		testkit.Equal(t, strings.Split(linesOf(t, parquet.Input[sale](), file, asJSON), "\n"), strings.Split(want.String(), "\n"))
	}

	type rare struct {
		ID, Wide string
		Near     float64
		Clock    time.Duration
		Nano     time.Time
		None     []int
	}
	const query = `SELECT UUID '00112233-4455-6677-8899-aabbccddeeff' AS id, -1234567890123456789012.345::DECIMAL(30, 3) AS wide, wide AS near,
		TIME '00:00:01.5' AS clock, TIMESTAMP_NS '2027-01-02 03:04:05.123456789' AS nano, NULL::INT[] AS none`
	testkit.Equal(t, linesOf(t, parquet.Input[rare](), export(query, "FORMAT parquet"), asJSON),
		`{"ID":"00112233-4455-6677-8899-aabbccddeeff","Wide":"-1234567890123456789012.345","Near":-1.2345678901234568e+21,`+
			`"Clock":1500000000,"Nano":"2027-01-02T03:04:05.123456789Z","None":null}`+"\n")
	testkit.Equal(t, linesOf(t, parquet.Input[rare](), export(query+" LIMIT 0", "FORMAT parquet"), asJSON), "")
}
