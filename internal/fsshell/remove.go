package fsshell

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/storage"
)

// refuseDeep refuses **, which to Hadoop is *, and here would reach what its user never meant.
func refuseDeep(args []string) error {
	for _, typed := range args {
		if input.IsDeep(filepath.ToSlash(typed)) {
			return fmt.Errorf("`%s': ** matches at every depth, so this command does not take it; use *", typed)
		}
	}
	return nil
}

// protect says why an item must not be removed or moved, if it must not.
func (s *shell) protect(i item) error {
	if name := path.Base(filepath.ToSlash(i.name)); name == "." || name == ".." {
		return errors.New("refusing . and ..; give the folder's name")
	}
	location, err := i.location()
	if err != nil {
		return err
	}
	holds := func(dir string, err error) bool {
		if err == nil {
			dir, err = storage.Local{}.RealPath(dir)
		}
		return err == nil && storage.Contains(location, dir)
	}
	_, root, rootErr := storage.Resolve(s.settings, "/")
	switch {
	case i.isDir() && !i.link && i.fs.IsMountPoint(location) || i.isLocal() && holds(root, rootErr):
		return errors.New("refusing the root of a file system")
	case !i.isLocal():
	case holds(os.Getwd()) || holds(os.UserHomeDir()):
		return errors.New("refusing a folder that is or holds the working folder or your home")
	case filepath.Dir(location) == filepath.Dir(filepath.Dir(location)) && !strings.HasPrefix(i.name, "file:"):
		return fmt.Errorf("it is at the top of this machine, and not of HDFS; if that is meant, write %s", storage.URI(location))
	}
	return nil
}

func (s *shell) rm(args []string) error {
	if err := refuseDeep(args); err != nil {
		return err
	}
	return s.eachTarget(args, func(i item) error {
		switch folder := i.isDir() && !i.link; {
		case !i.exists && s.has("f"):
			return nil
		case !i.exists:
			return fs.ErrNotExist
		case folder && !s.has("r") && !s.has("R"):
			return syscall.EISDIR
		}
		if err := s.protect(i); err != nil {
			return err
		}
		if trashed, err := s.trash(i); err != nil {
			return fmt.Errorf("it was not moved to the trash, which -skipTrash would pass by: %v", err) //nolint:errorlint // the cause is of another path
		} else if trashed {
			return nil
		}
		remove := i.fs.Remove
		if i.isDir() && !i.link {
			remove = i.fs.RemoveAll
		}
		if err := remove(i.path); err != nil {
			return err
		}
		s.println("Deleted " + i.name)
		return nil
	})
}

// trash moves an item to where Hadoop would, if the settings or the namenode ask for a trash.
func (s *shell) trash(i item) (moved bool, err error) {
	if s.has("skipTrash") {
		return false, nil
	}
	wanted := conf.TrashInterval.Get(s.settings) > 0
	if hdfs, ok := i.fs.(*storage.HDFS); ok && !wanted {
		wanted, err = hdfs.HasTrash(i.path)
	}
	if !wanted {
		return false, err
	}
	location, err := i.location()
	if err != nil {
		return false, err
	}
	root, home, err := s.homeOf(location)
	bin := storage.Join(home, ".Trash")
	if err != nil || storage.Contains(bin, location) {
		return false, err
	} else if storage.Contains(location, bin) {
		return false, errors.New("it holds the trash")
	}
	if err := i.fs.MkdirAll(home); err != nil {
		return false, err
	}
	if err := i.fs.Mkdir(bin, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return false, err
	}
	target := storage.Join(bin, "Current", strings.TrimPrefix(location, root))
	if err := i.fs.MkdirAll(storage.Dir(target)); err != nil {
		return false, err
	}
	if err = i.fs.Rename(i.path, target); errors.Is(err, fs.ErrExist) {
		target += fmt.Sprint(time.Now().UnixMilli())
		err = i.fs.Rename(i.path, target)
	}
	if err == nil {
		s.println(fmt.Sprintf("Moved: '%s' to trash at: %s", i.name, target))
	}
	return true, err
}

// homeOf returns the root of a real path's file system, and the user's home there.
func (s *shell) homeOf(location string) (root, home string, err error) {
	if root = storage.Root(location); root == "" {
		_, root, _ = storage.Resolve(s.settings, "/") // which may be a folder that stands in for HDFS
		if root, err = (storage.Local{}).RealPath(root); err != nil || root == filepath.Dir(root) || !storage.Contains(root, location) {
			if home, err = os.UserHomeDir(); err == nil {
				home, err = storage.Local{}.RealPath(home)
			}
			return filepath.VolumeName(location), home, err
		}
	}
	return root, storage.Join(root, "user", storage.User(s.settings)), nil
}

func (s *shell) rmdir(i item) error {
	if !i.isDir() || i.link {
		return syscall.ENOTDIR
	}
	err := s.protect(i)
	if err == nil {
		err = i.fs.Remove(i.path)
	}
	if errors.Is(err, syscall.ENOTEMPTY) && s.has("ignore-fail-on-non-empty") {
		return nil
	}
	return err
}
