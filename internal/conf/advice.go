package conf

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest returns the declared key, or the one of extra, that key is a near
// miss of, or "" if there is none.
func Suggest(key string, extra ...string) string {
	known := slices.Concat(slices.Sorted(maps.Keys(declarations)), slices.Sorted(maps.Keys(aliases)), extra)
	// The last is Hadoop's, and Bobbin does not count address space.
	if slices.Contains(known, key) || key == "yarn.nodemanager.vmem-check-enabled" {
		return ""
	}
	// Short keys are near one another by chance.
	best, limit := "", min(2, len(key)/8)
	for _, name := range known {
		if max(len(name)-len(key), len(key)-len(name)) > limit {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(key), strings.ToLower(name)); distance <= limit {
			best, limit = name, distance-1
		}
	}
	return best
}

var escape = regexp.MustCompile(`\\[nrtux0]`)

// Review returns a warning for each key that is probably not doing what its
// writer meant. Extra names the job's own keys.
func (s *Settings) Review(extra ...string) (warnings []string) {
	for _, key := range slices.Sorted(maps.Keys(s.entries)) {
		if meant := Suggest(key, extra...); meant != "" {
			warnings = append(warnings, fmt.Sprintf("%s, from %s, is not a setting; did you mean %s?", key, s.entries[key].Source, meant))
		}
	}
	const marker = "mapreduce.fileoutputcommitter.marksuccessfuljobs"
	if entry, ok := s.entries[marker]; ok && !entry.Shared && !strings.EqualFold(entry.Value, "true") {
		warnings = append(warnings, fmt.Sprintf("%s, from %s, has no effect: _SUCCESS is always written", marker, entry.Source))
	}
	for _, key := range []string{RecordDelimiter.Name, KeyValueSeparator.Name} {
		if entry := s.entries[key]; escape.MatchString(entry.Value) {
			warnings = append(warnings, fmt.Sprintf("%s, from %s, is taken literally, with its backslash; for the character, write $'%s' in a shell", key, entry.Source, entry.Value))
		}
	}
	return warnings
}
