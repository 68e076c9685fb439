package text_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/mapreduce/text"
)

var lines = rapid.Custom(func(t *rapid.T) string {
	pieces := []string{
		" ", "\t", "\f", "\v", "\r", ",", "，", "\u3000", "\\", "a", "Zq", "é", "织", "🧵", "_9", "\xff", "\xef\xbc", "\x8c",
		strings.Repeat("w", 61), strings.Repeat("布", 45), strings.Repeat(" ", 63), strings.Repeat("，", 22),
	}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 40).Draw(t, "pieces"), "")
})

func TestSplittersAgreeWithPackageRegexp(t *testing.T) {
	splitters := map[string]*text.Splitter{`[ \t\n\r\f]`: text.Whitespace}
	for chars, expr := range map[string]string{",": ",", `\t`: "\t", "，": "，", `，\u3000 ,，`: "[，\u3000 ,]", `,\`: `[,\\]`} {
		splitter, err := text.Delimiters(chars)
		testkit.Must(t, err)
		splitters[expr] = splitter
	}
	for _, expr := range []string{`\W+`, `\s`, `[^\pL]+`, `(，|,)+`, `\s*,\s*`, `\b`, `^a`, `a*`, `(?i)z`, `w{3}`} {
		splitter, err := text.Regexp(expr)
		testkit.Must(t, err)
		splitters[expr] = splitter
	}
	for expr, splitter := range splitters {
		reference := regexp.MustCompile(expr)
		testkit.Property(t, func(t *rapid.T) {
			line := lines.Draw(t, "line split at "+expr)
			want := slices.DeleteFunc(reference.Split(line, -1), func(word string) bool { return word == "" })
			testkit.Equal(t, slices.Collect(splitter.Words(line)), want)
		})
	}
}

func TestBadSeparators(t *testing.T) {
	_, err := text.Regexp("a(")
	testkit.Fails(t, err, "missing closing )")
	_, err = text.Delimiters("\xa3\xac")
	testkit.Fails(t, err, "not UTF-8")
}

func TestLowerKeepsStrayBytes(t *testing.T) {
	testkit.Equal(t, text.Lower("ÜNÏ\xffA\xfe\ufffd"), "ünï\xffa\xfe\ufffd")
	testkit.Equal(t, text.Lower("ÜNÏ Warp"), "ünï warp")
}

func TestLowerAgreesWithPackageStrings(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		s := rapid.OneOf(rapid.StringMatching("[\x00@-\\[`-{\x7f]{0,30}"), rapid.String()).Draw(t, "text")
		testkit.Equal(t, text.Lower(s), strings.ToLower(s))
	})
}

func ExampleWords() {
	for word := range text.Words("  warp\tand weft ") {
		fmt.Println(word)
	}
	// Output:
	// warp
	// and
	// weft
}
