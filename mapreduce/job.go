package mapreduce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/driver"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/jobclient"
)

// Errors that [Job.Submit] and a job's end may wrap, for [errors.Is]. An error
// that a mapper or reducer returns is wrapped too.
var (
	ErrUsage        = conf.ErrUsage
	ErrBadSetting   = conf.ErrInvalid
	ErrInputMissing = input.ErrMissing
	ErrOutputExists = commit.ErrExists
	ErrKilled       = jobclient.ErrKilled
)

// A Job is a named set of stages. It may be run any number
// of times, at once too.
type Job struct {
	name, about string
	program     program
	flags       []jobFlag
	changes     []func(*Settings) error
	arguments   []string
	report      func(io.Writer, *Settings, jobclient.Counters) error
	steps       []*Job // of a chain, which has no program
	checks      []func(*Settings) error
	outputs     []string // its named ones
	err         error
	served      atomic.Bool // it has been passed to ServeIfTask
}

// Define makes a job, and checks its types and options. It never panics, so that
// it can initialize a variable: see [Job.Err].
func Define(name string, last Stage, options ...Option) *Job {
	j := newJob(name, options)
	if last == nil {
		j.refuse(errors.New("the job has no stages"))
	} else {
		program, err := last.compile(engine.Shape{Name: name, Outputs: j.outputs})
		j.program = program
		j.refuse(err)
	}
	return j.defined()
}

func newJob(name string, options []Option) *Job {
	j := &Job{name: name}
	for _, option := range options {
		option.apply(j)
	}
	if name == "" || strings.HasPrefix(name, "-") {
		j.refuse(errors.New("a job needs a name that does not start with a dash"))
	}
	return j
}

// defined makes the last checks, and says where a job that is refused was defined.
func (j *Job) defined() *Job {
	if j.refuse(j.checkFlagNames()); j.err == nil {
		j.refuse(j.checkArguments())
	}
	if j.err != nil {
		_, file, line, _ := runtime.Caller(2)
		j.err = fmt.Errorf("the job %q, defined at %s:%d, is refused: %w", j.name, filepath.Base(file), line, j.err)
	}
	return j
}

// all returns the jobs that have programs: a chain's, or else this one.
func (j *Job) all() []*Job {
	if j.steps != nil {
		return j.steps
	}
	return []*Job{j}
}

func (j *Job) inputNames() []string { return j.all()[0].program.inputNames() }

func (j *Job) refuse(err error) { j.err = errors.Join(j.err, err) }

func (j *Job) checkFlagNames() error {
	taken := []string{"", "D", "conf", "config", "loglevel", "overwrite", "files", "archives", "fs", "detach", "key", "secret", "profile", "h", "help"}
	for _, f := range j.flags {
		if slices.Contains(taken, f.name) || strings.ContainsAny(f.name, "= ") || f.name[0] == '-' {
			return fmt.Errorf("the flag %s cannot be called -%s, which is taken or malformed", f.key, f.name)
		}
		taken = append(taken, f.name)
	}
	return nil
}

// Name returns the job's name.
func (j *Job) Name() string { return j.name }

// Summary returns the first line of the job's [About].
func (j *Job) Summary() string {
	line, _, _ := strings.Cut(j.about, "\n")
	return line
}

// Err says why [Define] refused the job, as it does one with a type that cannot
// be encoded. Every way of running such a job returns this before any work.
func (j *Job) Err() error { return j.err }

// Config is what one run of a job needs.
type Config struct {
	// Inputs are files, folders, globs, comma lists of those, or "-" for Stdin.
	// A job with a [Union] takes one for each mapper, in order.
	Inputs []string
	// Output is a folder that does not exist yet, or "-" for Stdout. See also [Arguments].
	Output string
	// Settings are copied. If nil, they are those of the site files.
	Settings *Settings
	// Secrets are for [Task.Secret]. Unlike settings they are never shown or logged,
	// and a cluster stores them encrypted, until the job ends. Names are plain words.
	Secrets map[string][]byte
	// Detach lets a job on a cluster go on after the context that it was submitted with has ended.
	Detach bool

	// Stdin, Stdout and Stderr are the process's if nil.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Logger, if set, takes the messages that would be printed on Stderr.
	Logger *slog.Logger
}

