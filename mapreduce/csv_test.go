package mapreduce_test

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	mr "github.com/bobbin-mr/bobbin/mapreduce"
)

type sale struct {
	OrderID int
	Item    string
	Price   float64 `csv:"unit price"`
}

func TestOneTableSavedManyWays(t *testing.T) {
	const clean = "order_id,item,unit price\n1,\"warp\nweft\",2.5\n2,5\" 纺,10\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	testkit.Must(t, err)
	for name, text := range map[string]string{
		"clean": clean, "marked": "\ufeff" + clean, "utf16": utf16, "a.gz": gzipped(clean), "unended": strings.TrimSpace(clean),
		"crlf": strings.ReplaceAll(clean, "\n", "\r\n"), "semicolons": strings.ReplaceAll(clean, ",", ";"),
		"sep":      "\ufeffsep=:\r\n" + strings.ReplaceAll(clean, ",", ":"),
		"blanks":   "\n,,\n" + strings.Replace(clean, "2.5\n", "2.5\n\n , ,\n", 1) + "\n\n\x1a",
		"titles":   "Sales,,\n\"for January, in full\"\n\n" + clean,
		"spaces":   " Order ID , \"ITEM\" ,Unit-Price \n 1, \"warp\nweft\" , 2.5\n2 ,5\" 纺,1e1\n",
		"typed":    "order_id, item, unit price\n1.0, \"warp\nweft\", 2.5\n2, 5\" 纺, 10\n",
		"others":   "UNIT PRICE,note,item,orderid\n2.5,\",\",\"warp\nweft\",1\n10,,\"5\"\" 纺\",+2\n",
		"trailing": "order_id,item,unit price,\n1,\"warp\nweft\",2.5\n2,5\" 纺,10,,\n",
	} {
		for _, size := range []int{7, 1000} {
			got := runOn(t, mr.Reduce(showing(mr.CSV[sale]()), concatenate), settings{splitSize: size}, testkit.Files{name: text})
			testkit.Equal(t, name+": "+got.text(t), name+": {1 warp\nweft 2.5}\n{2 5\" 纺 10}\n")
			testkit.Equal(t, got.framework("Map input records"), 2)
		}
	}
}

func concatenate[V any](g mr.Group[mr.None, V], out *mr.Emitter[mr.None, V]) error {
	for value := range g.Values() {
		out.Emit(mr.None{}, value)
	}
	return nil
}

func TestFaultsInATableNameTheCause(t *testing.T) {
	const header = "order_id,item,unit price\n1,\"a\nb\",1\n"
	for text, want := range map[string][]string{
		"title\norder_id,item,price\n1,a,1\n": {"a at line 2", `lacks "unit price": it is "order_id", "item", "price"`, skipFiles},
		"order_id;item\n1;a\n":                {`lacks "unit price"`},
		"1,a,1\n2,b,2\n" + header:             {"a at line 1", "none of the columns", "no header"},
		"item,ITEM,Order ID,unit price\n":     {"columns 1 and 2", `could both be "Item"`},
		header + "x,a,1\n":                    {"a at line 4", `the column OrderID has "x": want a whole number`, skipRecords},
		header + "1.000,a,1\n":                {"line 4", "want a whole number"},
		header + "2,a,N/A\n":                  {"line 4", "name it as Null"},
		header + "2,a,\n":                     {"line 4", "unit price", "make the field a pointer"},
		header + "2,a,\"1,5\"\n":              {"line 4", "DecimalComma"},
		header + "2,a,b,1\n":                  {"line 4", "it has 4 fields, and the header has 3", "needs quotes"},
		header + "2;a;1\n":                    {"line 4", `if its separator is ";"`},
		header + "2,\"a\\\"b\",1\n":           {"line 4", "Backslashes"},
		header + "2,\"a,1\n3,b,1\n":           {"line 4", "never closed"},
		header + header:                       {"line 4", "repeats the header"},
		header + strings.Repeat("x,", 70_000): {"line 4", "over 65536 fields"},
	} {
		testkit.Fails(t, runOn(t, showing(mr.CSV[sale]()), settings{splitSize: len(text)/4 + 1}, testkit.Files{"a": text}).err, want...)
	}
	files := testkit.Files{"a": header + "x,b,1\n2,\"c,1\n3,d,1\n", "b": "other\n1\n2\n3\n", "empty": "", "headed": "order_id,item,unit price"}
	got := runOn(t, showing(mr.CSV[sale]()), settings{splitSize: 4, skipRecords: true, skipFiles: true}, files)
	testkit.Equal(t, got.sortedLines(t), "b 1}\n{1 a\n{3 d 1}\n")
	testkit.Equal(t, []int64{got.skipped("Records"), got.skipped("Files"), got.framework("Map input records")}, []int64{2, 1, 2})
	testkit.Equal(t, got.skips(t)[1].Text, `2,"c,1`)
}

