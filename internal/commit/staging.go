package commit

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"

	"github.com/bobbin-mr/bobbin/internal/storage"
)

const (
	lockedPrefix = storage.StagingPrefix + "1-"
	lockName     = "lock"
	newName      = "new"
	oldName      = "old"
)

// A Staging is the folder in which a job's attempts write their parts.
type Staging struct {
	FS  storage.FS
	Dir string
	// Durable says that parts are synced as they are closed.
	Durable bool

	unlock func()
}

// Check clears what dead local jobs left beside the target, and says why the
// target cannot be a job's output, if it cannot.
func (t Target) Check() error {
	sweep(t.FS, storage.Dir(t.Path))
	replace, err := t.check()
	if err != nil || replace || storage.IsRemote(t.Path) {
		return err
	}
	if link, err := os.Lstat(t.Path); err == nil && link.Mode()&fs.ModeSymlink != 0 {
		return fmt.Errorf("output %s %w, as a symbolic link to nothing; remove it, or name a new folder", t.Name, ErrExists)
	}
	return nil
}

// Prepare checks the target, and makes a local job's staging folder. The caller must Discard it.
func (t Target) Prepare() (*Staging, error) {
	if err := t.Check(); err != nil {
		return nil, err
	}
	staging, err := stage(t.FS, storage.Dir(t.Path))
	if err != nil {
		return nil, t.unwritable(err)
	}
	staging.Durable = true
	return staging, nil
}

func (t Target) unwritable(err error) error {
	return fmt.Errorf("cannot write the output %s, which is built beside its place, in %s: %w; use a sub-folder of a folder that can be written",
		t.Name, storage.Dir(t.Path), storage.Cause(err))
}

// PrepareScratch makes a staging folder in dir, for output that will be printed.
func PrepareScratch(dir string) (*Staging, error) {
	sweep(storage.Local{}, dir)
	return stage(storage.Local{}, dir)
}

func stage(fsys storage.FS, parent string) (*Staging, error) {
	if err := fsys.MkdirAll(parent); err != nil {
		return nil, err
	}
	for {
		s := &Staging{FS: fsys, Dir: storage.Join(parent, lockedPrefix+rand.Text())}
		err := fsys.Mkdir(s.Dir, 0o700)
		if err != nil {
			return nil, err
		}
		if s.unlock, err = (storage.Local{}).TryLock(s.path(lockName)); s.unlock != nil {
			return s, nil
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, errors.Join(err, fsys.RemoveAll(s.Dir))
		}
		// Another job's sweep took the folder for a dead one before we locked it.
	}
}

func (s *Staging) path(names ...string) string {
	return storage.Join(s.Dir, names...)
}

// sweep discards the staging folders in dir whose locks are free. What cannot be
// cleared now waits for a later job.
func sweep(fsys storage.FS, dir string) {
	entries, _ := fsys.List(dir, lockedPrefix)
	for _, entry := range entries {
		if !entry.Mode.IsDir() || !entry.Mine {
			continue
		}
		s := &Staging{FS: fsys, Dir: storage.Join(dir, entry.Name)}
		if s.unlock, _ = (storage.Local{}).TryLock(s.path(lockName)); s.unlock != nil {
			_ = s.Discard()
		}
	}
}

// Discard removes the staging folder. If it holds an old output that was moved
// aside and never replaced, that is put back first.
func (s *Staging) Discard() error {
	err := s.restore()
	if err == nil {
		err = s.FS.RemoveAll(s.Dir)
		if runtime.GOOS == "windows" { // where an open lock file cannot be removed
			s.unlock()
			err = s.FS.RemoveAll(s.Dir)
		}
	}
	s.unlock()
	return err
}

func (s *Staging) restore() error {
	aside, err := s.FS.List(s.path(oldName), "")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	// Publishing takes new/ away, and only then is the old output unwanted.
	if _, statErr := s.FS.Stat(s.path(newName)); err != nil || errors.Is(statErr, fs.ErrNotExist) {
		return err
	}
	for _, old := range aside {
		from := s.path(oldName, old.Name)
		if err := s.FS.Rename(from, storage.Join(storage.Dir(s.Dir), old.Name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("the earlier output is in %s and could not be put back: %w", from, err)
		}
	}
	return nil
}
