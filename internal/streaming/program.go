// Package streaming runs Hadoop Streaming's jobs: those whose mappers, combiners
// and reducers are commands that read and print lines.
//
// It is one more engine.Program, so splits, sorting, side files and the commit are
// those of every job. It stands beside the SDK and not on it, since the SDK fixes a
// job's formats when it is compiled and has no combiner that works on sorted runs.
// All that it knows of a job is in the settings, which is how they reach a worker.
//
// A script's pipes are served by goroutines that only move blocks. Lines are cut,
// counted and sorted on the task's own goroutine, so records need no locks.
package streaming

import (
	"errors"
	"io"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/shuffle"
)

// Name is the program's name.
const Name = "streaming"

// A Program is a Streaming job.
type Program struct {
	settings                  *conf.Settings
	mapper, combiner, reducer *step // the combiner may be nil
	format                    inputFormat
	newWriter                 outputFormat
	keys                      keys
}

// A sink takes records, which are valid only during the call.
type sink func(key, value string) error

// New returns the job that checked settings describe.
func New(settings *conf.Settings) (*Program, error) {
	p := &Program{settings: settings}
	var errs [4]error
	p.format, errs[0] = inputFormatOf(settings)
	p.newWriter, errs[1] = outputFormatOf(settings)
	if errs[2] = p.readSteps(); errs[2] == nil {
		p.keys, errs[3] = keysOf(settings, p.format.offsets && p.mapper.isIdentity())
	}
	return p, errors.Join(errs[:]...)
}

// Shape implements engine.Program.
func (p *Program) Shape() engine.Shape {
	return engine.Shape{Name: Name, Sources: []input.Layout{p.format.layout}, HasReducer: true, HasCombiner: p.combiner != nil, Scripted: true}
}

// A task is the work of one scope.
type task struct {
	*Program
	*engine.Scope
	*workplace
}

func (p *Program) newTask(s *engine.Scope) task {
	if s.Local == nil {
		s.Local = new(workplace)
	}
	return task{p, s, s.Local.(*workplace)}
}

// A mapper runs the job's mapper anew for each split.
type mapper struct {
	task
	// open returns what takes a split's records, and what is called after the last.
	open  func() (sink, func() error, error)
	close func() error
}

func (m *mapper) Map(_ input.Split, r *input.Reader) error {
	emit, done, err := m.open()
	if err == nil {
		err = m.mapper.run(m.task, func(put sink) error { return m.format.read(r, put) }, emit)
	}
	if err != nil {
		return err
	}
	return done()
}

func (m *mapper) Release() {}

func (m *mapper) Close() error { return m.close() }

func nothing() error { return nil }

// MapToOutput implements engine.Program.
func (p *Program) MapToOutput(s *engine.Scope) engine.Mapper {
	t := p.newTask(s)
	return &mapper{task: t, close: nothing, open: func() (sink, func() error, error) {
		part, err := t.openPart(p.mapper.bare, counters.MapOutputRecords)
		return part.write, part.close, err
	}}
}

// MapToSorter implements engine.Program.
func (p *Program) MapToSorter(s *engine.Scope, to *shuffle.Sorter, size int64) engine.Mapper {
	var records, bytes int64
	coder, collator := p.keys.newCoder(s.Reduces()), shuffle.NewCollator(to, size)
	waiting := newBatch(collator)
	emit := func(key, value string) error {
		records, bytes = records+1, bytes+int64(textCodec.WritableSize(len(key))+textCodec.WritableSize(len(value)))
		key, value = coder.encode(key, value)
		if s.Trace != nil {
			s.Trace([]byte(key), []byte(value))
		}
		return waiting.add(key, value)
	}
	return &mapper{p.newTask(s), func() (sink, func() error, error) { return emit, waiting.flush, nil }, func() error {
		s.Counters.Add(counters.Set{counters.MapOutputRecords: records, counters.MapOutputBytes: bytes, counters.CombineInputRecords: 0, counters.CombineOutputRecords: 0})
		return collator.Close()
	}}
}

// Partitioner implements engine.Program.
func (p *Program) Partitioner(_ *engine.Scope, n int) func(key []byte) int {
	return p.keys.newCoder(n).partitionOf
}

// Reduce implements engine.Program. A reducer that has no records is not run, since Hadoop drops what it prints.
func (p *Program) Reduce(s *engine.Scope, groups *shuffle.Groups, _ io.Writer) error {
	t := p.newTask(s)
	part, err := t.openPart(p.reducer.bare, counters.ReduceOutputRecords)
	if err == nil && groups.NextGroup() {
		err = p.reducer.run(t, func(put sink) error { return t.feedGroups(groups, put) }, part.write)
	}
	if err != nil {
		return err
	}
	return part.close()
}

// feedGroups puts the records of the current group, and of all that follow.
func (t task) feedGroups(groups *shuffle.Groups, put sink) error {
	var last []byte
	for more := true; more; more = groups.NextGroup() {
		before := groups.RecordCount
		for ; groups.InGroup; groups.Advance() {
			key, value := t.keys.decode(groups.Key, groups.Value)
			if groups.RecordCount == before+1 {
				last = append(last[:0], key[:min(len(key), 200)]...)
			}
			if err := put(key, value); err != nil || t.Stopped() {
				return errors.Join(err, t.Err())
			}
		}
		if size := groups.RecordCount - before; size > 1 && t.Largest.Admits(size) {
			t.Largest.Add(engine.Group{Key: string(last), Records: size})
		}
	}
	return nil
}

// Show implements engine.Program.
func (p *Program) Show(key, value []byte) (string, string) {
	return p.keys.decode(slices.Clone(key), slices.Clone(value))
}

// MapToKeys implements engine.Program, and is never called, since the job has no total order.
func (p *Program) MapToKeys(*engine.Scope, func([]byte)) engine.Mapper { return nil }

// OpenPart implements engine.Program, and is never called, since one script reduces all of a partition.
func (p *Program) OpenPart(*engine.Scope) (io.WriteCloser, error) { return nil, errors.ErrUnsupported }
