// Package offheap takes memory straight from the operating system.
//
// The engine's large buffers hold no pointers and have clear lifetimes. On Go's
// heap each of their bytes would earn the collector a byte of headroom, and a
// freed buffer would stay resident until the scavenger came by. Here they cost
// their size, once touched, and nothing once freed, so a memory budget can be
// kept without setting the process's limits.
//
// Nothing that points into this memory may reach users' code.
package offheap

import (
	"fmt"
	"unsafe"
)

// Alloc returns size zeroed bytes, which the caller must pass to Free.
func Alloc(size int) ([]byte, error) {
	b, err := reserve(size)
	if err != nil {
		return nil, fmt.Errorf("allocating %d bytes: %w", size, err)
	}
	return b, nil
}

// Free returns the whole result of an Alloc to the system.
func Free(b []byte) {
	if err := release(b); err != nil {
		panic(fmt.Sprintf("offheap: freeing %d bytes: %v", len(b), err))
	}
}

// As views b, which must be aligned for T, as a slice of a type without pointers.
func As[T any](b []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(zero)))
}
