package input

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

type line struct {
	Text   string
	Offset int64
}

func settingsOf(pairs ...string) *conf.Settings {
	s := new(conf.Settings)
	for i := 0; i < len(pairs); i += 2 {
		s.Set(pairs[i], conf.Entry{Value: pairs[i+1]})
	}
	return s
}

type reading struct {
	splits   [][]line
	texts    []string
	places   []string
	consumed int64
	warnings []string
}

// read writes a file in the working folder, and reads all its splits.
func read(t testkit.T, name, content string, pairs ...string) (got reading, err error) {
	testkit.Files{name: content}.Write(t, ".")
	settings := settingsOf(pairs...)
	listing, err := List(background, settings, [][]string{{name}}, "")
	testkit.Must(t, err)
	splits, err := listing.Splits(background, settings, []Layout{{}}, true)
	testkit.Must(t, err)
	r := NewReader(background, settings)
	r.Consumed = func(n int64) { got.consumed += n }
	r.BadText = func(message string) { got.warnings = append(got.warnings, message) }
	for i := 0; i < len(splits) && err == nil; i++ {
		var lines []line
		err = r.Read(splits[i], func() error {
			Lines(r, func(l line) bool {
				lines, got.texts = append(lines, l), append(got.texts, l.Text)
				got.places = append(got.places, r.Place())
				return true
			})
			return nil
		})
		got.splits = append(got.splits, lines)
	}
	return got, err
}

var lineEnd = regexp.MustCompile("\r\n|\r|\n")

func TestEachLineIsInTheSplitThatHadoopPutsItIn(t *testing.T) {
	t.Chdir(t.TempDir())
	pieces := []string{"\n", "\r", "\r\n", "a", "bc", utf8Mark, strings.Repeat("x", findWindow-1), strings.Repeat("y", blockSize-2)}
	testkit.Property(t, func(t *rapid.T) {
		chosen := rapid.SliceOfN(rapid.IntRange(0, rapid.IntRange(5, 7).Draw(t, "widest")), 0, 24).Draw(t, "pieces")
		text := ""
		for _, i := range chosen {
			text += pieces[i]
		}
		size := rapid.IntRange(len(text)/40+1, len(text)+1).Draw(t, "split size")
		got, err := read(t, "in", text, conf.MaxSplit.Name, strconv.Itoa(size))
		testkit.Must(t, err)

		want := make([][]line, len(got.splits))
		for offset, rest := 0, strings.TrimPrefix(text, utf8Mark); rest != ""; offset = len(text) - len(rest) {
			end := append(lineEnd.FindStringIndex(rest), len(rest), len(rest))
			split := min(max(offset-1, 0)/size, len(want)-1)
			want[split], rest = append(want[split], line{rest[:end[0]], int64(offset)}), rest[end[1]:]
		}
		testkit.Equal(t, got.splits, want)
		testkit.Equal(t, got.consumed, int64(len(text)))
		checkPlaces(t, got)
	})
}

func checkPlaces(t testkit.T, got reading) {
	for i, l := range slices.Concat(got.splits...) {
		testkit.Equal(t, got.places[i], fmt.Sprintf("in at line %d (byte offset %d)", i+1, l.Offset))
	}
}

func checkDelimited(t testkit.T, text, delimiter string, size int) {
	got, err := read(t, "in", text, conf.MaxSplit.Name, strconv.Itoa(size), conf.RecordDelimiter.Name, delimiter)
	testkit.Must(t, err)
	want := make([][]line, len(got.splits))
	for offset, rest := 0, strings.TrimPrefix(text, utf8Mark); rest != ""; offset = len(text) - len(rest) {
		split, l := min(max(offset-1, 0)/size, len(want)-1), line{Offset: int64(offset)}
		l.Text, rest, _ = strings.Cut(rest, delimiter)
		want[split] = append(want[split], l)
	}
	testkit.Equal(t, got.splits, want)
	testkit.Equal(t, got.consumed, int64(len(text)))
	checkPlaces(t, got)
}

func TestDelimitedLinesAreTheSameWhereverSplitsEnd(t *testing.T) {
	t.Chdir(t.TempDir())
	pieces := []string{"a", "b", "ab", "\n", "\r\n", "\n\n", strings.Repeat("\n", 9), strings.Repeat("x", minRead-1), strings.Repeat("y", blockSize-2)}
	testkit.Property(t, func(t *rapid.T) {
		delimiter := rapid.SampledFrom([]string{"a", "ab", "aa", "aba", "\n\n", "\r\n", "\n\n\n"}).Draw(t, "delimiter")
		text := rapid.SampledFrom([]string{"", utf8Mark}).Draw(t, "mark")
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, rapid.IntRange(6, 8).Draw(t, "widest")), 0, 24).Draw(t, "pieces") {
			text += pieces[i]
		}
		checkDelimited(t, text, delimiter, rapid.IntRange(len(text)/40+1, len(text)+1).Draw(t, "split size"))
	})
	checkDelimited(t, "b"+strings.Repeat("a", 3*minRead+7), strings.Repeat("a", 100), minRead+1)
}

