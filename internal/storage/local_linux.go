package storage

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func accessed(stat *syscall.Stat_t) int64 { return stat.Atim.Nano() }

func renameExclusive(from, to string) error {
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
}

func renameSwap(a, b string) error {
	return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
}

func isMountPoint(dir string) bool {
	// Only statx knows a bind mount from the same device.
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, dir, 0, 0, &stat) == nil && stat.Attributes_mask&unix.STATX_ATTR_MOUNT_ROOT != 0 {
		return stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
	}
	return onOtherDeviceThanParent(dir)
}

// startWriteback is a hint. A failure to write shows when the file is synced.
func startWriteback(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
	// A large file reuses the pages of what has reached the disk. It would otherwise push the input
	// out of the cache, and take fresh pages, which in a virtual machine can cost more than the disk does.
	const kept, lag = 64 << 20, 16 << 20
	if offset > kept+lag {
		_ = unix.Fadvise(int(file.Fd()), kept, offset-kept-lag, unix.FADV_DONTNEED)
	}
}
