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

func drawExpression(t *rapid.T, depth int) string {
	if depth == 0 {
		return rapid.SampledFrom([]string{
			"a", "b", "ab", "(?i:k)", "(?i:é)", "织", ".", "(?s:.)", "[^a]", `\pL`, `\W`, `[b-ë]`, `\x{fffd}`, `[^\x00-\x{10ffff}]`, "", `\b`,
		}).Draw(t, "atom")
	}
	form := rapid.SampledFrom([]string{
		"%s%s", "%s%s", "%s|%s", "(%s|%s)", "(%s)+%s", "(?:%s)*%s", "%s(%s)?", "%s(?:%s)*?", "(%s)+?%s", "(?:%s){2,3}%s", "%s(%s)*",
	}).Draw(t, "form")
	return fmt.Sprintf(form, drawExpression(t, rapid.IntRange(0, depth-1).Draw(t, "depth")), drawExpression(t, depth-1))
}

func agreesWithPackageRegexp(t testkit.T, expr, line string) {
	pattern, err := text.Compile(expr)
	testkit.Must(t, err)
	matches := regexp.MustCompile(expr).FindAllStringSubmatchIndex(line, -1)
	for group := range min(pattern.Groups()+1, 4) {
		var want []string
		for _, match := range matches {
			if match[2*group] >= 0 {
				want = append(want, line[match[2*group]:match[2*group+1]])
			}
		}
		testkit.Equal(t, slices.Collect(pattern.Matches(line, group)), want)
	}
}

func TestPatternsAgreeWithPackageRegexp(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "b", "ab", "K", "\u212a", "É", "é", "织", "\n", " ", "\xff", "\xe7\xbb", strings.Repeat("a", 70)})
	testkit.Property(t, func(t *rapid.T) {
		for range 5 {
			agreesWithPackageRegexp(t, drawExpression(t, 3), strings.Join(rapid.SliceOfN(pieces, 0, 20).Draw(t, "line"), ""))
		}
	})
}

// Trying each start to its end would take hours here.
func TestPatternThatAlmostMatchesEverywhere(t *testing.T) {
	agreesWithPackageRegexp(t, `a+b|c`, strings.Repeat("a", 1<<21)+"c aab")
}

func TestPatternWithTooManyStates(t *testing.T) {
	agreesWithPackageRegexp(t, `[ab]*a[ab]{30}`, strings.Repeat("abb", 20))
}

func ExamplePattern() {
	pattern, _ := text.Compile(`(\w+)=\d+`)
	fmt.Println(slices.Collect(pattern.Matches("ends=120, picks=80", 1)))
	// Output: [ends picks]
}
