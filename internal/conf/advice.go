package conf

import (
	"errors"
	"fmt"
	"maps"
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

// unhonoured are Hadoop's keys that would change a job's output there and do
// not here, with the value that changes nothing. Where ignoring one would give
// other records, and not just another form of them, it is refused.
var unhonoured = []struct {
	key, harmless, effect string
	refused               bool
}{
	{"textinputformat.record.delimiter", "", "records end at LF, CRLF or CR", true},
	{"mapreduce.fileoutputcommitter.marksuccessfuljobs", "true", "_SUCCESS is always written", false},
}

// Review returns a warning for each key that is probably not doing what its
// writer meant, and an error for one that a job must not ignore. Extra names the
// job's own keys.
func (s *Settings) Review(extra ...string) (warnings []string, err error) {
	for _, key := range slices.Sorted(maps.Keys(s.entries)) {
		if meant := Suggest(key, extra...); meant != "" {
			warnings = append(warnings, fmt.Sprintf("%s, from %s, is not a setting; did you mean %s?", key, s.entries[key].Source, meant))
		}
	}
	for _, u := range unhonoured {
		switch entry, ok := s.entries[u.key]; {
		case !ok || strings.EqualFold(entry.Value, u.harmless):
		case u.refused:
			return nil, s.Invalid(u.key, errors.New("this setting is not supported: "+u.effect))
		case !entry.Shared:
			warnings = append(warnings, fmt.Sprintf("%s, from %s, has no effect: %s", u.key, entry.Source, u.effect))
		}
	}
	return warnings, nil
}
