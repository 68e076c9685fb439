package conf

import (
	"maps"
	"slices"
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

// OtherNames returns the old names of a key.
func OtherNames(key string) []string {
	if d, ok := declarations[key]; ok {
		return d.Aliases
	}
	return nil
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
