package mapreduce

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/machine"
)

// A Format says how input files are read as records of type R. For one of your
// own, see [Parse] and [NewFormat].
type Format[R any] struct {
	name   string
	layout input.Layout
	// read leaves its errors with r.
	read func(r *input.Reader, task *Task, yield func(R) bool)
	err  error
	link reflect.Type // the Pair that comes from a chain's previous job
}

// Named gives the input a name for the job's usage line, such as "ORDERS".
func (f Format[R]) Named(name string) Format[R] {
	f.name = name
	return f
}

// NewFormat returns a format whose files are cut into splits as cut says. Read
// is called for each split, by many tasks at once. It yields the split's records,
// which are counted, and returns nil once yield has returned false. It must not
// change a record's strings afterwards.
//
// An error from read means that the file is bad. For a bad record that others
// may follow, call [Split.BadRecord].
func NewFormat[R any](cut Cut, read func(split *Split, yield func(R) bool) error) Format[R] {
	if read == nil {
		return InvalidFormat[R](errors.New("NewFormat needs a function that reads"))
	}
	return Format[R]{name: "IN", layout: cut.layout, err: cut.err, read: func(r *input.Reader, task *Task, yield func(R) bool) {
		split := newSplit(r, task)
		r.Fail(read(split, func(record R) bool {
			r.Extra++
			split.records++
			split.yielding = true
			more := yield(record)
			split.yielding = false
			return more
		}))
	}}
}

// InvalidFormat returns a format that makes [Define] refuse its job with err. It is
// what a format's constructor returns when its type or arguments will not do.
func InvalidFormat[R any](err error) Format[R] { return Format[R]{err: err} }

// ErrNoRecord is what the function of [Parse] returns for what is neither a
// record nor bad, such as a comment.
var ErrNoRecord = errors.New("no record")

// Parse returns a format whose records are what parse makes of those of another.
// An error means a bad record. Many tasks call parse at once.
func Parse[From, R any](from Format[From], parse func(From) (R, error)) Format[R] {
	if parse == nil {
		return ParseWith[From, R](from, nil)
	}
	return ParseWith(from, func(*Task) (func(From) (R, error), error) { return parse, nil })
}

// ParseWith is like [Parse], with a function that setup makes for each split, and
// that so may use the task's settings or keep scratch space. It may be given only
// some of the split's records. An error from setup fails the job.
func ParseWith[From, R any](from Format[From], setup func(task *Task) (parse func(From) (R, error), err error)) Format[R] {
	if from.err == nil && (from.read == nil || setup == nil) {
		from.err = errors.New("parsing needs a format, such as Lines(), and a function")
	}
	return Format[R]{name: from.name, layout: from.layout, err: from.err, link: from.link, read: func(r *input.Reader, task *Task, yield func(R) bool) {
		parse, err := setup(task)
		if err != nil {
			task.scope.Fail(err)
			return
		}
		from.read(r, task, func(raw From) bool {
			record, err := parse(raw)
			if err == nil {
				return yield(record)
			}
			r.Extra--
			return (errors.Is(err, ErrNoRecord) || r.Bad(err)) && !task.scope.Stopped()
		})
	}}
}

// ErrBadRecord is wrapped by the error of a job that a bad record has failed.
var ErrBadRecord = input.ErrBadRecord

// BadRecord marks a mapper's error as the fault of its record. A job that has
// mapreduce.input.skip.bad.records set then skips, counts and lists the record. What the
// mapper has emitted for it stays. In a [MapSplit], call [Task.SkipRecord] instead.
func BadRecord(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrBadRecord, cause)
}

// SkipRecord says that a mapper's current record is bad. It returns nil if the job
// skips bad records, and otherwise the error for the mapper to return.
func (t *Task) SkipRecord(cause error) error {
	if cause == nil || t.reader == nil {
		return cause
	}
	return t.reader.SkipRecord(cause)
}

// Range is the numbers from 0 to n-1, for a job that makes its own data and takes
// no input paths. Size is called as the job is submitted. If it returns 0 splits,
// mapreduce.job.maps decides.
//
// Each split is a task. Split i ends before ceil(n*(i+1)/splits), and without
// reducers it writes part i.
func Range(size func(settings *Settings) (n int64, splits int, err error)) Format[int64] {
	if size == nil {
		return InvalidFormat[int64](errors.New("a Range needs a function that gives its size"))
	}
	numbers := func(settings *conf.Settings) (int64, int, error) {
		n, splits, err := size(&Settings{values: settings, frozen: true})
		if splits == 0 {
			if splits = conf.Maps.Get(settings); splits == conf.Auto {
				splits = max(machine.Cores(), 2)
			}
		}
		return n, splits, err
	}
	return Format[int64]{layout: input.Layout{Numbers: numbers, Alone: true}, read: readRange}
}

func readRange(r *input.Reader, _ *Task, yield func(int64) bool) {
	const stride = 1 << 12 // numbers between reports of progress
	split := r.Split()
	n := split.Offset
	r.Locate = func() string { return fmt.Sprint(n) }
	r.Generated += split.Length
	for ; n < split.Offset+split.Length; n++ {
		if r.Extra++; !yield(n) {
			return
		}
		if (n-split.Offset+1)%stride == 0 {
			r.Advance(stride)
		}
	}
}

// None is the key or value of a record that has none. It prints as nothing,
// with no separator.
type None struct{}
