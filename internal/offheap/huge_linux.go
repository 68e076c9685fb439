package offheap

import "golang.org/x/sys/unix"

// preferHugePages spares page faults, and TLB misses in hash tables. It is a
// hint, which a kernel without huge pages refuses harmlessly.
func preferHugePages(b []byte) { _ = unix.Madvise(b, unix.MADV_HUGEPAGE) }
