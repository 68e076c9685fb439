package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/sidefile"
)

// A Scope is what users' code has of its attempt. It belongs to one goroutine.
type Scope struct {
	Context   context.Context
	Settings  *conf.Settings
	Secrets   map[string][]byte
	SideFiles *sidefile.Set
	Logger    *slog.Logger
	// AttemptID is the attempt's full ID.
	AttemptID string
	// Partition is a reducer's number, and -1 for a mapper.
	Partition int
	// Split is what a mapper is reading, and has no File for a reducer.
	Split input.Split
	// Counters takes the built-in counters.
	Counters counters.Set
	// Place, if set, names the record that users' code is working on.
	Place func() string
	// Behind says that the code at work has records that came before that one too.
	Behind bool
	// Largest takes a reducer's largest groups.
	Largest Largest
	// Trace, if set, wants each record that a mapper emits, encoded.
	Trace func(key, value []byte)
	// TraceOutput, if set, wants each record that is written, as text.
	TraceOutput func(line []byte)
	// Sampling says that the mapper is run only to see its keys, and can create no file.
	Sampling bool
	// Outputs are the job's named outputs.
	Outputs []string
	// Local is for what the program keeps between its calls with this scope.
	Local any

	attempt     *attempt
	progress    *Progress
	maxCounters int
	own         map[counters.Key]*int64
	err         error
	// attention is set when the attempt should stop, or should show that it is alive.
	attention atomic.Bool
}

// Fail makes err the attempt's failure, unless it has one. It is for calls that
// return no error, such as an emit; the loop over records then ends.
func (s *Scope) Fail(err error) {
	if err != nil && s.err == nil {
		s.err = err
		s.attention.Store(true)
	}
}

// Stopped reports whether Err would return an error. It is cheap enough to ask for each record.
func (s *Scope) Stopped() bool { return s.attention.Load() && s.attend() }

func (s *Scope) attend() bool {
	s.attention.Store(false)
	if s.progress.beats.Add(1); s.Err() == nil {
		return false
	}
	s.attention.Store(true)
	return true
}

// Err returns the reason that the attempt should stop, if it should.
func (s *Scope) Err() error {
	if s.err != nil {
		return s.err
	}
	return context.Cause(s.Context)
}

// Count adds to one of the user's counters.
func (s *Scope) Count(group, name string, n int64) {
	s.Stopped() // counting is a sign of life
	if total := s.own[counters.Key{Group: group, Name: name}]; total != nil {
		*total += n
		return
	}
	key := counters.Key{Group: strings.Clone(group), Name: strings.Clone(name)}
	switch {
	case len(s.own) >= s.maxCounters:
		s.Fail(s.Placed(counters.TooMany(s.maxCounters)))
	case max(len(group), len(name)) > counters.MaxName:
		s.Fail(s.Placed(fmt.Errorf("the name of the counter %.40q in the group %.40q is over %d bytes", name, group, counters.MaxName)))
	case key.BuiltIn():
		s.Fail(s.Placed(fmt.Errorf("the counters of the group %s are Bobbin's; use a group of your own", group)))
	default:
		s.own[key] = new(n)
	}
}

// Attempt returns the job and the attempt.
func (s *Scope) Attempt() (ids.Job, ids.Attempt) { return s.attempt.job.ID, s.attempt.task.Attempt }

// Reduces returns the number of the job's reducers.
func (s *Scope) Reduces() int { return s.attempt.job.Reduces }

// Notify warns the user, who sees only the job's first warning on each topic.
func (s *Scope) Notify(topic, message string) { s.attempt.job.Notify(topic, message) }

// SetStatus says what the attempt is doing, for whoever looks at it.
func (s *Scope) SetStatus(status string) { s.progress.SetStatus(status) }

// Placed adds to an error of users' code the record that it was working on.
func (s *Scope) Placed(err error) error {
	if s.Place == nil {
		return err
	}
	if s.Behind {
		return fmt.Errorf("%s, or before it: %w", s.Place(), err)
	}
	return fmt.Errorf("%s: %w", s.Place(), err)
}

// run runs work, which may call users' code, and returns its first failure. It
// does so on a new goroutine, which that code is free to panic or exit in.
func (s *Scope) run(work func() error) error {
	defer context.AfterFunc(s.Context, func() { s.attention.Store(true) })()
	done := make(chan struct{})
	go func() {
		defer close(done)
		returned := false
		defer func() {
			if !returned {
				s.Fail(s.Placed(newPanicError(recover())))
			}
		}()
		s.Fail(work())
		returned = true
	}()
	<-done
	for key, total := range s.own {
		s.Counters[key] += *total
	}
	return s.Err()
}

// A PanicError is a panic in a task.
type PanicError struct {
	Value any
	// Stack has two lines for each call, the innermost first.
	Stack string
}

func (e *PanicError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("panic: %v\n%s", e.Value, e.Stack))
}

// Unwrap returns the value of the panic, if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// newPanicError keeps the calls of users' code, or all if the runtime panicked in ours.
func newPanicError(value any) *PanicError {
	if value == nil {
		value = errors.New("the task's goroutine exited, as it does in runtime.Goexit or t.Fatal")
	}
	calls := make([]uintptr, 100)
	frames := runtime.CallersFrames(calls[:runtime.Callers(3, calls)])
	var all, users []string
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		text := fmt.Sprintf("\t%s\n\t\t%s:%d", frame.Function, frame.File, frame.Line)
		if all = append(all, text); !isOurs(frame.Function) {
			users = append(users, text)
		}
	}
	if _, isBug := value.(runtime.Error); isBug && len(users) == 0 {
		users = all
	}
	return &PanicError{value, strings.Join(users, "\n")}
}

func isOurs(function string) bool {
	const module = "github.com/bobbin-mr/bobbin/"
	return strings.HasPrefix(function, "runtime.") || strings.HasPrefix(function, module+"internal/") ||
		strings.HasPrefix(function, module+"mapreduce.")
}