// Submit checks the settings, input and output, starts the job, and returns.
// Wait for it with [jobclient.Job.Watch] or [jobclient.Job.Wait]. Ending ctx kills it.
//
// Submit never exits, handles no signal, and changes nothing about the process.
func (j *Job) Submit(ctx context.Context, config Config) (*jobclient.Job, error) {
	submissions, err := j.submissions(config)
	if err != nil {
		return nil, err
	}
	job, err := driver.Submit(ctx, submissions...)
	return (*jobclient.Job)(job), err
}

// submissions returns one for each of the job's steps.
func (j *Job) submissions(config Config) (all []driver.Submission, err error) {
	if j.err != nil {
		return nil, j.err
	}
	s := driver.Submission{
		Output: config.Output, Logger: config.Logger, Secrets: maps.Clone(config.Secrets), Detach: config.Detach,
		Stdin: cmp.Or[io.Reader](config.Stdin, os.Stdin), Stdout: cmp.Or[io.Writer](config.Stdout, os.Stdout), Stderr: cmp.Or[io.Writer](config.Stderr, os.Stderr),
	}
	if s.Inputs, err = j.sources(config); err != nil {
		return nil, conf.BadUsage(err)
	}
	for _, f := range j.flags {
		s.Keys = append(s.Keys, f.key)
	}
	settings, err := j.settle(config.Settings)
	if err != nil {
		return nil, err
	}
	for i, step := range j.all() {
		own := settings
		if step != j {
			if own, err = step.settle(j.forStep(i, settings)); err != nil {
				return nil, err
			}
		}
		s.Program, s.Settings, s.Served = step.program, own.values, step.served.Load()
		switch takes, gives := step.program.links(); {
		case takes != nil && i == 0 || gives != nil && i == len(j.all())-1:
			return nil, fmt.Errorf("%s uses FromPrevious or ToNext, so it runs only with that other job, in a Chain", step.name)
		case step != j && step.program.Shape().HasReducer && i < len(j.steps)-1 && conf.Reduces.Get(s.Settings) == 0:
			return nil, s.Settings.Invalid(conf.Reduces.Name, fmt.Errorf("the next job of the chain needs what the reducers of %s write", step.name))
		}
		all = append(all, s)
	}
	return all, nil
}

// sources returns the paths for each of the job's mappers.
func (j *Job) sources(config Config) ([][]string, error) {
	switch names := j.inputNames(); {
	case !j.writes() && config.Output != "":
		return nil, fmt.Errorf("%s writes no output", j.name)
	case len(names) == 0:
		if len(config.Inputs) > 0 || config.Output == "" && j.writes() {
			return nil, fmt.Errorf("%s needs an output, and takes no input", j.name)
		}
		return nil, nil
	case len(config.Inputs) == 0 || config.Output == "" && j.writes():
		return nil, fmt.Errorf("%s needs an input and an output", j.name)
	case len(names) == 1:
		return [][]string{config.Inputs}, nil
	case len(names) == len(config.Inputs):
		return slices.Collect(slices.Chunk(config.Inputs, 1)), nil
	default:
		return nil, fmt.Errorf("%s takes %d inputs (%s) and was given %d; join the paths of one input with commas",
			j.name, len(names), strings.Join(names, ", "), len(config.Inputs))
	}
}

// settle returns the checked settings of one run.
func (j *Job) settle(given *Settings) (_ *Settings, err error) {
	if given == nil {
		if given, err = LoadSettings(); err != nil {
			return nil, err
		}
	}
	s := given.Clone()
	for _, change := range j.changes {
		if err := change(s); err != nil {
			return nil, conf.BadUsage(err)
		}
	}
	s.frozen = true
	errs := []error{s.values.Check()}
	for _, f := range j.flags {
		errs = append(errs, f.check(s))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	for _, check := range j.checks {
		if err := check(s); err != nil {
			return nil, conf.BadUsage(err)
		}
	}
	return s, nil
}
