package mapreduce

import (
	"unsafe"

	"github.com/bobbin-mr/bobbin/internal/codec"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/shuffle"
	"github.com/bobbin-mr/bobbin/internal/view"
)

// A mapper runs a job's sources into one emitter.
type mapper[K, V any] struct {
	sources []source[K, V]
	out     *Emitter[K, V]
	close   func() error
}

func (m *mapper[K, V]) Map(split input.Split, r *input.Reader) error {
	if err := m.sources[split.Source].run(r, m.out); err != nil {
		return err
	}
	return m.out.task.closeNamed()
}

func (m *mapper[K, V]) Release() { m.out.release() }

func (m *mapper[K, V]) Close() error {
	m.out.task.scope.Counters[counters.MapOutputRecords] += m.out.count
	return m.close()
}

// A writingMapper gives each split files of its own.
type writingMapper[K, V any] struct {
	mapper[K, V]
	output *Output[K, V]
}

func (p *typed[K, V]) MapToOutput(s *engine.Scope) engine.Mapper {
	m := &writingMapper[K, V]{output: p.output}
	m.sources, m.out, m.close = p.sources, &Emitter[K, V]{task: &Task{scope: s}}, func() error { return nil }
	return m
}

func (m *writingMapper[K, V]) Map(split input.Split, r *input.Reader) error {
	task, before := m.out.task, m.out.count
	w, err := m.output.open(task, conf.BaseName.Get(task.scope.Settings))
	if err != nil {
		return err
	}
	m.out = emitTo(task, w)
	m.out.count = before
	if err := m.mapper.Map(split, r); err != nil || task.scope.Stopped() {
		return err
	}
	return w.Close()
}

func (p *typed[K, V]) MapToKeys(s *engine.Scope, see func(key []byte)) engine.Mapper {
	var key []byte
	return &mapper[K, V]{sources: p.sources, out: newEmitter(&Task{scope: s}, 1, func(keys []K, _ []V) error {
		key = p.key.Append(key[:0], unsafe.Pointer(&keys[0]))
		see(key)
		return nil
	})}
}

func (p *typed[K, V]) MapToSorter(s *engine.Scope, to *shuffle.Sorter, size int64) engine.Mapper {
	var m *mapper[K, V]
	if p.usesTable(s) {
		m = p.mapToTable(s, to, size)
	} else {
		m = p.mapToCollator(s, to, size)
	}
	if sink := m.out.sink; s.Trace != nil {
		m.out.sink = func(keys []K, values []V) error {
			for i := range keys {
				s.Trace(p.key.Append(nil, unsafe.Pointer(&keys[i])), p.value.Append(nil, unsafe.Pointer(&values[i])))
			}
			return sink(keys, values)
		}
	}
	return m
}

func (p *typed[K, V]) mapToCollator(s *engine.Scope, to *shuffle.Sorter, size int64) *mapper[K, V] {
	collator, often := shuffle.NewCollator(to, size), p.combine != nil && conf.Combining.Get(s.Settings) == "often"
	batch := p.batch()
	if often {
		batch = 1
	}
	keyEncoder, valueEncoder := newEncoder[K](p.key.Codec, batch), newEncoder[V](p.value, batch)
	m := &mapper[K, V]{sources: p.sources}
	m.out = newEmitter(&Task{scope: s}, batch, func(keys []K, values []V) error {
		s.Behind = batch > 1
		err := collator.Add(keyEncoder.encode(keys), valueEncoder.encode(values))
		if err == nil && often && m.out.count%3 == 0 {
			err = collator.Flush()
		}
		s.Behind = false
		return err
	})
	m.close = func() error {
		s.Counters.Add(counters.Set{
			counters.MapOutputBytes: keyEncoder.counted + valueEncoder.counted, counters.CombineInputRecords: 0, counters.CombineOutputRecords: 0,
		})
		return collator.Close()
	}
	return m
}

// batch returns how many records may wait to be encoded. Those that could change
// meanwhile may not, nor values that could hold much memory.
func (p *typed[K, V]) batch() int {
	if p.key.Mutable || !p.smallValues() {
		return 1
	}
	return shuffle.Batch
}

func (p *typed[K, V]) smallValues() bool {
	var value V
	return p.value.FlatSize >= 0 && unsafe.Sizeof(value) <= shuffle.MaxTableValue
}

// An encoder encodes batches of keys, or of values.
type encoder[T any] struct {
	codec   *codec.Codec
	scratch []byte
	views   []string
	counted int64 // bytes, as Hadoop counts them
}

func newEncoder[T any](c *codec.Codec, batch int) *encoder[T] {
	return &encoder[T]{codec: c, views: make([]string, batch)}
}

// encode returns encodings that are valid until its next call.
func (e *encoder[T]) encode(batch []T) []string {
	encoded := e.views[:len(batch)]
	if e.codec.IsString {
		encoded = unsafe.Slice((*string)(unsafe.Pointer(&batch[0])), len(batch))
	} else {
		scratch := e.scratch[:0]
		for i := range batch {
			if unsafe.Sizeof(batch[i]) == 8 && i > 0 && *(*[8]byte)(unsafe.Pointer(&batch[i])) == *(*[8]byte)(unsafe.Pointer(&batch[i-1])) {
				encoded[i] = encoded[i-1]
				continue
			}
			start := len(scratch)
			scratch = e.codec.Append(scratch, unsafe.Pointer(&batch[i]))
			encoded[i] = view.String(scratch[start:])
		}
		e.scratch = scratch
	}
	e.counted += int64(e.codec.WritableSizes(encoded))
	return encoded
}

func (p *typed[K, V]) combinerFor(s *engine.Scope) func(V, V) V {
	if p.combine == nil || conf.Combining.Get(s.Settings) == "never" {
		return nil
	}
	return p.combine
}

// usesTable reports whether values are combined as they are emitted. Those with
// pointers are combined once sorted instead: in a table they would pin memory
// that no budget knows of, and change if the mapper reused them.
func (p *typed[K, V]) usesTable(s *engine.Scope) bool {
	return p.combine != nil && conf.Combining.Get(s.Settings) == "normal" && p.smallValues()
}

func (p *typed[K, V]) mapToTable(s *engine.Scope, to *shuffle.Sorter, size int64) *mapper[K, V] {
	table := shuffle.NewTable(to, shuffle.TableConfig[V]{
		Combine: p.combine, MaxEncoded: p.value.FlatSize, InputSize: size,
		Encode: func(b []byte, value *V) []byte { return p.value.Append(b, unsafe.Pointer(value)) },
	})
	keyEncoder := newEncoder[K](p.key.Codec, p.batch())
	out := newEmitter(&Task{scope: s}, p.batch(), func(keys []K, values []V) error {
		s.Behind = true
		err := table.Add(keyEncoder.encode(keys), values)
		s.Behind = false
		return err
	})
	return &mapper[K, V]{p.sources, out, func() error {
		err := table.Close()
		s.Counters.Add(counters.Set{
			counters.MapOutputBytes:      keyEncoder.counted + out.count*int64(p.value.WritableSize(0)),
			counters.CombineInputRecords: out.count, counters.CombineOutputRecords: table.Drained,
		})
		return err
	}}
}
