package input

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

var commas = Dialect{Separator: ",", Quotes: true}

// A row is a record, or a bad one, with its place.
type row struct {
	Place  string
	Fields []string
	Bad    string
}

// A csvCase is a way to read the file "in".
type csvCase struct {
	dialect     Dialect
	header      bool
	size, limit int
	// A reader takes this many splits in a row, as a task would.
	perReader int
}

func (c csvCase) read(t testkit.T) (rows []row, consumed int64) {
	settings := settingsOf(conf.MaxSplit.Name, strconv.Itoa(c.size), conf.MaxQuoted.Name, strconv.Itoa(c.limit), conf.SkipRecords.Name, "true")
	listing, err := List(background, settings, [][]string{{"in"}}, "")
	testkit.Must(t, err)
	splits, err := listing.Splits(background, settings, []Layout{{}}, true)
	testkit.Must(t, err)
	index := new(LineIndex)
	for splits := range slices.Chunk(splits, c.perReader) {
		r, records := NewReader(background, settings), int64(0)
		r.Index, r.Consumed = index, func(n int64) { consumed += n }
		r.Skipped = func(_ bool, describe func() Skip) { rows = append(rows, row{Place: r.Place(), Bad: describe().Cause}) }
		var bind func([]string) error
		if c.header {
			bind = func([]string) error { return nil }
		}
		for _, split := range splits {
			testkit.Must(t, r.Read(split, func() error {
				CSV(r, c.dialect, bind, func(fields []string) bool {
					rows, records = append(rows, row{Place: r.Place(), Fields: slices.Clone(fields)}), records+1
					return true
				})
				return nil
			}))
		}
		testkit.Equal(t, r.Records(), records)
	}
	return rows, consumed
}

// check holds the rows of text to be those of one split, and returns them.
func (c csvCase) check(t testkit.T, text string) []row {
	testkit.Files{"in": text}.Write(t, ".")
	got, consumed := c.read(t)
	c.size = len(text) + 1
	want, _ := c.read(t)
	testkit.Equal(t, got, want)
	testkit.Equal(t, consumed, int64(len(text)))
	return got
}

func drawCase(t *rapid.T, text string) csvCase {
	return csvCase{
		dialect: commas, limit: 1 << 22, perReader: rapid.IntRange(1, 3).Draw(t, "splits for each reader"),
		size: rapid.IntRange(len(text)/30+1, len(text)/3+1).Draw(t, "split size"),
	}
}

// Most of these texts are malformed, and many read well in both states of a quote.
func TestAnyTextHasTheSameCSVRecordsWhereverSplitsEnd(t *testing.T) {
	t.Chdir(t.TempDir())
	pieces := []string{"\n", "\n", `"`, ",", "a\n", `,"`, `",`, "\"\n", `""`, "\r\n", "\r", " ", "#", `\`, "aaaaaaaa\n", utf8Mark, strings.Repeat("x", minRead-2)}
	testkit.Property(t, func(t *rapid.T) {
		some := rapid.SliceOfN(rapid.SampledFrom(pieces), 2, 9).Draw(t, "alphabet")
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(append(some, "\n", `"`)), 20, 120).Draw(t, "pieces"), "")
		c := drawCase(t, text)
		if c.header = rapid.Bool().Draw(t, "header"); c.header {
			text = "\"h\nh\",i\n" + text
		}
		c.limit = rapid.SampledFrom([]int{8, 12, 30, 1 << 22}).Draw(t, "limit")
		c.dialect = rapid.SampledFrom([]Dialect{
			commas, commas, {Separator: ","}, {Separator: ", ", Quotes: true}, {Separator: ",", Quotes: true, Backslashes: true, Comment: "#"},
		}).Draw(t, "dialect")
		c.check(t, text)
	})
}

