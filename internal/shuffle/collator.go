package shuffle

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/bobbin-mr/bobbin/internal/offheap"
)

// A Collator passes records to a Sorter, and puts the values of a key that it
// has seen lately behind that key's earlier ones. Such a key is then stored,
// sorted and merged once, however many values it has. A short value that comes
// again and again, as in counting or in removing duplicates, is stored once too.
//
// It is a cache, with two slots for a key and no search. A key that has lost its
// slot starts a new record, which the sort keeps behind the old one. So keys that
// collide cost no more than keys that differ, and the hash needs no random seed,
// which would give a rerun of the task other runs.
type Collator struct {
	sorter *Sorter
	memory []pair
	pairs  []pair // the part of memory in use
	layout layout
	// hits and misses count since the last review. If that found too few hits, the rest of the run is not looked up.
	hits, misses int
	lookUp       bool
	probes       [Batch]probe
}

// A pair fills a line of the processor's cache.
type pair [2]slot[list]

// likely returns the slot that holds a key if either does. Which that is cannot be predicted, so there is no branch.
func (both *pair) likely(p *probe) *slot[list] {
	lo, i := both[1].lo^p.lo, 0
	if p.hi>>tagShift == longTag {
		lo = 0
	}
	if lo|(both[1].hi^p.hi) == 0 {
		i = 1
	}
	return &both[i]
}

// A list is the end of a record's values.
type list struct {
	end   uint32 // where the next value goes in the arena
	room  uint16 // how many bytes of values fit there
	grant uint16 // how many it was last given
	last  uint32 // the last value, as shortForm gives it
	times uint8  // how often that comes, or 0 if it has no such count
}

const (
	// A list that is full is given this much room beyond its need.
	minGrant, maxGrant = 24, 2 << 10
	// The cache starts with firstPairs, and grows while at least one key in fewHits is found.
	firstPairs, maxPairs, fewHits = 1 << 15, 1 << 19, 16
)

// NewCollator takes part of the memory of an empty sorter, to which nothing else
// may then add. InputSize is the size of the task's input.
func NewCollator(sorter *Sorter, inputSize int64) *Collator {
	size := int(min(max(inputSize/64, minSlots), maxPairs)) * int(unsafe.Sizeof(pair{}))
	c := &Collator{sorter: sorter, memory: offheap.As[pair](sorter.lend(min(size, len(sorter.config.Memory)/4)))}
	c.reset(firstPairs)
	return c
}

func (c *Collator) reset(pairs int) {
	c.pairs = c.memory[:min(pairs, len(c.memory))]
	clear(c.pairs)
	c.layout = layoutOf(c.pairs, [2]uint64{spread, ^uint64(spread)})
	c.hits, c.misses, c.lookUp = 0, 0, true
}

// review is for when there have been as many misses as there are slots.
func (c *Collator) review() {
	if len(c.pairs) < len(c.memory) && c.hits > c.misses/fewHits {
		c.reset(4 * len(c.pairs))
	} else {
		c.hits, c.misses, c.lookUp = 0, 0, c.hits > c.misses/2
	}
}

// Add copies at most Batch records.
func (c *Collator) Add(keys, values []string) error {
	if c.misses >= 2*len(c.pairs) {
		c.review()
	}
	s, probes, lookUp := c.sorter, c.probes[:len(keys)], c.lookUp
	if lookUp {
		locate(&c.layout, keys, probes)
	}
	values = values[:len(keys)]
	for i, key := range keys {
		value, p := values[i], &probes[i]
		if need := len(key) + len(value) + recordOverhead + repeatsSize + linkSize + maxGrant; need > s.room() {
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
		both := (*pair)(p.home)
		home := both.likely(p)
		if !home.holds(p, key, s.arena) {
			c.start(both, p, key, value)
			continue
		}
		c.hits++
		if l, short := &home.value, shortForm(value); short == l.last && l.times-1 < math.MaxUint8-1 {
			l.times++
			s.arena[int(l.end)-len(value)-repeatsSize] = l.times
		} else {
			l.add(s, value, short)
		}
	}
	return nil
}

// shortForm returns a number that only this value has, or 0 if it is too long for one.
func shortForm(value string) uint32 {
	if len(value) > 3 {
		return 0
	}
	short := uint32(1)
	for i := range len(value) {
		short = short<<8 | uint32(value[i])
	}
	return short
}

// start begins a record, whose key takes the place of the one that has been idle for longer.
func (c *Collator) start(both *pair, p *probe, key, value string) {
	s, home := c.sorter, &both[0]
	if both[1].value.end < home.value.end {
		home = &both[1]
	}
	c.misses++
	home.take(p, key, len(s.arena))
	s.index(len(s.arena), len(key))
	s.arena = append(s.arena, key...)
	home.value = list{end: uint32(len(s.arena))}
	short := shortForm(value)
	home.value.put(s, value, short, short != 0)
	s.arena = s.arena[:home.value.end+linkSize]
}

// add appends a value, and makes room for that if need be.
func (l *list) add(s *Sorter, value string, short uint32) {
	need, counted := valueSize(value), short != 0 && short == l.last
	if counted {
		need += repeatsSize
	}
	if need > int(l.room) {
		l.grant = uint16(min(2*int(l.grant)+max(need, minGrant), maxGrant))
		start := len(s.arena)
		binary.LittleEndian.AppendUint32(append(s.arena[:l.end], valuesGoOn), uint32(start))
		s.arena = s.arena[:start+need+int(l.grant)+linkSize]
		l.end, l.room = uint32(start), l.grant
	} else {
		l.room -= uint16(need)
	}
	l.put(s, value, short, counted)
}

// put writes a value at the list's end, with a count if it is likely to come again.
func (l *list) put(s *Sorter, value string, short uint32, counted bool) {
	b := s.arena[:l.end]
	if l.last, l.times = short, 0; counted {
		b, l.times = append(b, valueRepeats, 1), 1
	}
	l.end = uint32(len(appendLast(b, value)) - 1)
}

// Flush writes what has been added as a run.
func (c *Collator) Flush() error {
	c.reset(len(c.pairs))
	return c.sorter.flush()
}

// Close is the last Flush.
func (c *Collator) Close() error { return c.sorter.flush() }
