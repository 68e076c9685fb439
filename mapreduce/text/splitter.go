package text

import (
	"errors"
	"fmt"
	"math/bits"
	"regexp/syntax"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/bobbin-mr/bobbin/internal/scan"
)

// A Splitter knows what separates words. It is safe for concurrent use.
type Splitter struct {
	ascii   scan.Set
	wide    []rune   // other separators, as sorted pairs of first and last
	common  []uint64 // a bit for each of those below U+10000
	leads   scan.Set // the bytes that those may start with, less 128
	pattern *Pattern // if set, it replaces all of the above
	batch   int      // how many matches package regexp finds at a time, or -1 for all
}

// Whitespace is the splitter that [Words] uses.
var Whitespace = &Splitter{ascii: scan.NewSet(" \t\n\r\f")}

// Delimiters returns a splitter for which each character of chars, and nothing
// else, separates words. Chars may hold Go's escapes, such as \t and \u3000,
// because a shell makes those characters hard to type. A backslash that starts
// no escape stands for itself.
func Delimiters(chars string) (*Splitter, error) {
	if chars == "" {
		return nil, errors.New("no delimiters given")
	}
	if !utf8.ValidString(chars) {
		return nil, fmt.Errorf("delimiters %q are not UTF-8", chars)
	}
	var ranges []rune
	for chars != "" {
		r, _, rest, err := strconv.UnquoteChar(chars, 0)
		if err != nil {
			r, rest = '\\', chars[1:]
		}
		if !slices.Contains(ranges, r) {
			ranges = append(ranges, r, r)
		}
		chars = rest
	}
	slices.Sort(ranges)
	return ofRanges(ranges), nil
}

// Regexp returns a splitter for which each match of expr, in the syntax of
// package regexp, separates words. An expression that is one character class,
// repeated or not, such as \W+, runs as fast as [Delimiters].
func Regexp(expr string) (*Splitter, error) {
	pattern, err := Compile(expr)
	if err != nil {
		return nil, err
	}
	tree := pattern.tree
	// Empty words are dropped, so a run of separators equals a single one.
	for tree.Op == syntax.OpPlus || tree.Op == syntax.OpCapture {
		tree = tree.Sub[0]
	}
	switch {
	case tree.Op == syntax.OpCharClass:
		return ofRanges(tree.Rune), nil
	case tree.Op == syntax.OpLiteral && len(tree.Rune) == 1 && tree.Flags&syntax.FoldCase == 0:
		return ofRanges([]rune{tree.Rune[0], tree.Rune[0]}), nil
	}
	if looksBack(tree) {
		return &Splitter{pattern: pattern, batch: -1}, nil
	}
	return &Splitter{pattern: pattern, batch: 16}, nil
}

// looksBack reports whether a match may depend on the text before it, in which
// case a search cannot be taken up again in mid-line.
func looksBack(tree *syntax.Regexp) bool {
	return slices.Contains([]syntax.Op{syntax.OpBeginLine, syntax.OpBeginText, syntax.OpWordBoundary, syntax.OpNoWordBoundary}, tree.Op) ||
		slices.ContainsFunc(tree.Sub, looksBack)
}

// ofRanges takes separators as sorted pairs of first and last.
func ofRanges(ranges []rune) *Splitter {
	sp := new(Splitter)
	for pair := range slices.Chunk(ranges, 2) {
		for r := pair[0]; r <= pair[1] && r < utf8.RuneSelf; r++ {
			sp.ascii.Add(byte(r))
		}
		if pair[1] >= utf8.RuneSelf {
			sp.wide = append(sp.wide, pair...)
			if sp.common == nil {
				sp.common = make([]uint64, 1<<10)
			}
			for r := pair[0]; r <= min(pair[1], 0xffff); r = r | 63 + 1 {
				sp.common[r>>6] |= (1<<min(pair[1]-r+1, 64) - 1) << (r & 63)
			}
			first, last := lead(pair[0]), lead(pair[1])
			if pair[0] <= utf8.RuneError && utf8.RuneError <= pair[1] {
				first, last = 0x80, 0xff
			}
			for c := first; c <= last; c++ {
				sp.leads.Add(byte(c - 0x80))
			}
		}
	}
	return sp
}

// lead returns the first byte of a character beyond ASCII, even of a surrogate.
func lead(r rune) rune {
	switch {
	case r < 1<<11:
		return 0xc0 | r>>6
	case r < 1<<16:
		return 0xe0 | r>>12
	}
	return 0xf0 | r>>18
}

// wideSeparators returns a mask of the bytes from s[at] on that belong to
// separators beyond ASCII. As in package regexp, a stray byte counts as U+FFFD.
func (sp *Splitter) wideSeparators(s string, at int) (mask uint64) {
	if sp.wide == nil {
		return 0
	}
	rest := ^scan.OutsideHigh(&sp.leads, s[at:]) & (1<<min(len(s)-at, scan.Width) - 1)
	if at < len(s) && !utf8.RuneStart(s[at]) {
		rest |= 1
	}
	for rest != 0 {
		i := bits.TrailingZeros64(rest)
		r, end := utf8.DecodeRuneInString(s[at+i:])
		if end += at + i; r == utf8.RuneError {
			r, end = runeAround(s, at+i)
		}
		bytes := (uint64(1)<<(end-at-i) - 1) << i
		if sp.isWide(r) {
			mask |= bytes
		}
		rest &^= bytes
	}
	return mask
}

func (sp *Splitter) isWide(r rune) bool {
	if word := int(r >> 6); word < len(sp.common) {
		return sp.common[word]>>(r&63)&1 != 0
	}
	index, isEdge := slices.BinarySearch(sp.wide, r)
	return isEdge || index%2 == 1
}

// runeAround returns the character that s[i] is part of, and where it ends.
func runeAround(s string, i int) (r rune, end int) {
	start := i
	for start > 0 && i-start < utf8.UTFMax-1 && !utf8.RuneStart(s[start]) {
		start--
	}
	if r, size := utf8.DecodeRuneInString(s[start:]); start+size > i {
		return r, start + size
	}
	return utf8.RuneError, i + 1
}