// checkAgainstGo compares with encoding/csv, unless that refuses the text.
func checkAgainstGo(t testkit.T, c csvCase, text string) (compared bool) {
	got := c.check(t, text)
	reader := csv.NewReader(strings.NewReader(text))
	reader.FieldsPerRecord = -1
	var want []row
	for lines := strings.Split(text, "\n"); ; {
		fields, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return false
		}
		if line, _ := reader.FieldPos(0); strings.Trim(lines[line-1], ",\r"+blanks) != "" {
			want = append(want, row{Place: fmt.Sprintf("in at line %d", line), Fields: fields})
		}
	}
	for i := range got {
		got[i].Place, _, _ = strings.Cut(got[i].Place, " (")
	}
	testkit.Equal(t, got, want)
	return true
}

func TestCSVRecordsAreThoseOfGosReader(t *testing.T) {
	t.Chdir(t.TempDir())
	pieces := []string{"a", "\n", `"`, ",", "\na,b\n", " ", "纺", strings.Repeat("1,2\n", 10_000), strings.Repeat("y", blockSize-9)}
	testkit.Property(t, func(t *rapid.T) {
		piece := rapid.SampledFrom(pieces[:rapid.SampledFrom([]int{7, 7, 7, 7, 7, 7, 7, 9}).Draw(t, "widest")])
		field := rapid.Map(rapid.SliceOfN(piece, 0, 3), func(p []string) string { return strings.Join(p, "") })
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.UseCRLF = rapid.Bool().Draw(t, "CRLF")
		testkit.Must(t, w.WriteAll(rapid.SliceOfN(rapid.SliceOfN(field, 1, 3), 0, 12).Draw(t, "records")))
		testkit.Equal(t, checkAgainstGo(t, drawCase(t, text.String()), text.String()), true)
	})
}

func FuzzCSV(f *testing.F) {
	dir := f.TempDir()
	f.Add("a,\"b\n\"\"c\r\n\",d\n,\n\"\n\",5\"\n", uint8(3), uint8(9))
	f.Fuzz(func(t *testing.T, text string, size, limit uint8) {
		if !utf8.ValidString(text) {
			t.Skip("it may be taken for UTF-16")
		}
		t.Chdir(dir)
		c := csvCase{dialect: commas, size: int(size) + len(text)/40 + 1, limit: int(limit) + 1, perReader: 1}
		c.check(t, text)
		// Go's reader knows nothing of these.
		if c.limit = 1 << 22; !strings.Contains(strings.ReplaceAll(text, "\r\n", ""), "\r") && !strings.HasPrefix(text, utf8Mark) && !strings.Contains(text, "=") {
			checkAgainstGo(t, c, text)
		}
	})
}

func TestAByteOrderMarkIsNoLine(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, perReader := range []int{1, 9} {
		got := csvCase{dialect: commas, size: 1, limit: 9, perReader: perReader}.check(t, utf8Mark+"a\n")
		testkit.Equal(t, got, []row{{Place: "in at line 1 (byte offset 3)", Fields: []string{"a"}}})
	}
}

func TestAStrayQuoteSpoilsOnlyItsOwnLine(t *testing.T) {
	t.Chdir(t.TempDir())
	text := "1,\"cut\n2,\"whole\"\n3,\"cut\n4,5\"x\"\"\n5,\"cut\n" + strings.Repeat("6\n", 10) + "7,\"cut\n8"
	var got []string
	for _, r := range (csvCase{dialect: commas, size: 3, limit: 20, perReader: 1}).check(t, text) {
		got = append(got, strings.Join(r.Fields, "|")+r.Bad[:min(len(r.Bad), 39)])
	}
	const later, long = "a quote is opened and not closed on thi", "a quote is opened and not closed within"
	testkit.Equal(t, slices.Compact(got), []string{later, "2|whole", later, `4|5"x""`, long, "6", errOpenQuote.Error(), "8"})
}

func TestAPlainFileNeedsNoReadingFromItsStart(t *testing.T) {
	for name, line := range map[string]string{"no quotes": "1,a\n", "inches": "1,5\"\n", "empty": "\"\",\"\"\n", "quoted": "\"a\nb\",\"c\"\n"} {
		window := []byte(strings.Repeat(line, 100))
		start := (&splitter{Dialect: commas}).certainStart(window[1:], 200) + 1
		if start < len(window)-2*len(line) || start%len(line) != 0 {
			t.Errorf("%s: the last certain start is at %d of %d", name, start, len(window))
		}
	}
}
