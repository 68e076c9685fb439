// Package text cuts lines into words, fast enough that a mapper built on it is
// bound by its hash table and not by scanning.
//
// Words are substrings of the line, so finding them allocates nothing. Empty
// words are dropped, and bytes that are not UTF-8 are kept as they are.
package text

import (
	"iter"
	"math/bits"

	"github.com/bobbin-mr/bobbin/internal/scan"
)

// Words yields the words of s as Hadoop's word count finds them: the runs
// between spaces, tabs, line feeds, carriage returns and form feeds.
func Words(s string) iter.Seq[string] { return Whitespace.Words(s) }

// Words yields the non-empty runs of s that lie between separators.
func (sp *Splitter) Words(s string) iter.Seq[string] {
	// One small loop with one yield, so that the compiler inlines it, and the
	// caller's loop body, into the caller.
	return func(yield func(string) bool) {
		var w window // as a loop variable it would be copied on each turn
		for w.next < len(s) {
			starts, ends := w.advance(sp, s)
			for ; ends != 0; starts, ends = starts&(starts-1), ends&(ends-1) {
				if !yield(s[w.from+bits.TrailingZeros64(starts) : w.to+bits.TrailingZeros64(ends)]) {
					return
				}
			}
		}
	}
}

// window is a position in a string that is being split.
type window struct {
	from, to int     // the indexes that bit 0 of the start and end masks stand for
	next     int     // where the following window begins
	matches  [][]int // a regular expression's separators that are still ahead
}

// advance moves to the next window and returns the edges of its whole words.
// The nth bit set in ends closes the word that the nth bit in starts opens.
func (w *window) advance(sp *Splitter, s string) (starts, ends uint64) {
	if sp.pattern != nil {
		return w.advanceToMatch(sp, s)
	}
	at := w.next
	inWord := scan.Outside(&sp.ascii, s[at:])
	if sp.wide != nil {
		inWord &^= sp.wideSeparators(s, at)
	}
	w.from, w.to, w.next = at, at, at+scan.Width
	starts, ends = inWord&^(inWord<<1), inWord<<1&^inWord
	switch {
	case inWord>>(scan.Width-1) == 0:
	case starts != 1: // the last word may go on, so the next window starts with it
		w.next = at + bits.Len64(starts) - 1
	default: // one word fills the window
		w.to = sp.endOfWord(s, at+scan.Width)
		w.next, ends = w.to, 1
	}
	return starts, ends
}

// endOfWord returns the index of the first separator from at on, or len(s).
func (sp *Splitter) endOfWord(s string, at int) int {
	for {
		inWord := scan.Outside(&sp.ascii, s[at:]) &^ sp.wideSeparators(s, at)
		length := bits.TrailingZeros64(^inWord)
		at += length
		if length < scan.Width {
			return at
		}
	}
}

// advanceToMatch makes a window of the text before the next match.
func (w *window) advanceToMatch(sp *Splitter, s string) (starts, ends uint64) {
	if w.from = w.next; sp.pattern.fast != nil {
		w.to, w.next = sp.pattern.fast.find(s, w.next)
	} else {
		w.to, w.next = w.nextMatch(sp, s)
	}
	if w.from == w.to {
		return 0, 0
	}
	return 1, 1
}

func (w *window) nextMatch(sp *Splitter, s string) (start, end int) {
	if len(w.matches) == 0 {
		w.matches = sp.pattern.re.FindAllStringIndex(s[w.next:], sp.batch)
		for _, match := range w.matches {
			match[0], match[1] = match[0]+w.next, match[1]+w.next
		}
		if sp.batch < 0 || len(w.matches) < sp.batch {
			w.matches = append(w.matches, []int{len(s), len(s)})
		}
	}
	match := w.matches[0]
	w.matches = w.matches[1:]
	return match[0], match[1]
}
