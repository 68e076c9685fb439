package commit

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"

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
	// Shared says that all of an application's masters have this one folder.
	Shared bool

	output string // the name of the output, which lies beside it
	unlock func()
}

// A method is how parts are kept and published on one kind of file system.
type method interface {
	create(Part) (storage.Writer, error)
	holds(Part) bool
	plan() (folder uint64, err error)
	rollForward(Target, Manifest) error
	discard() error
}

func (s *Staging) method() method {
	switch fsys := s.FS.(type) {
	case nil:
		return nowhere{}
	case *storage.S3:
		return uploads{s, fsys}
	}
	return folder{s}
}

// Check clears what dead local jobs left beside the target, and says why the
// target cannot be a job's output, if it cannot.
func (t Target) Check() error {
	if t.FS == nil {
		return nil
	}
	sweep(t.FS, storage.Dir(t.Path))
	if bucket, ok := t.FS.(*storage.S3); ok {
		if _, err := bucket.Author(storage.Join(t.Path, claimName)); err == nil {
			return t.claimed()
		}
	}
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
	if err := t.Check(); err != nil || t.FS == nil {
		return new(Staging), err
	}
	staging, err := stage(t.FS, storage.Dir(t.Path), storage.Base(t.Path))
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
	return stage(storage.Local{}, dir, "")
}

func stage(fsys storage.FS, parent, output string) (*Staging, error) {
	for {
		s := &Staging{FS: fsys, Dir: storage.Join(parent, lockedPrefix+rand.Text()), output: output}
		if storage.IsRemote(parent) {
			s.lockRemote()
		}
		if u, ok := s.method().(uploads); ok {
			err := u.open()
			if err != nil {
				s.release(true)
			}
			return s, err
		}
		err := fsys.MkdirAll(parent)
		if err == nil {
			err = fsys.Mkdir(s.Dir, 0o700)
		}
		if err != nil {
			s.release(true)
			return nil, err
		}
		ready := true
		if storage.IsRemote(parent) {
			err = touch(fsys, s.path(lockName)) // which a folder that cannot take files refuses before any work
		} else {
			ready, err = s.lockLocal()
		}
		if err != nil {
			return nil, errors.Join(storage.Cause(err), s.Discard())
		} else if ready {
			return s, nil
		}
	}
}

func touch(fsys storage.FS, path string) error {
	file, err := fsys.Create(path)
	if err != nil {
		return err
	}
	return file.Close()
}

func (s *Staging) path(names ...string) string {
	return storage.Join(s.Dir, names...)
}

// sweep discards the staging folders in dir whose locks are free. What cannot be
// cleared now waits for a later job.
func sweep(fsys storage.FS, dir string) {
	entries, _ := fsys.List(dir, lockedPrefix)
	for _, entry := range entries {
		if s := (&Staging{FS: fsys, Dir: storage.Join(dir, entry.Name)}); entry.Mode.IsDir() && entry.Mine && s.seize() {
			_ = s.Discard()
		}
	}
}

// Discard removes the staging folder. If publishing was cut short, it first sees
// to it that the output is whole, or is not there.
func (s *Staging) Discard() error {
	err := s.method().discard()
	s.release(err == nil)
	return err
}
