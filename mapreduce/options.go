package mapreduce

import (
	"fmt"
	"io"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/jobclient"
)

// An Option is a part of a job's definition other than its stages.
type Option interface{ apply(*Job) }

type optionFunc func(*Job)

func (f optionFunc) apply(j *Job) { f(j) }

// About describes the job in its help. The first line should stand alone.
func About(text string) Option { return optionFunc(func(j *Job) { j.about = text }) }

// Fixed gives a setting the value that the job needs, whatever else sets it.
func Fixed(key string, value any) Option {
	return change(func(s *Settings) {
		s.Set(key, value)
	})
}

// Default gives a setting a value unless -D, -conf or the driver gives it one.
func Default(key string, value any) Option {
	return change(func(s *Settings) {
		if entry, ok := s.inner().Entry(key); !ok || entry.Shared || entry.Source == conf.FromDefault {
			s.Set(key, value)
		}
	})
}

// Check has check look at the settings of each submission, before any work.
// Its error refuses the job.
func Check(check func(*Settings) error) Option {
	return optionFunc(func(j *Job) { j.checks = append(j.checks, check) })
}

// Prepare has prepare change the settings of each submission, before they are checked, so a
// flag's value may yet be malformed. Its error refuses the job.
func Prepare(prepare func(*Settings) error) Option {
	return optionFunc(func(j *Job) { j.changes = append(j.changes, prepare) })
}

// Report has [Main] call report once the job has succeeded, to print a result that lies in
// its counters. An error makes Main exit with 1.
func Report(report func(stdout io.Writer, settings *Settings, counters jobclient.Counters) error) Option {
	return optionFunc(func(j *Job) { j.report = report })
}

func change(f func(*Settings)) Option {
	return Prepare(func(s *Settings) error {
		f(s)
		return nil
	})
}

// A Flag is a setting of the job's own, with a type and a default. Passed to
// [Define], it is checked before any work, and [Main] takes it as a flag named
// by the last part of its key: "grep.pattern" is -pattern.
type Flag[T Scalar] struct {
	key, usage string
	fallback   T
}

// NewFlag declares a flag. A `quoted` word in usage names its value in the help.
func NewFlag[T Scalar](key string, fallback T, usage string) Flag[T] {
	return Flag[T]{key, usage, fallback}
}

// Get returns the flag's value. It panics if that is malformed, which it cannot
// be in a task of a job that was defined with the flag.
func (f Flag[T]) Get(s *Settings) T {
	value, err := setting(s, f.key, f.fallback)
	if err != nil {
		panic(err)
	}
	return value
}

// IsSet reports whether the flag has been given a value, even its default.
func (f Flag[T]) IsSet(s *Settings) bool {
	_, ok := s.Lookup(f.key)
	return ok
}

func (f Flag[T]) apply(j *Job) {
	var zero T
	_, isBool := any(zero).(bool)
	declared := jobFlag{key: f.key, name: f.key[strings.LastIndexByte(f.key, '.')+1:], usage: f.usage, isBool: isBool}
	if f.fallback != zero {
		declared.usage += fmt.Sprintf(" (default %v)", f.fallback)
	}
	declared.check = func(s *Settings) error {
		_, err := setting(s, f.key, f.fallback)
		return err
	}
	j.flags = append(j.flags, declared)
}

type jobFlag struct {
	key, name, usage string
	isBool           bool
	check            func(*Settings) error
}
