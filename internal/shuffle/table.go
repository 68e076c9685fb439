package shuffle

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/bobbin-mr/bobbin/internal/offheap"
	"github.com/bobbin-mr/bobbin/internal/view"
)

const (
	// Batch is the most records that a Table or Collator takes at once. Their slots are all
	// prefetched before the first is used, so the cache misses overlap.
	Batch = 128

	// MaxTableValue is the size of the largest value that suits a Table.
	MaxTableValue = 256

	minSlots = 1 << 10
	// If fewer than one in rareRepeats of a full table's keys came again, the next passedRuns go round it.
	rareRepeats, passedRuns = 32, 7
	// Long keys that take over manyLongKeys bytes are no longer in the cache.
	manyLongKeys = 2 << 20
)

// TableConfig is what a Table needs.
type TableConfig[V any] struct {
	Combine func(V, V) V
	// Encode appends a value's bytes, which number at most MaxEncoded.
	Encode     func(b []byte, value *V) []byte
	MaxEncoded int
	// InputSize is the size of the task's input, which the table's first size follows.
	InputSize int64
}

// A Table folds the values of equal keys, and passes the results to a Sorter
// when it fills. V must hold no pointers.
//
// It is open addressing with linear probing, at most half full. Its hash is
// seeded at random, so no input collides on every run.
type Table[V any] struct {
	// Drained counts the records passed to the sorter.
	Drained int64

	config TableConfig[V]
	sorter *Sorter
	memory []slot[V]
	slots  []slot[V] // the part of memory in use
	layout layout
	used   int
	folded int // records that went into the slots
	// passing is how many more runs are not looked up, since the last that was had few repeats.
	passing int
	owed    int // bytes of the sorter's room that the used slots will need
	value   []byte
	probes  [Batch]probe
	stored  [Batch]entry
}

// NewTable takes part of the memory of an empty sorter, to which nothing else
// may then add.
func NewTable[V any](sorter *Sorter, config TableConfig[V]) *Table[V] {
	t := &Table[V]{config: config, sorter: sorter, memory: offheap.As[slot[V]](sorter.lend(len(sorter.config.Memory) * 3 / 8))}
	t.reset(max(config.InputSize/16, minSlots))
	return t
}

func (t *Table[V]) reset(slots int64) {
	t.slots = t.memory[:min(slots, int64(len(t.memory)))]
	clear(t.slots)
	t.layout = layoutOf(t.slots, [2]uint64{rand.Uint64(), rand.Uint64()})
	t.used, t.folded, t.owed = 0, 0, 0
}

// Add folds in at most Batch records. It keeps no reference to the keys.
func (t *Table[V]) Add(keys []string, values []V) error {
	for len(keys) > 0 {
		var n int
		if t.passing > 0 {
			n = t.passOn(keys, values)
		} else {
			n = t.fold(keys, values)
			t.folded += n
		}
		if n == len(keys) {
			break
		}
		if t.used+t.sorter.count == 0 { // the key is larger than the memory
			t.Drained++
			t.value = t.config.Encode(t.value[:0], &values[n])
			if err := t.sorter.addAlone(keys[n], view.String(t.value)); err != nil {
				return err
			}
			n++
		}
		if err := t.Flush(); err != nil {
			return err
		}
		keys, values = keys[n:], values[n:]
	}
	return nil
}

// passOn is fold without the table.
func (t *Table[V]) passOn(keys []string, values []V) int {
	for i, key := range keys {
		if len(key)+t.config.MaxEncoded+recordOverhead > t.sorter.room() {
			return i
		}
		t.value = t.config.Encode(t.value[:0], &values[i])
		t.sorter.add(key, view.String(t.value))
		t.Drained++
	}
	return len(keys)
}

// fold adds records until one does not fit, and returns how many did.
func (t *Table[V]) fold(keys []string, values []V) int {
	probes := t.probes[:len(keys)]
	values = values[:len(keys)]
	if locate(&t.layout, keys, probes); len(t.sorter.arena) > manyLongKeys {
		t.prefetchLongKeys(probes)
	}
	for i := range probes {
		p := &probes[i]
		if s := (*slot[V])(p.home); s.lo == p.lo && s.hi == p.hi {
			s.value = t.config.Combine(s.value, values[i])
		} else if !t.search(p, keys[i], &values[i]) {
			return i
		}
	}
	return len(keys)
}

