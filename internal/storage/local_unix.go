//go:build unix

package storage

import (
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
)

func identify(file fs.FileInfo, info *Info) {
	stat := file.Sys().(*syscall.Stat_t)
	info.ID, info.Mine, info.Accessed = stat.Ino, int(stat.Uid) == effectiveUser, accessed(stat)
	info.Owner = nameOf(&userNames, stat.Uid, func(id string) string {
		if u, err := user.LookupId(id); err == nil {
			return u.Username
		}
		return id
	})
	info.Group = nameOf(&groupNames, stat.Gid, func(id string) string {
		if g, err := user.LookupGroupId(id); err == nil {
			return g.Name
		}
		return id
	})
}

var userNames, groupNames sync.Map

func nameOf(known *sync.Map, id uint32, lookUp func(id string) string) string {
	name, ok := known.Load(id)
	if !ok {
		name = lookUp(strconv.FormatUint(uint64(id), 10))
		known.Store(id, name)
	}
	return name.(string)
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
