package shuffle

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/bobbin-mr/bobbin/internal/view"
)

const (
	maxInline = 15
	tagShift  = 56
	longTag   = 0xff
	spread    = 0x1e3779b97f4a7c15 // an odd multiplier with well-mixed bits
)

// A probe is a key, ready to be compared with slots.
//
// A key of up to maxInline bytes is in lo and hi, little-endian and padded with
// zeros, under a top byte of its length plus one. For a longer key lo is zero,
// and hi is its hash under a top byte of longTag.
type probe struct {
	lo, hi uint64
	home   unsafe.Pointer // the slot where the search starts
}

// A slot holds a key of up to maxInline bytes as a probe does. For a longer
// one, hi is as in a probe, and lo has the key's offset in the sorter's arena
// above its length. A free slot's hi is zero.
type slot[V any] struct {
	lo, hi uint64
	value  V
}

func (s *slot[V]) holds(p *probe, key string, arena []byte) bool {
	return s.hi == p.hi && (s.lo == p.lo || len(key) > maxInline && string(arena[s.lo>>32:][:uint32(s.lo)]) == key)
}

func (s *slot[V]) longKey() entry { return entry{offset: uint32(s.lo >> 32), keyLen: uint32(s.lo)} }

// take gives the slot to a key. A long one must be put at offset in the arena.
func (s *slot[V]) take(p *probe, key string, offset int) {
	if s.lo, s.hi = p.lo, p.hi; len(key) > maxInline {
		s.lo = uint64(offset)<<32 | uint64(len(key))
	}
}

// layout is what locate needs to know of a table.
type layout struct {
	base            unsafe.Pointer
	slots, slotSize uint64
	seeds           [2]uint64
}

func layoutOf[S any](slots []S, seeds [2]uint64) layout {
	return layout{unsafe.Pointer(&slots[0]), uint64(len(slots)), uint64(unsafe.Sizeof(slots[0])), seeds}
}

// locateGeneric makes a probe of each key. It is the portable twin of locate,
// which also prefetches each home slot.
func locateGeneric(l *layout, keys []string, probes []probe) {
	for i, s := range keys {
		key, p := view.Bytes(s), &probes[i]
		var hash uint64
		if len(key) <= maxInline {
			var padded [16]byte
			copy(padded[:], key)
			p.lo = binary.LittleEndian.Uint64(padded[:])
			p.hi = binary.LittleEndian.Uint64(padded[8:]) | uint64(len(key)+1)<<tagShift
			hash = mix(p.lo^l.seeds[0], p.hi^l.seeds[1])
		} else {
			hash = l.seeds[1] ^ uint64(len(key))
			for at := 0; at < len(key); at += 16 {
				piece := key[min(at, len(key)-16):]
				hash = mix(binary.LittleEndian.Uint64(piece)^l.seeds[0], binary.LittleEndian.Uint64(piece[8:])^hash)
			}
			p.lo, p.hi = 0, hash|longTag<<tagShift
		}
		index, _ := bits.Mul64(hash*spread, l.slots)
		p.home = unsafe.Add(l.base, index*l.slotSize)
	}
}

func mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}