// prefetchLongKeys starts to load the stored keys that long ones will be compared with.
func (t *Table[V]) prefetchLongKeys(probes []probe) {
	stored, last := t.stored[:0], &t.slots[len(t.slots)-1]
	for i := range probes {
		p := &probes[i]
		if p.hi>>tagShift != longTag {
			continue
		}
		s := (*slot[V])(p.home)
		for s.hi != 0 && s.hi != p.hi && s != last {
			s = (*slot[V])(unsafe.Add(unsafe.Pointer(s), unsafe.Sizeof(*s)))
		}
		if s.hi == p.hi {
			stored = append(stored, s.longKey())
		}
	}
	prefetchKeys(t.sorter.arena, stored)
}

// search adds a record that is not a short key in its home slot, if it fits.
func (t *Table[V]) search(p *probe, key string, value *V) bool {
	s, last := (*slot[V])(p.home), &t.slots[len(t.slots)-1]
	for s.hi != 0 {
		if s.holds(p, key, t.sorter.arena) {
			s.value = t.config.Combine(s.value, *value)
			return true
		}
		if s == last {
			s = &t.slots[0]
		} else {
			s = (*slot[V])(unsafe.Add(unsafe.Pointer(s), unsafe.Sizeof(*s)))
		}
	}
	sorter, valueRoom := t.sorter, binary.MaxVarintLen16+t.config.MaxEncoded+1
	need := len(key) + t.config.MaxEncoded + recordOverhead
	if t.used >= len(t.slots)/2 || t.owed+need > sorter.room() {
		return false
	}
	t.used++
	t.owed += need
	s.take(p, key, len(sorter.arena))
	s.value = *value
	if len(key) > maxInline {
		// The key goes where the sorter will want it, with room for its value.
		sorter.arena = append(sorter.arena, key...)
		sorter.arena = sorter.arena[:len(sorter.arena)+valueRoom]
		t.owed -= len(key) + valueRoom
	}
	return true
}

// Flush writes what has been added as a run, and makes the table larger if it can.
func (t *Table[V]) Flush() error {
	if t.passing > 0 {
		t.passing--
		return t.sorter.flush()
	}
	if t.drain(); len(t.slots) == len(t.memory) && t.folded-t.used < t.used/rareRepeats {
		t.passing = passedRuns
	}
	t.reset(4 * int64(len(t.slots)))
	return t.sorter.flush()
}

// Close writes what has been added as a run. The table is of no use afterwards.
func (t *Table[V]) Close() error {
	t.drain()
	return t.sorter.flush()
}

func (t *Table[V]) drain() {
	sorter := t.sorter
	for slots := range slices.Chunk(t.slots, Batch) {
		stored := t.stored[:0]
		for i := 0; i < len(slots) && len(sorter.arena) > manyLongKeys; i++ {
			if s := &slots[i]; s.hi>>tagShift == longTag {
				stored = append(stored, s.longKey())
			}
		}
		prefetchKeys(sorter.arena, stored)
		for i := range slots {
			if slots[i].hi != 0 {
				t.pass(&slots[i])
			}
		}
	}
	t.Drained += int64(t.used)
}

// pass gives the sorter a slot's record.
func (t *Table[V]) pass(s *slot[V]) {
	sorter := t.sorter
	t.value = t.config.Encode(t.value[:0], &s.value)
	if tag := s.hi >> tagShift; tag == longTag {
		key := s.longKey()
		sorter.index(int(key.offset), int(key.keyLen))
		appendLast(sorter.arena[:key.offset+key.keyLen], view.String(t.value))
	} else {
		offset, keyLen := len(sorter.arena), int(tag-1)
		sorter.index(offset, keyLen)
		b := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(sorter.arena, s.lo), s.hi)
		sorter.arena = appendLast(b[:offset+keyLen], view.String(t.value))
	}
}
