package conf

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A Declaration describes a setting that Bobbin reads.
type Declaration struct {
	Name, Default string
	// Accepts says what values are valid.
	Accepts string
	Doc     string
	// Aliases are other names for the setting, mostly Hadoop's old ones.
	Aliases []string

	check func(value string) error
}

var (
	declarations = map[string]*Declaration{}
	aliases      = map[string]string{}
)

// Declarations returns every declared setting, sorted by name.
func Declarations() (all []Declaration) {
	for _, name := range slices.Sorted(maps.Keys(declarations)) {
		all = append(all, *declarations[name])
	}
	return all
}

// Canonical returns the name under which a key is stored.
func Canonical(key string) string {
	if name, ok := aliases[key]; ok {
		return name
	}
	return key
}

// A Key is a declared setting whose values are of type T.
type Key[T any] struct {
	Name  string
	parse func(string) (T, error)
}

// Values are Settings, or the SDK's view of them.
type Values interface {
	Lookup(key string) (string, bool)
}

// Get returns the key's value in settings that have passed Check.
func (k Key[T]) Get(s Values) T {
	text, _ := s.Lookup(k.Name)
	value, _ := k.parse(text)
	return value
}

// Source says where the key's value came from.
func (k Key[T]) Source(s *Settings) string {
	entry, _ := s.Entry(k.Name)
	return entry.Source
}

// A kind is a type of value.
type kind[T any] struct {
	accepts string
	parse   func(string) (T, error)
}

func declare[T any](name string, of kind[T], fallback, doc string, otherNames ...string) Key[T] {
	declarations[name] = &Declaration{
		Name: name, Default: fallback, Accepts: of.accepts, Doc: doc, Aliases: otherNames,
		check: func(value string) error {
			_, err := of.parse(value)
			return err
		},
	}
	for _, alias := range otherNames {
		aliases[alias] = name
	}
	return Key[T]{name, of.parse}
}

var (
	text    = kind[string]{"text", func(s string) (string, error) { return s, nil }}
	word    = kind[string]{"text", func(s string) (string, error) { return strings.TrimSpace(s), nil }}
	boolean = kind[bool]{"true or false", ParseBool}
	list    = kind[[]string]{"a comma-separated list", func(s string) (items []string, _ error) {
		for item := range strings.SplitSeq(s, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
		return items, nil
	}}
)

// ParseBool reads a boolean as Hadoop writes them.
func ParseBool(s string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(s)) {
	case "true":
		return true, nil
	case "false":
		return false, nil
	}
	return false, errors.New("want true or false")
}

// ParseInt reads an integer as Hadoop writes them: decimal, or hexadecimal after 0x.
func ParseInt(s string) (int64, error) {
	s, base := strings.TrimSpace(s), 10
	if strings.HasPrefix(strings.ToLower(strings.TrimPrefix(s, "-")), "0x") {
		base = 0
	}
	n, err := strconv.ParseInt(s, base, 64)
	if err != nil || strings.Contains(s, "_") { // which Go allows after 0x
		return 0, errors.New("want a whole number")
	}
	return n, nil
}

func integer[T int | int64](least, most T) kind[T] {
	accepts := fmt.Sprintf("a whole number from %d to %d", least, most)
	if int64(most) >= unlimited {
		accepts = fmt.Sprintf("a whole number from %d up", least)
	}
	return kind[T]{accepts, func(s string) (T, error) {
		n, err := ParseInt(s)
		if err != nil || n < int64(least) || n > int64(most) {
			return 0, errors.New("want " + accepts)
		}
		return T(n), nil
	}}
}

const unlimited = 1<<63 - 1

// Auto is the value of a number that was given as "auto".
const Auto = -1

func orAuto[T int | int64](number kind[T]) kind[T] {
	return kind[T]{number.accepts + ", or auto", func(s string) (T, error) {
		if strings.EqualFold(strings.TrimSpace(s), "auto") {
			return Auto, nil
		}
		n, err := number.parse(s)
		if err != nil {
			return 0, fmt.Errorf("%w, or auto", err)
		}
		return n, nil
	}}
}

func oneOf(choices ...string) kind[string] {
	accepts := strings.Join(choices[:len(choices)-1], ", ") + " or " + choices[len(choices)-1]
	return kind[string]{accepts, func(s string) (string, error) {
		if s = strings.ToLower(strings.TrimSpace(s)); !slices.Contains(choices, s) {
			return "", errors.New("want " + accepts)
		}
		return s, nil
	}}
}
