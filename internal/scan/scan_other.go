//go:build !amd64 || purego

package scan

func outside(set *Set, s string, flip byte) uint64 { return outsideGeneric(set, s, flip) }

func findWhole(set *Set, s string, found []uint32) int { return findGeneric(set, s, 0, found) }
