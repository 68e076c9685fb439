// Package scan finds the members of a set of ASCII bytes in text, 64 bytes at a
// time. Line ends and word edges both come from it.
//
// Each function has AVX2 assembly and a portable twin. The twin serves other
// processors and the purego build tag, and the tests hold the two equal.
package scan

// Width is the number of bytes that one mask describes.
const Width = 64

// Set is a set of ASCII bytes. Byte c is a member if bit c>>4 of element c&15
// is set, a layout that a vector shuffle looks up directly.
type Set [16]byte

// NewSet returns the set of the given ASCII bytes.
func NewSet(members string) (set Set) {
	for i := range len(members) {
		set.Add(members[i])
	}
	return set
}

// Add makes the ASCII byte c a member.
func (set *Set) Add(c byte) { set[c&15] |= 1 << (c >> 4) }

func (set *Set) bit(c byte) uint64 { return uint64(set[c&15]) >> (c >> 4) & 1 }

// Outside returns a mask of the first Width bytes of s, in which bit i is set
// if s has a byte i and that byte is not in set.
func Outside(set *Set, s string) uint64 { return outside(set, s, 0) }

// OutsideHigh is Outside for a set whose members each stand for the byte that is 128 greater.
func OutsideHigh(set *Set, s string) uint64 { return outside(set, s, 0x80) }

func outsideGeneric(set *Set, s string, flip byte) (mask uint64) {
	for i := min(len(s), Width) - 1; i >= 0; i-- {
		mask = mask<<1 | set.bit(s[i]^flip) ^ 1
	}
	return mask
}

// Find stores in found the index of each member of set in s, and returns their
// number. Found needs room for len(s)+Width indexes.
func Find(set *Set, s string, found []uint32) int {
	_ = found[len(s)+Width-1]
	whole := len(s) &^ (Width - 1)
	n := findWhole(set, s[:whole], found)
	return n + findGeneric(set, s, whole, found[n:])
}

func findGeneric(set *Set, s string, from int, found []uint32) (n int) {
	for i := from; i < len(s); i++ {
		found[n] = uint32(i)
		n += int(set.bit(s[i]))
	}
	return n
}
