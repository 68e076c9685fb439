package shuffle

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// An entry stands for a record while it is sorted.
type entry struct {
	rank           uint64 // what the entry is being ordered by
	offset, keyLen uint32
}

const entrySize = 16

func (e entry) key(arena []byte) []byte { return arena[e.offset:][:e.keyLen] }

const (
	// rankBytes of a key go into a rank. Its last byte says how many were left,
	// up to rankBytes+1, which puts a key before the longer ones that it starts.
	rankBytes = 7

	// Ranks are loaded again to pass minShared bytes, which spares many ties, as in small numbers.
	minShared = 3
	rankBatch = 32

	maxDigitBits   = 12
	insertionLimit = 24
)

// sorting is a stable radix sort of entries. It orders them by the first bytes
// of their keys, and each set of ties by the next bytes, so a shared prefix is
// read once for each key and not once for each comparison.
type sorting struct {
	arena  []byte
	counts [1 << maxDigitBits]uint32
}

// inOrder sorts entries whose keys already rise, or strictly fall, and reports whether they did.
func (s *sorting) inOrder(entries []entry) bool {
	rising, falling := true, true
	for i := 1; i < len(entries) && (rising || falling); i++ {
		falls := string(entries[i].key(s.arena)) < string(entries[i-1].key(s.arena))
		rising, falling = rising && !falls, falling && falls
	}
	if falling {
		slices.Reverse(entries)
	}
	return rising || falling
}

// byKey sorts entries whose keys agree in their first depth bytes. Spare is at
// least as long as entries.
func (s *sorting) byKey(entries, spare []entry, depth uint32) {
	for shared := s.loadRanks(entries, depth); shared > 0; shared = s.loadRanks(entries, depth) {
		depth += shared
	}
	s.byRank(entries, spare)
	for i := 0; i < len(entries)-1; i++ {
		if rank := entries[i].rank; rank == entries[i+1].rank {
			n := leadingEqual(entries[i:], 0)
			if goesOn(rank) {
				s.byKey(entries[i:i+n], spare, depth+rankBytes)
			}
			i += n - 1
		}
	}
}

func goesOn(rank uint64) bool { return byte(rank) > rankBytes }

// loadRanks ranks entries by their keys from depth on. If some go on past their ranks, and
// all start with minShared or more bytes that tell nothing, it returns how many those are.
func (s *sorting) loadRanks(entries []entry, depth uint32) (shared uint32) {
	arena := s.arena[depth:]
	all, some, shortest := uint64(math.MaxUint64), uint64(0), uint32(rankBytes)
	for len(entries) > 0 {
		batch := entries[:min(len(entries), rankBatch)]
		entries = entries[len(batch):]
		prefetchKeys(arena, entries[:min(len(entries), rankBatch)])
		for i := range batch {
			e := &batch[i]
			left := e.keyLen - depth
			rank := binary.BigEndian.Uint64(arena[e.offset:])
			rank = rank&^(math.MaxUint64>>(8*min(left, rankBytes)&63)) | uint64(min(left, rankBytes+1))
			e.rank = rank
			all, some, shortest = all&rank, some|rank, min(shortest, left)
		}
	}
	if shared = min(uint32(bits.LeadingZeros64(all^some))/8, shortest); shared < minShared || !goesOn(some) {
		return 0
	}
	return shared
}

// byRank sorts by the highest bits in which the ranks differ, then each bucket likewise.
func (s *sorting) byRank(entries, spare []entry) {
	if len(entries) <= insertionLimit {
		insertionSort(entries)
		return
	}
	var differing uint64
	for i := range entries {
		differing |= entries[i].rank ^ entries[0].rank
	}
	if differing == 0 {
		return
	}
	width := min(bits.Len(uint(len(entries))), maxDigitBits, bits.Len64(differing))
	shift := uint(bits.Len64(differing)-width) & 63
	s.distribute(entries, spare[:len(entries)], shift, width)
	if shift == 0 {
		return
	}
	for len(entries) > 1 {
		n := leadingEqual(entries, shift)
		if n > 1 {
			s.byRank(entries[:n], spare)
		}
		entries = entries[n:]
	}
}

// distribute orders entries by the width bits of their ranks from shift up.
func (s *sorting) distribute(entries, spare []entry, shift uint, width int) {
	counts, mask := &s.counts, uint64(1<<width-1)&(1<<maxDigitBits-1)
	clear(counts[:mask+1])
	for i, e := range entries {
		spare[i] = e
		counts[e.rank>>(shift&63)&mask]++
	}
	var start uint32
	for digit, n := range counts[:mask+1] {
		counts[digit] = start
		start += n
	}
	for _, e := range spare {
		next := &counts[e.rank>>(shift&63)&mask]
		entries[*next] = e
		*next++
	}
}

// leadingEqual returns how many entries agree with the first in their ranks from shift up.
func leadingEqual(entries []entry, shift uint) int {
	first, n := entries[0].rank>>(shift&63), 1
	for n < len(entries) && entries[n].rank>>(shift&63) == first {
		n++
	}
	return n
}

func insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].rank > e.rank; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
}
