package text

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// An automaton finds what a regular expression finds, with one look in a table
// for each character. Package regexp follows every alternative at each one, and
// allocates for each match, which takes ten times as long.
//
// A state is the instructions that are still in play, the preferred first. Those
// after a match are left out, which gives package regexp's choice among matches.
type automaton struct {
	re *regexp.Regexp
	// Characters that no instruction tells apart are one class. Those from
	// edges[i] up to the next edge have classes[i].
	edges   []rune
	classes []uint16
	ascii   [utf8.RuneSelf]uint16
	// next has a row for each state, with the start of another row for each class,
	// plus matched if that state has a match. Row 0 is the state that has nothing left.
	next  []uint32
	first uint32
	// opens is false for the bytes that cannot start a match.
	opens [256]bool
}

const (
	matched = 1 << 31
	// Larger expressions, and tables, take longer to build than they are likely to save.
	maxInstructions = 1 << 10
	maxCells        = 1 << 15
)

// newAutomaton returns nil if tree asks where it is in the text, can match nothing, or is too large.
func newAutomaton(re *regexp.Regexp, tree *syntax.Regexp) *automaton {
	program, err := syntax.Compile(tree.Simplify())
	if err != nil || len(program.Inst) > maxInstructions ||
		slices.ContainsFunc(program.Inst, func(i syntax.Inst) bool { return i.Op == syntax.InstEmptyWidth }) {
		return nil
	}
	a := &automaton{re: re}
	samples := a.classify(program)
	states, rows := [][]uint32{nil}, map[string]uint32{fmt.Sprint([]uint32{}): 0}
	rowOf := func(from []uint32) uint32 {
		state, hasMatch := settle(program, from)
		name := fmt.Sprint(state)
		if _, known := rows[name]; !known {
			rows[name], states = uint32(len(states)*len(samples)), append(states, state)
		}
		if hasMatch {
			return rows[name] | matched
		}
		return rows[name]
	}
	if a.first = rowOf([]uint32{uint32(program.Start)}); a.first&matched != 0 {
		return nil
	}
	for i := 0; i < len(states); i++ {
		if len(states)*len(samples) > maxCells {
			return nil
		}
		for _, r := range samples {
			var after []uint32
			for _, at := range states[i] {
				if inst := &program.Inst[at]; inst.MatchRune(r) {
					after = append(after, inst.Out)
				}
			}
			a.next = append(a.next, rowOf(after))
		}
	}
	for i, class := range a.classes {
		if a.next[a.first+uint32(class)] == 0 {
			continue
		}
		if a.edges[i] < utf8.RuneSelf {
			a.opens[a.edges[i]] = true
			continue
		}
		for c := utf8.RuneSelf; c < len(a.opens); c++ {
			a.opens[c] = true
		}
	}
	return a
}

// classify sorts characters into classes, and returns one of each.
func (a *automaton) classify(program *syntax.Prog) (samples []rune) {
	for r := range rune(utf8.RuneSelf + 1) {
		a.edges = append(a.edges, r)
	}
	for _, inst := range program.Inst {
		for _, r := range inst.Rune {
			a.edges = append(a.edges, r, r+1)
			for other := unicode.SimpleFold(r); len(inst.Rune) == 1 && other != r; other = unicode.SimpleFold(other) {
				a.edges = append(a.edges, other, other+1)
			}
		}
	}
	slices.Sort(a.edges)
	a.edges = slices.Compact(a.edges)
	known, takers := map[string]uint16{}, make([]byte, len(program.Inst))
	for _, r := range a.edges {
		for i := range takers {
			if takers[i] = 0; program.Inst[i].MatchRune(r) {
				takers[i] = 1
			}
		}
		if _, ok := known[string(takers)]; !ok {
			known[string(takers)], samples = uint16(len(samples)), append(samples, r)
		}
		a.classes = append(a.classes, known[string(takers)])
	}
	copy(a.ascii[:], a.classes)
	return samples
}

// settle follows instructions to those that take a character, as far as the first match.
func settle(program *syntax.Prog, from []uint32) (state []uint32, hasMatch bool) {
	seen := make([]bool, len(program.Inst))
	var follow func(at uint32) bool
	follow = func(at uint32) bool {
		if seen[at] {
			return false
		}
		seen[at] = true
		switch inst := &program.Inst[at]; inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			return follow(inst.Out) || follow(inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			return follow(inst.Out)
		case syntax.InstMatch, syntax.InstFail:
			return inst.Op == syntax.InstMatch
		default:
			state = append(state, at)
			return false
		}
	}
	hasMatch = slices.ContainsFunc(from, follow)
	return state, hasMatch
}

// find returns the first match from s[from] on, or len(s) twice.
func (a *automaton) find(s string, from int) (start, end int) {
	wasted := 0
	for start = from; start < len(s); {
		if !a.opens[s[start]] {
			start++
			continue
		}
		at, second := start, 0
		for row := a.first; row != 0 && at < len(s); {
			class, size := a.ascii[s[at]%utf8.RuneSelf], 1
			if s[at] >= utf8.RuneSelf {
				class, size = a.wideClass(s[at:])
			}
			if at == start {
				second = start + size
			}
			if at, row = at+size, a.next[row+uint32(class)]; row&matched != 0 {
				end, row = at, row&^matched
			}
		}
		if end > 0 {
			return start, end
		}
		// Starting afresh at each character could take time by the square of the text's length.
		if wasted, start = wasted+at-start, second; wasted > 16*(start-from)+256 {
			if match := a.re.FindStringIndex(s[start:]); match != nil {
				return start + match[0], start + match[1]
			}
			break
		}
	}
	return len(s), len(s)
}

func (a *automaton) wideClass(s string) (class uint16, size int) {
	r, size := utf8.DecodeRuneInString(s)
	i, isEdge := slices.BinarySearch(a.edges, r)
	if !isEdge {
		i--
	}
	return a.classes[i], size
}
