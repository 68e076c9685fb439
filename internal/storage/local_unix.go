//go:build unix

package storage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

func identify(info fs.FileInfo) (id uint64, mine bool) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, int(stat.Uid) == effectiveUser
}

var effectiveUser = os.Geteuid()

func onOtherDeviceThanParent(dir string) bool {
	var inner, outer syscall.Stat_t
	return syscall.Stat(dir, &inner) == nil && syscall.Stat(filepath.Dir(dir), &outer) == nil && inner.Dev != outer.Dev
}

// lacksFlag reports whether a file system refused a rename for its flag.
func lacksFlag(err error) bool {
	return errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}

func renameNew(from, to string) error {
	if err := renameExclusive(from, to); !lacksFlag(err) {
		return err
	}
	// What appears between these two calls is safe if it is another job's
	// output, since a rename never replaces a folder that has entries.
	if _, err := os.Lstat(to); err == nil {
		return syscall.EEXIST
	}
	return syscall.Rename(from, to)
}

func exchange(a, b string) error {
	if err := renameSwap(a, b); !lacksFlag(err) {
		return err
	}
	return errors.ErrUnsupported
}

func syncDir(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := folder.Sync(); !lacksFlag(err) { // some file systems cannot sync folders
		return err
	}
	return nil
}

// CreateScratch returns a private file in dir that vanishes when it is closed,
// or when the process dies.
func CreateScratch(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "bobbin-spill-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
