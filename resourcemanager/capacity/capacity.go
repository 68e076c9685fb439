// Package capacity turns the properties of Hadoop's capacity-scheduler.xml into a policy.
//
// The whole file is checked, and each error names its key. Every key is either
// read or reported, so none can be thought to be in force when it is not.
package capacity

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// Limits on a file.
const (
	maxQueues   = 5000
	maxDepth    = 16
	maxBytes    = 2 << 20
	maxReported = 50
)

// A parser reads properties, whose keys it takes without their common prefix.
type parser struct {
	values   map[string]string
	keys     []string // sorted
	read     map[string]bool
	queues   int
	problems []error
	warnings []string
}

// Parse returns the policy that the properties describe, and a warning for each that has no effect.
func Parse(properties map[string]string) (policy *state.Policy, warnings []string, err error) {
	p, size := &parser{values: map[string]string{}, read: map[string]bool{}}, 0
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if key, ours := strings.CutPrefix(name, conf.QueuePrefix); ours {
			p.values[key], p.keys = properties[name], append(p.keys, key)
		} else {
			p.warnings = append(p.warnings, fmt.Sprintf("%.200s has no effect here: only keys that start with %s do", name, conf.QueuePrefix))
		}
		size += len(name) + len(properties[name])
	}
	if size > maxBytes {
		return nil, nil, fmt.Errorf("the queues' keys and values may not pass %d MiB", maxBytes>>20)
	}
	policy = &state.Policy{Root: p.tree()}
	p.mappings(policy)
	p.parallelUsers(policy)
	policy.NoLocalityWait = p.localityOff()
	p.reportUnread(state.NewTree(policy))
	if len(p.problems) > 0 {
		return nil, nil, errors.Join(p.problems[:min(len(p.problems), maxReported)]...)
	}
	if more := len(p.warnings) - maxReported; more > 0 {
		p.warnings = append(p.warnings[:maxReported], fmt.Sprintf("There are %d more warnings", more))
	}
	return policy, p.warnings, nil
}

func (p *parser) fail(key, format string, args ...any) {
	name := fmt.Sprintf("%s%.200s", conf.QueuePrefix, key)
	if value, set := p.values[key]; set {
		name += fmt.Sprintf("=%.80q", value)
	}
	p.problems = append(p.problems, fmt.Errorf("%s: %s", name, fmt.Sprintf(format, args...)))
}

func (p *parser) warn(key, format string, args ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf("%s%.200s %s", conf.QueuePrefix, key, fmt.Sprintf(format, args...)))
}

// raw returns a value with its spaces, which matter in an access list.
func (p *parser) raw(key string) (value string, set bool) {
	if value, set = p.values[key]; set {
		p.read[key] = true
	}
	return value, set
}

func (p *parser) text(key string) (value string, set bool) {
	value, _ = p.raw(key)
	value = strings.TrimSpace(value)
	return value, value != ""
}

// between returns the middle of each key that has such a start and end.
func (p *parser) between(prefix, suffix string) (names []string) {
	first, _ := slices.BinarySearch(p.keys, prefix)
	for _, key := range p.keys[first:] {
		rest, ok := strings.CutPrefix(key, prefix)
		if !ok {
			break
		}
		if name, ok := strings.CutSuffix(rest, suffix); ok && name != "" {
			names = append(names, name)
		}
	}
	return names
}

func inRange(text string, least, most float64) (float64, bool) {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return n, err == nil && n >= least && n <= most
}

func (p *parser) number(key string, least, most, fallback float64) float64 {
	text, set := p.text(key)
	if n, ok := inRange(text, least, most); ok {
		return n
	} else if set {
		p.fail(key, "want a number from %v to %v", least, most)
	}
	return fallback
}

func (p *parser) whole(key string, least, fallback int64) int64 {
	text, set := p.text(key)
	if n, err := conf.ParseInt(text); err == nil && n >= least && n <= math.MaxInt32 {
		return n
	} else if set {
		p.fail(key, "want a whole number from %d to %d", least, math.MaxInt32)
	}
	return fallback
}

// limit reads a count, for which -1 is none, and gives 0 for none.
func (p *parser) limit(key string, fallback int64) int64 {
	n := p.whole(key, -1, -2)
	switch n {
	case -2:
		return fallback
	case 0:
		p.fail(key, "want at least 1, or -1 for no limit; to keep jobs out, stop the queue")
	}
	return max(n, 0)
}

func (p *parser) flag(key string, fallback bool) bool {
	text, set := p.text(key)
	value, err := conf.ParseBool(text)
	if set && err != nil {
		p.fail(key, "%v", err)
	}
	return value || !set && fallback
}

func items(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' || r == '\t' || r == '\n' || r == '\r' })
}
