//go:build !purego

package scan

import "golang.org/x/sys/cpu"

var vectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT

//go:noescape
func outside(set *Set, s string, flip byte) uint64

func findWhole(set *Set, s string, found []uint32) int {
	if vectors {
		return findAVX2(set, s, found)
	}
	return findGeneric(set, s, 0, found)
}

//go:noescape
func findAVX2(set *Set, s string, found []uint32) int
