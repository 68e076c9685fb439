package mapreduce

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/input"
)

// A Stage is the last stage of a job: a [Reduced], or a [Mapped] for a job
// whose mappers write its output.
type Stage interface {
	compile(shape engine.Shape) (program, error)
}

// Mapped is the records that a job's mappers emit, with keys of type K and
// values of type V. Its methods return a changed copy.
type Mapped[K, V any] struct {
	sources   []source[K, V]
	combine   func(V, V) V
	partition func(K, int) int
	groupBy   int
	ordered   bool
	output    *Output[K, V]
	err       error
}

// A source is an input with its mapper.
type source[K, V any] struct {
	name   string
	layout input.Layout
	link   reflect.Type
	run    func(r *input.Reader, out *Emitter[K, V]) error
}

// Map calls mapper for each record of an input. An error fails the job, but see [BadRecord].
func Map[R, K, V any](from Format[R], mapper func(record R, out *Emitter[K, V]) error) Mapped[K, V] {
	return mapped(from, mapper, func(r *input.Reader, out *Emitter[K, V]) (err error) {
		scope := out.task.scope
		from.read(r, out.task, func(record R) bool {
			if err = mapper(record, out); err != nil && errors.Is(err, ErrBadRecord) {
				err = r.SkipRecord(err)
			}
			return err == nil && !scope.Stopped()
		})
		return err
	})
}

// MapSplit calls mapper once for each split of an input, with the loop over
// the split's records in its hands. What precedes the loop is set-up, and what
// follows it is clean-up. The records can be ranged over once.
func MapSplit[R, K, V any](from Format[R], mapper func(task *Task, records iter.Seq[R], out *Emitter[K, V]) error) Mapped[K, V] {
	from.layout.Lines = false // the mapper may keep state, so no other may share its split
	return mapped(from, mapper, func(r *input.Reader, out *Emitter[K, V]) error {
		scope, spent := out.task.scope, false
		defer func() { spent = true }()
		return mapper(out.task, func(yield func(R) bool) {
			if spent {
				panic(errOnce("a split's records"))
			}
			spent = true
			from.read(r, out.task, func(record R) bool { return yield(record) && !scope.Stopped() })
		}, out)
	})
}

func errOnce(what string) error {
	return fmt.Errorf("%s are streamed, so they can be ranged over only once, and only in their turn; collect what you need again in a slice", what)
}

func mapped[R, K, V any](from Format[R], mapper any, run func(*input.Reader, *Emitter[K, V]) error) Mapped[K, V] {
	if from.err != nil {
		return Mapped[K, V]{err: from.err}
	}
	if from.read == nil || reflect.ValueOf(mapper).IsNil() {
		return Mapped[K, V]{err: errors.New("a map stage needs a format, such as Lines(), and a mapper")}
	}
	return Mapped[K, V]{sources: []source[K, V]{{from.name, from.layout, from.link, func(r *input.Reader, out *Emitter[K, V]) error {
		out.task.reader = r
		return out.task.blame(mapper, run(r, out))
	}}}}
}

// describe names a user's function and says where it is.
func describe(function any) string {
	f := runtime.FuncForPC(reflect.ValueOf(function).Pointer())
	file, line := f.FileLine(f.Entry())
	return fmt.Sprintf("%s (%s:%d)", filepath.Base(f.Name()), filepath.Base(file), line)
}

// Union joins inputs that each have their own mapper. The job then takes one
// path, or comma list, for each, in this order. The values of a key reach the
// reducer in this order too.
func Union[K, V any](inputs ...Mapped[K, V]) (all Mapped[K, V]) {
	for _, m := range inputs {
		if m.shuffles() || m.output != nil {
			m.err = errors.New("the inputs of a Union share one shuffle, so call Combine, Partition, GroupBy and the like on the Union")
		}
		all.sources, all.err = slices.Concat(all.sources, m.sources), errors.Join(all.err, m.err)
	}
	return all
}

// Combine has values with equal keys folded into one as early as possible,
// which is what makes counting fast. The combiner must be associative and
// commutative, and the reducer must give the same result with it as without.
func (m Mapped[K, V]) Combine(combiner func(a, b V) V) Mapped[K, V] {
	m.combine = combiner
	return m
}

// Partition has partitioner choose each key's reducer, from 0 to reducers-1.
// It is not called when there is one reducer. Without it, keys are hashed as
// Hadoop hashes them.
func (m Mapped[K, V]) Partition(partitioner func(key K, reducers int) int) Mapped[K, V] {
	m.partition = partitioner
	return m
}

// TotalOrder gives each reducer a range of keys, so that the parts, one after another,
// are in order. With several reducers, the driver first runs the mappers on samples of the
// input to find ranges of about one size. What they count or write then is dropped.
// A compressed file is sampled only at its start, and no group is cut.
func (m Mapped[K, V]) TotalOrder() Mapped[K, V] {
	m.ordered = true
	return m
}

// GroupBy makes one group, for one reducer, of the struct keys that agree in
// their first fields. The other fields order the group, which is a secondary sort.
func (m Mapped[K, V]) GroupBy(fields int) Mapped[K, V] {
	if m.groupBy = fields; fields < 1 {
		m.err = fmt.Errorf("GroupBy(%d) needs at least one field", fields)
	}
	return m
}

func (m Mapped[K, V]) shuffles() bool {
	return m.combine != nil || m.partition != nil || m.groupBy != 0 || m.ordered
}

// To has a job with no reducer write its records in a format other than [Text].
func (m Mapped[K, V]) To(output Output[K, V]) Mapped[K, V] {
	m.output = &output
	return m
}

// Reduced is the records that a job's reducers emit, with keys of type K and values of type V.
type Reduced[K, V any] struct {
	build  func(shape engine.Shape, output *Output[K, V]) (program, error)
	output *Output[K, V]
}

// To has the job write its records in a format other than [Text].
func (r Reduced[K, V]) To(output Output[K, V]) Reduced[K, V] {
	r.output = &output
	return r
}

func (r Reduced[K, V]) compile(shape engine.Shape) (program, error) {
	if r.build == nil {
		return nil, errors.New("a Reduced must come from Reduce or ReducePartition")
	}
	return r.build(shape, cmp.Or(r.output, new(Text[K, V]())))
}

// Reduce calls reducer for each group of values that share a key. The output is
// in key order, though several cores may share the calls of one partition.
// An error fails the job.
func Reduce[K, V, OutK, OutV any](m Mapped[K, V], reducer func(group Group[K, V], out *Emitter[OutK, OutV]) error) Reduced[OutK, OutV] {
	return reduced(m, reducer, true, func(r *reduction[K, V], out *Emitter[OutK, OutV]) (err error) {
		for err == nil && r.nextGroup() {
			err = reducer(r.group(), out)
		}
		return err
	})
}

// ReducePartition calls reducer once for each partition, even an empty one, with
// the loop over its groups, in key order, in its hands. What precedes the loop is
// set-up, and what follows it is clean-up. The groups can be ranged over once.
func ReducePartition[K, V, OutK, OutV any](m Mapped[K, V], reducer func(task *Task, groups iter.Seq[Group[K, V]], out *Emitter[OutK, OutV]) error) Reduced[OutK, OutV] {
	return reduced(m, reducer, false, func(r *reduction[K, V], out *Emitter[OutK, OutV]) error {
		spent := false
		defer func() { spent = true }()
		return reducer(out.task, func(yield func(Group[K, V]) bool) {
			if spent {
				panic(errOnce("a partition's groups"))
			}
			for spent = true; r.nextGroup(); {
				if !yield(r.group()) {
					return
				}
			}
		}, out)
	})
}