func gzipped(t *testing.T, text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, err := w.Write([]byte(text))
	testkit.Must(t, err)
	testkit.Must(t, w.Close())
	return b.String()
}

func zstded(t *testing.T, text string) string {
	w, err := zstd.NewWriter(nil)
	testkit.Must(t, err)
	return string(w.EncodeAll([]byte(text), nil))
}

// bzipped is "warp\n".
const bzipped = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x2f\xdd\x18\x68\x00\x00\x02\x41\x80\x00\x10\x20\x00\x50\x80\x20\x00\x30\xcd\x00\xc1\xa5\x00\xe2\xee\x48\xa7\x0a\x12\x05\xfb\xa3\x0d\x00"

func TestOneTextSavedManyWays(t *testing.T) {
	t.Chdir(t.TempDir())
	const text = "纺 织\nwarp\n\n上 weft\nwarp\n" // 上 holds the byte of an LF in UTF-16
	encode := func(e encoding.Encoding) string {
		encoded, err := e.NewEncoder().String(text)
		testkit.Must(t, err)
		return encoded
	}
	little, big := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	for _, c := range []struct{ name, content, encoding string }{
		{"lf", text, "utf-8"}, {"crlf", strings.ReplaceAll(text, "\n", "\r\n"), "utf-8"}, {"cr", strings.ReplaceAll(text, "\n", "\r"), "utf-8"},
		{"unended", strings.TrimSuffix(text, "\n"), "utf-8"}, {"marked", utf8Mark + text, "utf-8"}, {"marked-gbk", utf8Mark + text, "gbk"},
		{"le", encode(little), "utf-8"}, {"be", encode(big), "gbk"},
		{"bare-le", encode(little)[2:], "utf-16le"}, {"gbk", encode(simplifiedchinese.GBK), "GBK"},
		{"32", encode(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)), "utf-8"},
		{"joined.GZ", gzipped(t, text[:5]) + gzipped(t, text[5:]), "utf-8"}, {"le.gz", gzipped(t, encode(little)), "utf-8"},
		{"joined.zst", zstded(t, text[:5]) + zstded(t, text[5:]), "utf-8"},
	} {
		got, err := read(t, c.name, c.content, conf.MaxSplit.Name, "3", conf.InputEncoding.Name, c.encoding)
		testkit.Must(t, err)
		testkit.Equal(t, append(got.texts, c.name), []string{"纺 织", "warp", "", "上 weft", "warp", c.name})
		testkit.Equal(t, got.warnings, nil)
		testkit.Equal(t, got.consumed, int64(len(c.content)))
	}
}

func TestTextInTheWrongEncodingIsReportedOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	got, err := read(t, "old.txt", "ok\n\xb7\xc4\n\xff\n", conf.MaxSplit.Name, "2")
	testkit.Must(t, err)
	testkit.Equal(t, got.texts, []string{"ok", "\xb7\xc4", "\xff"})
	testkit.Equal(t, len(got.warnings), 1)
	if w := got.warnings[0]; !strings.Contains(w, "old.txt at byte offset 3") || !strings.Contains(w, conf.InputEncoding.Name) {
		t.Error(w)
	}
	got, err = read(t, "odd.txt", "\xff\n", conf.InputEncoding.Name, "gbk")
	testkit.Must(t, err)
	testkit.Equal(t, len(got.warnings), 1)
}

func TestDamagedArchivesNeverPassForWholeOnes(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, whole := range map[string]string{"a.gz": gzipped(t, "warp\n"), "a.zst": zstded(t, "warp\n"), "a.bz2": bzipped} {
		got, err := read(t, name, "")
		testkit.Must(t, err)
		testkit.Equal(t, got.texts, nil)
		got, err = read(t, name, whole+whole)
		testkit.Must(t, err)
		testkit.Equal(t, got.texts, []string{"warp", "warp"})
		for i := 1; i < 2*len(whole); i++ {
			if _, err := read(t, name, (whole + whole)[:i]); i != len(whole) {
				testkit.Fails(t, err, name, "damaged")
			}
		}
		for i := range len(whole) {
			flipped := []byte(whole)
			flipped[i] ^= 4
			if got, err := read(t, name, string(flipped)); err == nil { // some bits of a header mean nothing
				testkit.Equal(t, got.texts, []string{"warp"})
			}
		}
	}
}

func TestLinesOverTheLimitAreRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, limit := range []int{10, 3 * blockSize} {
		long := strings.Repeat("x", limit)
		got, err := read(t, "in", "a\n"+long+"\r\n"+long, conf.MaxLine.Name, strconv.Itoa(limit))
		testkit.Must(t, err)
		testkit.Equal(t, len(got.texts), 3)
		for _, excess := range []int{1, 20 * blockSize} {
			got, err = read(t, "in", "a\n"+long+strings.Repeat("x", excess)+"\n", conf.MaxLine.Name, strconv.Itoa(limit))
			testkit.Fails(t, err, "in at line 2 (byte offset 2)", conf.MaxLine.Name)
			if got.consumed > int64(limit+20*blockSize) {
				t.Errorf("read all %d bytes before refusing", got.consumed)
			}
		}
	}
}
