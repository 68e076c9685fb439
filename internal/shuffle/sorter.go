package shuffle

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/bobbin-mr/bobbin/internal/offheap"
	"github.com/bobbin-mr/bobbin/internal/view"
)

// MinMemory is the least memory that a Sorter works in.
const MinMemory = 1 << 20

// SorterConfig is what a Sorter needs.
type SorterConfig struct {
	// Memory is at least MinMemory bytes, aligned and sized in multiples of 64.
	Memory     []byte
	Output     *Output
	Partitions int
	// Partition returns a number below Partitions. It is not called if that is 1.
	Partition func(key []byte) int
	// Combine, if set, is applied to each new run, and Recombine where runs are merged.
	Combine, Recombine CombineFunc
	// Spilling, if set, is called as a run is begun, and what it returns as that ends.
	Spilling func() (done func())
	// Turn, if set, waits until this sorter, of several that share the Output, may write to it.
	Turn func() error
}

// A Sorter collects the records of a Table or a Collator in memory, and writes
// them to an Output as a run.
//
// Records fill the memory from the bottom, and their entries from the top, so any
// mix of sizes uses all of it. A flush needs as many entries again to sort in.
//
// A record is its key and a list of values. That ends with valuesEnd, or with
// valuesGoOn and the offset (4 bytes) of another such list.
type Sorter struct {
	config  SorterConfig
	ctx     context.Context
	arena   []byte  // the records; its capacity is all the memory there is for them
	entries []entry // the same memory
	count   int
	sorting sorting
}

const (
	linkSize = 5
	// recordOverhead is what a record takes beside its key and value, at most.
	recordOverhead = 2*entrySize + binary.MaxVarintLen32 + 1
	// arenaSlack follows the last record, so that any key can be read eight bytes at a time.
	arenaSlack = 8
)

// NewSorter returns a sorter whose long merges stop when ctx ends.
func NewSorter(ctx context.Context, config SorterConfig) *Sorter {
	return &Sorter{ctx: ctx, config: config}
}

// lend gives away up to size bytes of the memory, and readies the rest for records.
func (s *Sorter) lend(size int) []byte {
	size &^= 63
	lent, memory := s.config.Memory[:size], s.config.Memory[size:]
	s.config.Memory = memory
	s.arena = memory[writeBuffer:writeBuffer:len(memory)]
	s.entries = offheap.As[entry](memory[writeBuffer:])
	return lent
}

// room returns the bytes left for records and their overhead.
func (s *Sorter) room() int { return cap(s.arena) - len(s.arena) - 2*entrySize*s.count - arenaSlack }

// add copies a record for which there is room.
func (s *Sorter) add(key, value string) {
	s.index(len(s.arena), len(key))
	s.arena = appendLast(append(s.arena, key...), value)
}

// appendLast appends what is for now the last of a record's values.
func appendLast(b []byte, value string) []byte { return append(appendValue(b, value), valuesEnd) }

// index enters the record whose key starts at offset in the arena.
func (s *Sorter) index(offset, keyLen int) {
	s.count++
	s.entries[len(s.entries)-s.count] = entry{offset: uint32(offset), keyLen: uint32(keyLen)}
}

// addAlone makes a run of a record that is too large for the memory.
func (s *Sorter) addAlone(key, value string) error {
	if size := len(key) + len(value); size > maxRecord {
		return fmt.Errorf("a key and value of %d bytes are over the limit of %d", size, maxRecord)
	}
	record := &oneRecord{view.Bytes(key), appendValue(nil, value), true}
	return s.writeRun(0, func(w *runWriter) error { return w.addSegment(s.partition(record.key), record, nil) })
}

func (s *Sorter) partition(key []byte) int {
	if s.config.Partitions == 1 {
		return 0
	}
	return s.config.Partition(key)
}

// flush writes what has been added as a run.
func (s *Sorter) flush() error {
	if s.count == 0 {
		return nil
	}
	if s.config.Spilling != nil {
		defer s.config.Spilling()()
	}
	arena, n := s.arena[:cap(s.arena)], s.count
	added, entries := s.entries[len(s.entries)-n:], s.entries[len(s.entries)-2*n:len(s.entries)-n]
	for i := range entries {
		e := added[n-1-i]
		e.rank = uint64(s.partition(e.key(arena)))
		entries[i] = e
	}
	expected := int64(len(s.arena))
	s.arena, s.count, s.sorting.arena = s.arena[:0], 0, arena
	s.sorting.byRank(entries, added)
	var segments []sortedRecords
	for len(entries) > 0 {
		partition, same := int(entries[0].rank), entries[:leadingEqual(entries, 0)]
		entries = entries[len(same):]
		if !s.sorting.inOrder(same) {
			s.sorting.byKey(same, added, 0)
		}
		segments = append(segments, sortedRecords{partition: partition, arena: arena, entries: same})
	}
	return s.writeRun(expected, func(w *runWriter) error {
		for i := range segments {
			if err := w.addSegment(segments[i].partition, &segments[i], s.config.Combine); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Sorter) writeRun(expected int64, fill func(*runWriter) error) error {
	c := &s.config
	if c.Turn != nil {
		if err := c.Turn(); err != nil {
			return err
		}
	}
	if err := c.Output.write(c.Output.level(0), c.Memory, expected, fill); err != nil {
		return err
	}
	return c.Output.compact(s.ctx, c.Partitions, c.Recombine, c.Memory)
}

// sortedRecords reads records in the order of their entries.
type sortedRecords struct {
	partition int
	arena     []byte
	entries   []entry
	read      int // entries
	key       []byte
	at        int // where the key's values go on, or 0 if they have ended
}

func (r *sortedRecords) next() (key, values []byte, ok bool) {
	arena, at := r.arena, r.at
	if at == 0 {
		if r.read == len(r.entries) {
			return nil, nil, false
		}
		if ahead := r.read + prefetchBatch; r.read%prefetchBatch == 0 && ahead < len(r.entries) {
			prefetchKeys(arena, r.entries[ahead:min(ahead+prefetchBatch, len(r.entries))])
		}
		e := r.entries[r.read]
		r.read++
		r.key, at = e.key(arena), int(e.offset+e.keyLen)
	}
	size, _ := measure(arena[at:])
	end := at + size
	if r.at = 0; arena[end] == valuesGoOn {
		r.at = int(binary.LittleEndian.Uint32(arena[end+1:]))
	}
	return r.key, arena[at:end], true
}

// prefetchBatch is how many records are fetched together, one batch ahead of their use.
const prefetchBatch = 16

type oneRecord struct {
	key, values []byte
	unread      bool
}

func (r *oneRecord) next() (key, values []byte, ok bool) {
	ok, r.unread = r.unread, false
	return r.key, r.values, ok
}
