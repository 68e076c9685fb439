//go:build unix

package offheap

import "golang.org/x/sys/unix"

func reserve(size int) ([]byte, error) {
	b, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err == nil {
		preferHugePages(b)
	}
	return b, err
}

func release(b []byte) error { return unix.Munmap(b) }
