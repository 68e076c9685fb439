package shuffle

import (
	"encoding/binary"
	"unsafe"

	"github.com/bobbin-mr/bobbin/internal/offheap"
)

// A Collator passes records to a Sorter, and puts the values of a key that it
// has seen lately behind that key's earlier ones. Such a key is then stored,
// sorted and merged once, however many values it has.
//
// It is a cache, with one slot for a key and no search. A key that has lost its
// slot starts a new record, which the sort keeps behind the old one. So keys that
// collide cost no more than keys that differ, and the hash needs no random seed,
// which would give a rerun of the task other runs.
type Collator struct {
	sorter *Sorter
	slots  []slot[list]
	layout layout
	// credit falls with each key that is not found, and rises with each that is.
	// Once it is spent, the rest of the run is not looked up.
	credit int
	probes [Batch]probe
}

// A list is the end of a record's values.
type list struct {
	end   uint32 // where the next value goes in the arena
	room  uint16 // how many bytes of values fit there
	grant uint16 // how many it was last given
}

const (
	// A list that is full is given this much room beyond its need.
	minGrant, maxGrant = 24, 2 << 10
	// More slots than maxLists would miss the processor's cache more often than they found a key.
	maxLists = 1 << 18
)

// NewCollator takes part of the memory of an empty sorter, to which nothing else
// may then add. InputSize is the size of the task's input.
func NewCollator(sorter *Sorter, inputSize int64) *Collator {
	const slotSize = int(unsafe.Sizeof(slot[list]{}))
	slots := int(min(max(inputSize/64, minSlots), maxLists))
	c := &Collator{sorter: sorter, slots: offheap.As[slot[list]](sorter.lend(min(slots*slotSize, len(sorter.config.Memory)/16)))}
	c.layout = layoutOf(c.slots, [2]uint64{spread, ^uint64(spread)})
	c.reset()
	return c
}

func (c *Collator) reset() {
	clear(c.slots)
	c.credit = len(c.slots) / 2
}

// Add copies at most Batch records.
func (c *Collator) Add(keys, values []string) error {
	s, probes, lookUp := c.sorter, c.probes[:len(keys)], c.credit > 0
	if lookUp {
		locate(&c.layout, keys, probes)
	}
	values = values[:len(keys)]
	for i, key := range keys {
		value := values[i]
		if need := len(key) + len(value) + recordOverhead + linkSize + maxGrant; need > s.room() {
			if err := c.Flush(); err != nil {
				return err
			}
			if need > s.room() {
				if err := s.addAlone(key, value); err != nil {
					return err
				}
				continue
			}
		}
		if !lookUp {
			s.add(key, value)
			continue
		}
		p := &probes[i]
		home := (*slot[list])(p.home)
		if home.holds(p, key, s.arena) {
			c.credit++
			home.value.add(s, value)
			continue
		}
		c.credit--
		home.take(p, key, len(s.arena))
		s.add(key, value)
		home.value = list{end: uint32(len(s.arena) - 1)}
		s.arena = s.arena[:len(s.arena)+linkSize-1]
	}
	return nil
}

func (l *list) add(s *Sorter, value string) {
	if need := valueSize(value); need > int(l.room) {
		l.grant = uint16(min(2*int(l.grant)+max(need, minGrant), maxGrant))
		start := len(s.arena)
		binary.LittleEndian.AppendUint32(append(s.arena[:l.end], valuesGoOn), uint32(start))
		s.arena = s.arena[:start+need+int(l.grant)+linkSize]
		l.end, l.room = uint32(start), l.grant
	} else {
		l.room -= uint16(need)
	}
	l.end = uint32(len(appendLast(s.arena[:l.end], value)) - 1)
}

// Flush writes what has been added as a run.
func (c *Collator) Flush() error {
	c.reset()
	return c.sorter.flush()
}

// Close is the last Flush.
func (c *Collator) Close() error { return c.sorter.flush() }