func TestDialects(t *testing.T) {
	type pair struct {
		Name string
		_    mr.None
		N    float32 `csv:",optional"`
	}
	for text, d := range map[string]mr.Dialect{
		"a\"b,x,1.5\nc,y\n":                     {NoHeader: true},
		"skip\nme\na\"b::::1.5\n#\"\nc::::\n":   {NoHeader: true, Separator: "::", SkipLines: 2, Comment: "#"},
		"n;name\n1,5; a\"b \nNA;c\n":            {DecimalComma: true, TrimSpaces: true, Null: "NA"},
		"name,n\n\"a\\\"b\",1.5,more\nc\n":      {Backslashes: true, Ragged: true},
		"note\tname\tn\n\"\ta\"b\t1.5\n\tc\t\n": {Separator: "\t", NoQuotes: true},
	} {
		testkit.Equal(t, runOn(t, showing(mr.Delimited[pair](d)), nil, testkit.Files{"a": text}).text(t), "{a\"b {} 1.5}\n{c {} 0}\n")
	}
	testkit.Equal(t, runOn(t, showing(mr.TSV[[]string]()), nil, testkit.Files{"a": "h\ti\na,b\t\"c\"\n"}).text(t), "[a,b c]\n")
	testkit.Equal(t, runOn(t, showing(mr.CSV[[]string]()), nil, testkit.Files{"a": "h;i\n1,5;c\n", "b": "h\nd\n"}).sortedLines(t), "[1,5 c]\n[d]\n")

	testkit.Fails(t, mr.Define("j", showing(mr.CSV[int]())).Err(), "a CSV row is a struct")
	testkit.Fails(t, mr.Define("j", showing(mr.CSV[struct{ Tags []string }]())).Err(), "the field Tags")
	testkit.Fails(t, mr.Define("j", showing(mr.Delimited[sale](mr.Dialect{Separator: `"`}))).Err(), "no quote")
	testkit.Fails(t, mr.CSVOutput[struct{}]().Err, "no fields")
}

type stamp struct {
	At  time.Time
	Day time.Time `layout:"02/01/2006"`
}

type everyKind struct {
	Text  string
	Small int8
	Big   uint64
	F     float64
	G     float32
	Maybe *int32
	OK    bool
	stamp
	Address netip.Addr
	Cache   []byte `csv:"-"`
}

// through writes rows in a dialect, and returns the file and the rows that are read from it.
func through[R any](t testkit.T, d mr.Dialect, size int, rows ...R) (text string, back []R) {
	written := run(t, mr.Define("write", mr.Map(mr.Lines(), func(_ mr.Line, out *mr.Emitter[mr.None, R]) error {
		for _, row := range rows {
			out.Emit(mr.None{}, row)
		}
		return nil
	}).To(mr.DelimitedOutput[R](d))), nil, "once")
	text = strings.Join(written.under(t, "part-m-00000."), "")
	testkit.Must(t, run(t, mr.Define("read", mr.Reduce(mr.Map(mr.Delimited[R](d), func(row R, _ *counting) error {
		back = append(back, row)
		return nil
	}), mr.Sum)), settings{splitSize: size, "mapreduce.local.map.tasks.maximum": 1}, text).err)
	return text, back
}

func TestRowsOfEveryKindAreWrittenAndReadBack(t *testing.T) {
	at := time.Date(2027, 1, 31, 4, 5, 6, 7000, time.UTC)
	row := everyKind{"a,\"b\"", -128, 1<<64 - 1, 1e21, 0.1, new(int32(-7)), true, stamp{at, at.Truncate(24 * time.Hour)}, netip.MustParseAddr("127.0.0.1"), nil}
	text, back := through(t, mr.Dialect{}, 1000, row, everyKind{})
	testkit.Equal(t, text, lines("Text,Small,Big,F,G,Maybe,OK,At,Day,Address",
		`"a,""b""",-128,18446744073709551615,1e+21,0.1,-7,true,2027-01-31T04:05:06.000007Z,31/01/2027,127.0.0.1`, ",0,0,0,0,,false,0001-01-01T00:00:00Z,01/01/0001,"))
	again, _ := through(t, mr.Dialect{}, 1000, back...)
	testkit.Equal(t, again, text)

	tabbed := mr.Define("j", emitting(func(line string, out *mr.Emitter[mr.None, []string]) { out.Emit(mr.None{}, []string{line}) }).
		To(mr.DelimitedOutput[[]string](mr.Dialect{Separator: "\t", NoQuotes: true})))
	testkit.Fails(t, run(t, tabbed, nil, "a\tb").err, `"a\tb" needs quotes`)
}

func TestAnyTextIsWrittenSoThatItIsReadBack(t *testing.T) {
	type pair struct{ A, B string }
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", ",", ":", "\t", `"`, `\`, "\n", " ", "#", "sep=", "\ufeff"}), 0, 3),
		func(p []string) string { return strings.Join(p, "") })
	testkit.Property(t, func(t *rapid.T) {
		d := mr.Dialect{
			Separator: rapid.SampledFrom([]string{"", "\t", "::", " "}).Draw(t, "separator"), Comment: rapid.SampledFrom([]string{"", "#"}).Draw(t, "comment"),
			NoHeader: rapid.Bool().Draw(t, "no header"), Backslashes: rapid.Bool().Draw(t, "backslashes"),
		}
		rows := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) pair { return pair{text.Draw(t, "a"), text.Draw(t, "b")} }), 0, 20).Draw(t, "rows")
		_, back := through(t, d, rapid.IntRange(10, 100).Draw(t, "split size"), rows...)
		testkit.Equal(t, back, rows)
	})
}
