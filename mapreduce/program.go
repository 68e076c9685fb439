package mapreduce

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"unsafe"

	"github.com/bobbin-mr/bobbin/internal/codec"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/shuffle"
)

// A program is a job as the engine sees it, with the names of its inputs.
type program interface {
	engine.Program
	inputNames() []string
}

// typed is a job whose mappers emit keys K and values V.
type typed[K, V any] struct {
	Mapped[K, V]
	shape    engine.Shape
	printers printers
	// The rest is set if the job has a reducer.
	key    *codec.Key
	value  *codec.Codec
	reduce func(r *reduction[K, V], to io.Writer) error
}

func (m Mapped[K, V]) compile(name string) (program, error) {
	if m.combine != nil || m.partition != nil || m.groupBy != 0 {
		return nil, errors.New("without a reducer there is nothing to combine, partition or group for; wrap the stage in Reduce")
	}
	return m.typed(name)
}

func (m Mapped[K, V]) typed(name string) (p *typed[K, V], err error) {
	if m.err == nil && len(m.sources) == 0 {
		m.err = errors.New("the job has no mapper")
	}
	if m.err != nil {
		return nil, m.err
	}
	p = &typed[K, V]{Mapped: m, shape: engine.Shape{Name: name}}
	for _, s := range m.sources {
		p.shape.Sources = append(p.shape.Sources, s.layout)
	}
	p.printers, err = printersFor[K, V]("mapper")
	return p, err
}

// reduced is what both forms of reducer share. Run feeds the user's function.
func reduced[K, V, OutK, OutV any](m Mapped[K, V], reducer any, stateless bool, run func(*reduction[K, V], *Emitter[OutK, OutV]) error) Reduced {
	return Reduced{func(name string) (program, error) {
		if reflect.ValueOf(reducer).IsNil() {
			return nil, errors.New("the reducer is nil")
		}
		p, err := m.typed(name)
		if err == nil {
			err = p.addShuffle()
		}
		if err != nil {
			return nil, err
		}
		printers, err := printersFor[OutK, OutV]("reducer")
		p.shape.HasReducer, p.shape.HasCombiner, p.shape.SplitReduce = true, m.combine != nil, stateless
		p.reduce = func(r *reduction[K, V], to io.Writer) error {
			text := newTextOutput[OutK, OutV](r.scope, printers, to)
			if err := run(r, text.Emitter); err != nil {
				return text.task.blame(reducer, err)
			}
			r.scope.Counters[counters.ReduceOutputRecords] += text.count
			return text.close()
		}
		return p, err
	}}
}

func (p *typed[K, V]) addShuffle() (err error) {
	if p.key, err = codec.ForKey(reflect.TypeFor[K]()); err != nil {
		return fmt.Errorf("the mapper's key: %w", err)
	}
	if p.value, err = codec.ForValue(reflect.TypeFor[V]()); err != nil {
		return fmt.Errorf("the mapper's value: %w", err)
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

func (p *typed[K, V]) Reduce(s *engine.Scope, groups *shuffle.Groups, to io.Writer) error {
	r := p.newReduction(s, groups)
	s.Place = r.place
	err := p.reduce(r, to)
	r.turn++ // a group that was kept is now stale
	s.Counters[counters.CombineInputRecords] += r.folded + r.folds
	s.Counters[counters.CombineOutputRecords] += r.folds
	s.Counters[counters.ReduceInputRecords] -= r.folded
	return err
}
