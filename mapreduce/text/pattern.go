package text

import (
	"iter"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
)

// A Pattern is a regular expression, for finding all its matches in many lines.
// It finds what package regexp finds, and several times as fast unless it has an
// anchor or \b, or can match nothing. It is safe for concurrent use.
type Pattern struct {
	re   *regexp.Regexp
	tree *syntax.Regexp
	fast *automaton // or nil
}

// A mapper compiles its pattern for each split, of which a job may have a hundred thousand.
var compiled struct {
	sync.Mutex
	patterns map[string]*Pattern
}

const maxCompiled = 64

// Compile returns the pattern of expr, which is in the syntax of package regexp.
func Compile(expr string) (*Pattern, error) {
	compiled.Lock()
	defer compiled.Unlock()
	if p := compiled.patterns[expr]; p != nil {
		return p, nil
	}
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, err
	}
	re, err := regexp.Compile(expr)
	if err != nil {
		return nil, err
	}
	if len(compiled.patterns)%maxCompiled == 0 {
		compiled.patterns = map[string]*Pattern{}
	}
	p := &Pattern{re, tree, newAutomaton(re, tree)}
	compiled.patterns[strings.Clone(expr)] = p
	return p, nil
}

// Groups returns how many groups the pattern has.
func (p *Pattern) Groups() int { return p.re.NumSubexp() }

// Matches yields what a group has in each match in s, unless it has no part in that one.
// Group 0 is the whole match, and the last is [Pattern.Groups].
func (p *Pattern) Matches(s string, group int) iter.Seq[string] {
	return func(yield func(string) bool) {
		yieldGroup := func(s string, match []int) bool {
			return match[2*group] < 0 || yield(s[match[2*group]:match[2*group+1]])
		}
		if p.fast == nil {
			for _, match := range p.re.FindAllStringSubmatchIndex(s, -1) {
				if !yieldGroup(s, match) {
					return
				}
			}
			return
		}
		for start, end := p.fast.find(s, 0); start < end; start, end = p.fast.find(s, end) {
			whole, match := s[start:end], []int{0, end - start}
			if group > 0 {
				match = p.re.FindStringSubmatchIndex(whole)
			}
			if !yieldGroup(whole, match) {
				return
			}
		}
	}
}
