package text_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/mapreduce/text"
)

var longLine = strings.Repeat("Zq 织，é,\xef\xbc\t", 20) + strings.Repeat("布", 45)

func FuzzRegexp(f *testing.F) {
	for _, expr := range []string{`\W+`, `[^\pL]`, `(，|,)+`, `\s*,\s*`, `\b`, `q*`, `(?i)z`, `\x{fffd}`, `(`} {
		f.Add(expr, longLine)
	}
	f.Fuzz(func(t *testing.T, expr, line string) {
		splitter, err := text.Regexp(expr)
		reference, wantErr := regexp.Compile(expr)
		if testkit.Equal(t, err == nil, wantErr == nil); err == nil {
			want := slices.DeleteFunc(reference.Split(line, -1), func(word string) bool { return word == "" })
			testkit.Equal(t, slices.Collect(splitter.Words(line)), want)
		}
	})
}

func FuzzDelimiters(f *testing.F) {
	for _, chars := range []string{" \t", `，\,`, "\ufffd\"'", `\`} {
		f.Add(chars, longLine)
	}
	f.Fuzz(func(t *testing.T, chars, line string) {
		if _, err := text.Delimiters(chars); chars == "" || !utf8.ValidString(chars) {
			testkit.Fails(t, err, "delimiters")
			return
		}
		want := strings.FieldsFunc(line, func(r rune) bool { return slices.Contains([]rune(chars), r) })
		escaped := strconv.QuoteToASCII(chars)
		for _, typed := range []string{strings.ReplaceAll(chars, `\`, `\\`), strings.ReplaceAll(escaped[1:len(escaped)-1], `\"`, `"`)} {
			splitter, err := text.Delimiters(typed)
			testkit.Must(t, err)
			testkit.Equal(t, slices.Collect(splitter.Words(line)), want)
		}
	})
}
