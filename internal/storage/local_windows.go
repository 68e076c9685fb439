package storage

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/windows"
)

// identify goes by the time of creation, since a file's index needs an open handle.
func identify(file fs.FileInfo, info *Info) {
	data := file.Sys().(*syscall.Win32FileAttributeData)
	info.ID, info.Mine, info.Accessed = uint64(data.CreationTime.Nanoseconds()), true, data.LastAccessTime.Nanoseconds()
	info.Owner, info.Group = os.Getenv("USERNAME"), os.Getenv("USERDOMAIN")
}

func isMountPoint(dir string) bool {
	info, err := os.Lstat(dir)
	return err == nil && info.Mode()&fs.ModeIrregular != 0
}

func renameNew(from, to string) error {
	source, err := windows.UTF16PtrFromString(from)
	if err != nil {
		return err
	}
	target, err := windows.UTF16PtrFromString(to)
	if err != nil {
		return err
	}
	return windows.MoveFileEx(source, target, windows.MOVEFILE_WRITE_THROUGH)
}

func exchange(_, _ string) error { return errors.ErrUnsupported }

// syncDir has nothing to do, since renames are written through.
func syncDir(string) error { return nil }

func startWriteback(*os.File, int64, int64) {}

// CreateScratch returns a private file in dir that vanishes when it is closed,
// or when the process dies.
func CreateScratch(dir string) (*os.File, error) {
	path := filepath.Join(dir, "bobbin-spill-"+rand.Text())
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}
