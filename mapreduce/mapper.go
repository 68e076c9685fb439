package mapreduce

import (
	"unsafe"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/shuffle"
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
		m = p.mapEach(s, to)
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

func (p *typed[K, V]) mapEach(s *engine.Scope, to *shuffle.Sorter) *mapper[K, V] {
	often := p.combine != nil && conf.Combining.Get(s.Settings) == "often"
	var key, value []byte
	var bytes int64
	m := &mapper[K, V]{sources: p.sources}
	m.out = newEmitter(&Task{scope: s}, 1, func(keys []K, values []V) error {
		key = p.key.Append(key[:0], unsafe.Pointer(&keys[0]))
		value = p.value.Append(value[:0], unsafe.Pointer(&values[0]))
		bytes += int64(p.key.WritableSize(len(key)) + p.value.WritableSize(len(value)))
		if err := to.Add(view(key), value); err != nil || !often || m.out.count%3 != 0 {
			return err
		}
		return to.Flush()
	})
	m.close = func() error {
		s.Counters.Add(counters.Set{counters.MapOutputBytes: bytes, counters.CombineInputRecords: 0, counters.CombineOutputRecords: 0})
		return to.Flush()
	}
	return m
}

// view returns b as a string, for a callee that does not keep it.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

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
	var value V
	return p.combine != nil && conf.Combining.Get(s.Settings) == "normal" &&
		p.value.FlatSize >= 0 && unsafe.Sizeof(value) <= shuffle.MaxTableValue
}

func (p *typed[K, V]) mapToTable(s *engine.Scope, to *shuffle.Sorter, size int64) *mapper[K, V] {
	table := shuffle.NewTable(to, shuffle.TableConfig[V]{
		Combine: p.combine, MaxEncoded: p.value.FlatSize, InputSize: size,
		Encode: func(b []byte, value *V) []byte { return p.value.Append(b, unsafe.Pointer(value)) },
	})
	batch := shuffle.Batch
	if p.key.Mutable {
		batch = 1
	}
	var scratch []byte
	var keyBytes int64
	views := make([]string, batch)
	out := newEmitter(&Task{scope: s}, batch, func(keys []K, values []V) error {
		encoded := views[:len(keys)]
		if p.key.IsString {
			encoded = unsafe.Slice((*string)(unsafe.Pointer(&keys[0])), len(keys))
		} else {
			scratch = scratch[:0]
			for i := range keys {
				start := len(scratch)
				scratch = p.key.Append(scratch, unsafe.Pointer(&keys[i]))
				encoded[i] = view(scratch[start:])
			}
		}
		keyBytes += int64(p.key.WritableSizes(encoded))
		s.Behind = true
		err := table.Add(encoded, values)
		s.Behind = false
		return err
	})
	return &mapper[K, V]{p.sources, out, func() error {
		err := table.Close()
		s.Counters.Add(counters.Set{
			counters.MapOutputBytes:      keyBytes + out.count*int64(p.value.WritableSize(0)),
			counters.CombineInputRecords: out.count, counters.CombineOutputRecords: table.Drained,
		})
		return err
	}}
}
