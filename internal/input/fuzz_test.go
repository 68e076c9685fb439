package input

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func FuzzPaths(f *testing.F) {
	dir, names := f.TempDir(), []string{"a", "ab", "b1", "x,y"}
	tree := testkit.Files{"sub/织": "", "sub/deep/[b]": "", "sub/_c": ""}
	for _, name := range names {
		tree[name] = ""
	}
	tree.Write(f, dir)
	for _, seed := range []string{"a*", "a***", "[^a]?", `sub/*/\[b]`, "{a,b?},x,y", "**/?", "s*/*/", "su?/_c,}{"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		items := splitList(typed)
		testkit.Equal(t, strings.Join(items, ","), typed)
		if !strings.Contains(typed, "{") {
			testkit.Equal(t, items, strings.Split(typed, ","))
		}
		if len(typed) > 40 || strings.Count(typed, ".") > 1 || strings.Contains(typed, ":") || strings.Contains(","+typed, ",/") || slices.Contains(items, "-") {
			t.Skip("it may name something outside the test's folder, or have very many alternatives")
		}
		t.Chdir(dir)
		joined, _, err := list(typed, "absent")
		got := strings.FieldsFunc(joined, func(r rune) bool { return r == '|' })
		for _, name := range got {
			if _, ok := tree[path.Clean(name)]; !ok {
				t.Fatalf("%q is not a file", name)
			}
		}
		// Package path knows one level, with no lists and no [!a], and has its own rules for dashes and escapes.
		if sub, bad := path.Match(typed, "sub"); !sub && bad == nil && !strings.ContainsAny(typed, `/.,{}!-\`) {
			want := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
				ok, _ := path.Match(typed, name)
				return !ok
			})
			testkit.Equal(t, got, want)
			testkit.Equal(t, err == nil, len(want) > 0)
		}
	})
}

func linesOf(text string) (lines []line) {
	for offset, rest := 0, strings.TrimPrefix(text, utf8Mark); rest != ""; offset = len(text) - len(rest) {
		end := append(lineEnd.FindStringIndex(rest), len(rest), len(rest))
		lines, rest = append(lines, line{rest[:end[0]], int64(offset)}), rest[end[1]:]
	}
	return lines
}

func FuzzLinesAcrossSplits(f *testing.F) {
	dir := f.TempDir()
	f.Add(utf8Mark+"a\r\n\r", "\nb\n\n\xff", uint16(0), uint16(1), uint16(0))
	f.Add("", "\r\nb\r", uint16(findWindow-1), uint16(minRead), uint16(0))
	f.Add("a\n", "\r\n", uint16(9), uint16(3), uint16(8))
	f.Fuzz(func(t *testing.T, head, tail string, gap, splitSize, maxLine uint16) {
		text := head + strings.Repeat("x", int(gap)%(3*minRead)) + tail
		if new(Reader).encodingOf([]byte(text[:min(len(text), 4)])) != nil {
			t.Skip("it is not UTF-8")
		}
		t.Chdir(dir)
		size, limit := max(int(splitSize), len(text)/40+1), int(maxLine-1)+1
		got, err := read(t, "in", text, conf.MaxSplit.Name, strconv.Itoa(size), conf.MaxLine.Name, strconv.Itoa(limit))
		want := make([][]line, len(got.splits))
		for _, l := range linesOf(text) {
			if len(l.Text) > limit {
				testkit.Fails(t, err, "offset "+strconv.FormatInt(l.Offset, 10)+"):", "over the limit")
				return
			}
			split := min(max(int(l.Offset)-1, 0)/size, len(want)-1)
			want[split] = append(want[split], l)
		}
		testkit.Must(t, err)
		testkit.Equal(t, got.splits, want)
		testkit.Equal(t, got.consumed, int64(len(text)))
	})
}

func FuzzDelimitedLines(f *testing.F) {
	dir := f.TempDir()
	f.Add("a\n\n\nb\n\n", "\n\n", uint8(1))
	f.Fuzz(func(t *testing.T, text, delimiter string, splitSize uint8) {
		if delimiter == "" || len(delimiter) > 1024 || strings.Contains(delimiter, "${") || !utf8.ValidString(text) || strings.HasPrefix(text, utf8Mark) {
			t.Skip("it is not a plain delimiter in plain text")
		}
		t.Chdir(dir)
		checkDelimited(t, text, delimiter, int(splitSize)+len(text)/40+1)
	})
}

func FuzzByteOrderMarks(f *testing.F) {
	dir, encodings := f.TempDir(), []encoding.Encoding{
		unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
	}
	for i := range encodings {
		f.Add("上 🧵\r\n\ufeff\nwarp", uint8(i), uint8(3))
	}
	f.Fuzz(func(t *testing.T, text string, which, splitSize uint8) {
		// After the mark of UTF-16LE, a NUL would make that of UTF-32LE.
		text = strings.TrimLeft(strings.ToValidUTF8(text, "?"), "\x00\ufeff")
		content, err := encodings[int(which)%len(encodings)].NewEncoder().String(text)
		testkit.Must(t, err)
		t.Chdir(dir)
		got, err := read(t, "in", content, conf.MaxSplit.Name, strconv.Itoa(int(splitSize)+len(content)/40+1), conf.InputEncoding.Name, "gbk")
		testkit.Must(t, err)
		var want []string
		for _, l := range linesOf(text) {
			want = append(want, l.Text)
		}
		testkit.Equal(t, got.texts, want)
	})
}
