package mapreduce

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"unsafe"

	"github.com/bobbin-mr/bobbin/internal/codec"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/shuffle"
)

// A program is a job as the engine sees it, with the names of its inputs.
type program interface {
	engine.Program
	inputNames() []string
	// links returns the types of Pair that it takes from and gives to other jobs of a chain.
	links() (takes, gives reflect.Type)
}

// typed is a job whose mappers emit keys K and values V.
type typed[K, V any] struct {
	Mapped[K, V]
	shape engine.Shape
	gives reflect.Type
	// The rest is set if the job has a reducer.
	printers printers
	key      *codec.Key
	value    *codec.Codec
	reduce   func(r *reduction[K, V], share io.Writer) error
	openPart func(s *engine.Scope) (io.WriteCloser, error)
}

func (m Mapped[K, V]) compile(shape engine.Shape) (program, error) {
	if m.shuffles() {
		return nil, errors.New("without a reducer there is nothing to combine, partition or group for; wrap the stage in Reduce")
	}
	return m.typed(shape)
}

func (m Mapped[K, V]) typed(shape engine.Shape) (*typed[K, V], error) {
	if m.err == nil && len(m.sources) == 0 {
		m.err = errors.New("the job has no mapper")
	}
	if m.err != nil {
		return nil, m.err
	}
	if m.output == nil {
		m.output = new(Text[K, V]())
	}
	for _, s := range m.sources {
		shape.Sources = append(shape.Sources, s.layout)
	}
	if err := m.output.check(); err != nil {
		return nil, fmt.Errorf("the mapper's %w", err)
	}
	shape.Mapped = m.output.written()
	return &typed[K, V]{Mapped: m, shape: shape, gives: m.output.link}, nil
}

// reduced is what both forms of reducer share. Run feeds the user's function.
func reduced[K, V, OutK, OutV any](m Mapped[K, V], reducer any, stateless bool, run func(*reduction[K, V], *Emitter[OutK, OutV]) error) Reduced[OutK, OutV] {
	return Reduced[OutK, OutV]{build: func(shape engine.Shape, output *Output[OutK, OutV]) (program, error) {
		switch {
		case reflect.ValueOf(reducer).IsNil():
			return nil, errors.New("the reducer is nil")
		case m.ordered && m.partition != nil:
			return nil, errors.New("call TotalOrder or Partition, since each chooses the keys' reducers")
		case m.output != nil:
			return nil, errors.New("the reducers write the output, so call To on the result of Reduce")
		}
		shape.HasReducer, shape.HasCombiner, shape.TotalOrder = true, m.combine != nil, m.ordered
		shape.SplitReduce = stateless && output.Appender != nil && output.folder == nil && len(shape.Outputs) == 0
		p, err := m.typed(shape)
		if err == nil {
			err = p.addShuffle()
		}
		if err != nil {
			return nil, err
		}
		if err := output.check(); err != nil {
			return nil, fmt.Errorf("the reducer's %w", err)
		}
		if same, ok := any(output).(*Output[K, V]); ok { // for a run with no reducers
			p.output = same
		}
		p.gives, p.shape.Mapped, p.shape.Reduced = output.link, p.output.written(), output.written()
		p.openPart = func(s *engine.Scope) (io.WriteCloser, error) {
			return output.create(&Task{scope: s}, engine.FileName{Base: conf.BaseName.Get(s.Settings)})
		}
		p.reduce = func(r *reduction[K, V], share io.Writer) error {
			return reduceTo(output, r.scope, share, func(out *Emitter[OutK, OutV]) error { return out.task.blame(reducer, run(r, out)) })
		}
		return p, nil
	}}
}

// reduceTo writes what reduce emits, to the share of a part if there is one.
func reduceTo[K, V any](output *Output[K, V], s *engine.Scope, share io.Writer, reduce func(*Emitter[K, V]) error) (err error) {
	task := &Task{scope: s}
	var w RecordWriter[K, V]
	if share != nil {
		w, err = output.appendTo(task, share, nil)
	} else {
		w, err = output.open(task, conf.BaseName.Get(s.Settings))
	}
	if err != nil {
		return err
	}
	out := emitTo(task, w)
	if err := reduce(out); err != nil || s.Stopped() {
		return err
	}
	s.Counters[counters.ReduceOutputRecords] += out.count
	return errors.Join(w.Close(), task.closeNamed())
}

