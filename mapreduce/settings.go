package mapreduce

import (
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
)

// Settings are a job's keys and values: Hadoop's, Bobbin's and your own. They
// are how a driver tells its tasks anything. The zero value holds the defaults.
type Settings struct {
	values *conf.Settings
	frozen bool
}

// LoadSettings returns the settings of the site files.
func LoadSettings() (*Settings, error) {
	values, err := conf.Load("")
	return &Settings{values: values}, err
}

// ParseArgs reads a command line, less the program's name, as [Main] does. It
// returns the settings of the site files, -conf, -D, -overwrite and the like, and the
// arguments that are not flags. Flags, which may be nil, holds the driver's own.
func ParseArgs(flags *flag.FlagSet, args []string) (*Settings, []string, error) {
	own := flags == nil
	if own {
		flags = flag.NewFlagSet("", flag.ContinueOnError)
	}
	options := conf.NewOptions(flags)
	options.AddJobFlags(flags)
	rest, err := conf.ParseFlags(flags, args)
	if own && errors.Is(err, flag.ErrHelp) {
		flags.PrintDefaults()
	}
	if err != nil {
		return nil, nil, err
	}
	values, err := options.Load()
	if err != nil {
		return nil, nil, err
	}
	return &Settings{values: values}, rest, nil
}

func (s *Settings) inner() *conf.Settings {
	if s.values == nil {
		return new(conf.Settings)
	}
	return s.values
}

// Set gives a key a value, which is printed with [fmt.Sprint] and outranks the
// command line. A task's settings cannot be set.
func (s *Settings) Set(key string, value any) {
	if s.frozen {
		panic(fmt.Errorf("setting %s: a task cannot change its job's settings", key))
	}
	s.values = s.inner()
	s.values.Set(key, conf.Entry{Value: fmt.Sprint(value), Source: conf.FromCode})
}

// Clone returns a copy that can be set apart from s.
func (s *Settings) Clone() *Settings { return &Settings{values: s.inner().Clone()} }

// Lookup returns a key's value, with ${variables} expanded, and whether it has one.
func (s *Settings) Lookup(key string) (string, bool) { return s.inner().Lookup(key) }

// Get returns a key's value, or "" if it has none.
func (s *Settings) Get(key string) string {
	value, _ := s.Lookup(key)
	return value
}

// Int returns a key's value, or fallback if it has none. A malformed one is an error.
func (s *Settings) Int(key string, fallback int) (int, error) { return setting(s, key, fallback) }

// Float is like [Settings.Int].
func (s *Settings) Float(key string, fallback float64) (float64, error) {
	return setting(s, key, fallback)
}

// Bool is like [Settings.Int].
func (s *Settings) Bool(key string, fallback bool) (bool, error) { return setting(s, key, fallback) }

// Scalar is the types of a [Flag].
type Scalar interface{ bool | int | float64 | string }

func setting[T Scalar](s *Settings, key string, fallback T) (value T, err error) {
	text, ok := s.Lookup(key)
	if !ok {
		return fallback, nil
	}
	switch p := any(&value).(type) {
	case *string:
		*p = text
	case *bool:
		*p, err = conf.ParseBool(text)
	case *int:
		var n int64
		n, err = conf.ParseInt(text)
		*p = int(n)
	case *float64:
		if *p, err = strconv.ParseFloat(strings.TrimSpace(text), 64); err != nil {
			err = errors.New("want a number")
		}
	}
	if err != nil {
		return fallback, s.inner().Invalid(key, err)
	}
	return value, nil
}
