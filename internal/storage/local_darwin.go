package storage

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func accessed(stat *syscall.Stat_t) int64 { return stat.Atimespec.Nano() }

func renameExclusive(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }

func renameSwap(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }

func isMountPoint(dir string) bool { return onOtherDeviceThanParent(dir) }

func startWriteback(*os.File, int64, int64) {}
