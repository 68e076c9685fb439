//go:build unix

package testkit

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// FencedPage returns a page of memory whose neighbours fault when they are read.
func FencedPage(t testing.TB) []byte {
	size := os.Getpagesize()
	pages, err := unix.Mmap(-1, 0, 3*size, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	Must(t, err)
	t.Cleanup(func() { Must(t, unix.Munmap(pages)) })
	Must(t, unix.Mprotect(pages[size:2*size], unix.PROT_READ|unix.PROT_WRITE))
	return pages[size : 2*size]
}
