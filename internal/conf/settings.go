// Package conf holds settings: Hadoop's keys, files and order of precedence.
//
// Values are kept as the text that was written, with where it was written, and
// parsed when read. Check parses them all before a job starts, so that a
// malformed value is one early error that names its file, and reading a
// declared Key cannot fail.
package conf

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/user"
	"regexp"
	"slices"
	"strings"
)

// Sources of a value, other than a file, which is named by its path.
const (
	FromDefault = "the default"
	FromFlag    = "the command line"
	FromCode    = "the program"
)

// An Entry is a setting as it was written.
type Entry struct {
	Value  string
	Source string
	// Literal keeps ${...} in the value from being expanded.
	Literal bool
	// Final keeps later files from changing the value.
	Final bool
	// Shared marks a site file's entry, which may be meant for other programs.
	Shared bool
	// Secret marks a value that is known to be one, whatever its key.
	Secret bool
}

// Settings maps keys to values. The zero value holds only the defaults.
// Concurrent use is safe while nothing is being set.
type Settings struct {
	entries map[string]Entry
}

// Clone returns an independent copy.
func (s *Settings) Clone() *Settings { return &Settings{entries: maps.Clone(s.entries)} }

// Set stores a value under a key, or under the key's present name if it is an old one.
func (s *Settings) Set(key string, entry Entry) {
	if s.entries == nil {
		s.entries = map[string]Entry{}
	}
	s.entries[Canonical(key)] = entry
}

// Unset gives a key its default back.
func (s *Settings) Unset(key string) { delete(s.entries, Canonical(key)) }

// Entry returns a setting as it was written, or its default.
func (s *Settings) Entry(key string) (Entry, bool) {
	key = Canonical(key)
	if entry, ok := s.entries[key]; ok {
		return entry, true
	}
	if d, ok := declarations[key]; ok {
		return Entry{Value: d.Default, Source: FromDefault}, true
	}
	return Entry{}, false
}

// Lookup returns a setting's value with its variables expanded, and whether it has one.
func (s *Settings) Lookup(key string) (value string, ok bool) {
	value, ok, _ = s.lookup(key)
	return value, ok
}

func (s *Settings) lookup(key string) (value string, ok bool, err error) {
	entry, ok := s.Entry(key)
	if !ok || entry.Literal {
		return entry.Value, ok, nil
	}
	budget := maxSubstitutions
	if value = s.expand(entry.Value, &budget); budget < 0 {
		return entry.Value, true, fmt.Errorf("expanding it takes over %d substitutions; do its variables form a cycle?", maxSubstitutions)
	}
	return value, true, nil
}

// Keys returns every key that is set or declared, sorted.
func (s *Settings) Keys() []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(s.entries)), maps.Keys(declarations))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Check returns an error for each declared key whose value is malformed.
func (s *Settings) Check() error {
	var errs []error
	for _, key := range s.Keys() {
		// A real Hadoop's site files may name a codec that only Java has, for jobs that ask for compression.
		if d, ok := declarations[key]; ok && (key != OutputCodec.Name || CompressOutput.Get(s)) {
			value, _, err := s.lookup(key)
			if err == nil {
				err = d.check(value)
			}
			if err != nil {
				errs = append(errs, s.Invalid(key, err))
			}
		}
	}
	return errors.Join(errs...)
}

// ErrInvalid is wrapped by every error about a setting's value.
var ErrInvalid = errors.New("bad setting")

// Invalid returns the error for a key whose value is wrong for the given reason.
func (s *Settings) Invalid(key string, reason error) error {
	entry, _ := s.Entry(key)
	if s.IsSecret(key) {
		entry.Value = Redacted
	}
	return fmt.Errorf("%w %s=%q, from %s: %w", ErrInvalid, key, entry.Value, entry.Source, reason)
}

const maxSubstitutions = 20

var variable = regexp.MustCompile(`\$\{[^${}\s]+\}`)

// expand replaces the variables that it knows, spending one of budget on each.
func (s *Settings) expand(value string, budget *int) string {
	if !strings.Contains(value, "${") {
		return value
	}
	return variable.ReplaceAllStringFunc(value, func(reference string) string {
		name := reference[2 : len(reference)-1]
		if value, ok := systemVariable(name); ok {
			return value
		}
		entry, ok := s.Entry(name)
		if !ok {
			return reference
		}
		if *budget--; *budget < 0 || entry.Literal {
			return entry.Value
		}
		return s.expand(entry.Value, budget)
	})
}

// systemVariable resolves env.X, and the Java properties that site files use.
func systemVariable(name string) (string, bool) {
	if name, ok := strings.CutPrefix(name, "env."); ok {
		name, fallback, hasFallback := strings.Cut(name, "-")
		name, emptyIsUnset := strings.CutSuffix(name, ":")
		if value, ok := os.LookupEnv(name); ok && (value != "" || !emptyIsUnset) {
			return value, true
		}
		return fallback, hasFallback
	}
	switch name {
	case "java.io.tmpdir":
		return os.TempDir(), true
	case "user.home":
		home, err := os.UserHomeDir()
		return home, err == nil
	case "user.name":
		if u, err := user.Current(); err == nil {
			return u.Username, true
		}
	}
	return "", false
}