func (p *typed[K, V]) OpenPart(s *engine.Scope) (io.WriteCloser, error) { return p.openPart(s) }

func (p *typed[K, V]) addShuffle() (err error) {
	if p.key, err = codec.ForKey(reflect.TypeFor[K]()); err != nil {
		return fmt.Errorf("the mapper's key: %w", err)
	}
	if p.value, err = codec.ForValue(reflect.TypeFor[V]()); err != nil {
		return fmt.Errorf("the mapper's value: %w", err)
	}
	if p.printers, err = printersFor[K, V](); err != nil {
		return fmt.Errorf("the mapper's %w", err)
	}
	if p.groupBy > p.key.Fields() {
		return fmt.Errorf("GroupBy(%d) needs a struct key with that many fields, and the key is %v", p.groupBy, reflect.TypeFor[K]())
	}
	if p.groupBy > 0 && p.groupBy < p.key.Fields() {
		p.shape.GroupLen = func(key []byte) int { return p.key.PrefixLen(key, p.groupBy) }
	}
	return nil
}

func (p *typed[K, V]) inputNames() (names []string) {
	for _, s := range p.sources {
		if s.layout.Numbers == nil {
			names = append(names, s.name)
		}
	}
	return names
}

func (p *typed[K, V]) links() (takes, gives reflect.Type) {
	for _, s := range p.sources {
		takes = cmp.Or(takes, s.link)
	}
	return takes, p.gives
}

func (p *typed[K, V]) Shape() engine.Shape { return p.shape }

func (p *typed[K, V]) Partitioner(_ *engine.Scope, n int) func(key []byte) int {
	switch {
	case p.partition == nil && p.shape.GroupLen == nil:
		return func(key []byte) int { return p.key.Partition(key, n) }
	case p.partition == nil:
		return func(key []byte) int { return p.key.Partition(key[:p.shape.GroupLen(key)], n) }
	}
	var decoder codec.Decoder
	var key K
	return func(encoded []byte) int {
		p.key.Decode(&decoder, encoded, unsafe.Pointer(&key))
		i := p.partition(key, n)
		if i < 0 || i >= n {
			panic(fmt.Errorf("the partitioner %s returned %d for the key %s; want 0 to %d", describe(p.partition), i, p.quote(&key), n-1))
		}
		return i
	}
}

// quote shows a key in a message.
func (p *typed[K, V]) quote(key *K) string {
	if p.printers.key == nil {
		return show(nil, key)
	}
	return fmt.Sprintf("%.200q", show(p.printers.key, key))
}

func show[T any](printer codec.Printer, value *T) string {
	if printer == nil {
		return "None"
	}
	return string(printer(nil, unsafe.Pointer(value), " ", 0))
}

func (p *typed[K, V]) Show(encodedKey, encodedValue []byte) (string, string) {
	var decoder codec.Decoder
	var key K
	var value V
	p.key.Decode(&decoder, encodedKey, unsafe.Pointer(&key))
	p.value.Decode(&decoder, encodedValue, unsafe.Pointer(&value))
	return show(p.printers.key, &key), show(p.printers.value, &value)
}

func (p *typed[K, V]) Combiner(s *engine.Scope, fresh bool) shuffle.CombineFunc {
	if p.combinerFor(s) == nil || fresh && p.usesTable(s) {
		return nil
	}
	return func(in shuffle.Records, emit func(key, value []byte)) error {
		r := p.newReduction(s, shuffle.NewGroups(in, nil))
		var value []byte
		for r.groups.NextGroup() {
			r.readValue()
			value = p.value.Append(value[:0], unsafe.Pointer(&r.value))
			emit(r.groups.Prefix(), value)
		}
		s.Counters[counters.CombineInputRecords] += r.groups.RecordCount
		s.Counters[counters.CombineOutputRecords] += r.groups.GroupCount
		return nil
	}
}

func (p *typed[K, V]) Reduce(s *engine.Scope, groups *shuffle.Groups, share io.Writer) error {
	r := p.newReduction(s, groups)
	s.Place = r.place
	err := p.reduce(r, share)
	r.turn++ // a group that was kept is now stale
	s.Counters[counters.CombineInputRecords] += r.folded + r.folds
	s.Counters[counters.CombineOutputRecords] += r.folds
	s.Counters[counters.ReduceInputRecords] -= r.folded
	return err
}
