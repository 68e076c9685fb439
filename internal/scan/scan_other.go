//go:build !amd64 || purego

package scan

// Outside returns a mask of the first Width bytes of s, in which bit i is set
// if s has a byte i and that byte is not in set.
func Outside(set *Set, s string) uint64 { return outsideGeneric(set, s) }

func findWhole(set *Set, s string, found []uint32) int { return findGeneric(set, s, 0, found) }
