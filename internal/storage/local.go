package storage

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// Local is the operating system's files.
type Local struct{}

// Scheme implements FS.
func (Local) Scheme() string { return "file" }

// LocalBlockSize is the block size that Hadoop gives local files, and those on S3.
const LocalBlockSize = 32 << 20

func localInfo(stat fs.FileInfo) Info {
	info := Info{Mode: stat.Mode(), BlockSize: LocalBlockSize, Size: stat.Size(), Modified: stat.ModTime().UnixNano()}
	if !stat.IsDir() {
		info.Replication = 1
	}
	identify(stat, &info)
	return info
}

// Stat implements FS.
func (Local) Stat(path string) (Info, error) {
	stat, err := os.Stat(path)
	if err != nil {
		return Info{}, err
	}
	return localInfo(stat), nil
}

// List implements FS.
func (Local) List(dir, prefix string) (entries []Entry, err error) {
	names, err := os.ReadDir(dir)
	for _, name := range names {
		if !strings.HasPrefix(name.Name(), prefix) {
			continue
		}
		if stat, err := name.Info(); err == nil {
			entries = append(entries, Entry{name.Name(), localInfo(stat)})
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return entries, err
}

// RealPath implements FS.
func (Local) RealPath(path string) (string, error) {
	// Links are resolved first: making a path absolute would cancel a link against a "..".
	path, err := filepath.EvalSymlinks(path)
	if err != nil || filepath.IsAbs(path) {
		return path, err
	}
	if os.IsPathSeparator(path[0]) || filepath.VolumeName(path) != "" { // partly absolute, on Windows
		return filepath.Abs(path)
	}
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	return filepath.Join(here, path), err
}

// IsMountPoint implements FS.
func (Local) IsMountPoint(dir string) bool { return filepath.Dir(dir) == dir || isMountPoint(dir) }

// Open implements FS.
func (Local) Open(path string) (Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// OpenSection implements FS. The operating system reads ahead.
func (l Local) OpenSection(path string, _ Version, _, _ int64) (Reader, error) { return l.Open(path) }

// Put implements FS.
func (l Local) Put(path string, replace bool) (Writer, error) {
	return putByRename(l, path, replace, os.Rename)
}

// Create implements FS.
func (Local) Create(path string) (Writer, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	return &localWriter{File: file}, nil
}

// A localWriter has the disk work while the job does, which leaves little for Sync to wait for.
type localWriter struct {
	*os.File
	written, started int64
}

const writebackEvery = 8 << 20

func (w *localWriter) Write(p []byte) (int, error) {
	n, err := w.File.Write(p)
	if w.written += int64(n); w.written-w.started >= writebackEvery {
		startWriteback(w.File, w.started, w.written-w.started)
		w.started = w.written
	}
	return n, err
}

func (w *localWriter) Abort() {
	if !errors.Is(w.Close(), fs.ErrClosed) {
		_ = os.Remove(w.Name()) // the caller has an error of its own to report
	}
}

// Mkdir implements FS.
func (Local) Mkdir(dir string, perm fs.FileMode) error { return os.Mkdir(dir, perm) }

// MkdirAll implements FS.
func (Local) MkdirAll(dir string) error { return os.MkdirAll(dir, 0o777) }

// Remove implements FS.
func (Local) Remove(path string) error { return os.Remove(path) }

// RemoveAll implements FS.
func (Local) RemoveAll(path string) error { return os.RemoveAll(path) }

// Chmod implements FS.
func (Local) Chmod(path string, mode fs.FileMode) error { return os.Chmod(path, mode) }

// Rename implements FS.
func (Local) Rename(from, to string) error { return linkError("rename", from, to, renameNew(from, to)) }

// Exchange implements FS.
func (Local) Exchange(a, b string) error { return linkError("exchange", a, b, exchange(a, b)) }

func linkError(op, from, to string, err error) error {
	if err == nil {
		return nil
	}
	return &os.LinkError{Op: op, Old: from, New: to, Err: err}
}

// SyncDir implements FS.
func (Local) SyncDir(dir string) error { return syncDir(dir) }

// TryLock locks the file at path, creating it if need be, until unlock is
// called or the process dies. If another holds the lock, unlock is nil.
func (Local) TryLock(path string) (unlock func(), err error) {
	// NFS grants an exclusive lock only on a file that is open for writing.
	lock := flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR))
	if locked, err := lock.TryLock(); !locked {
		return nil, err
	}
	unlock = func() { _ = lock.Unlock() } // closing the file frees the lock in any case
	// The last holder may have deleted the file between our opening and locking it.
	held, heldErr := lock.Stat()
	named, namedErr := os.Stat(path)
	if heldErr != nil || namedErr != nil || !os.SameFile(held, named) {
		unlock()
		return nil, heldErr
	}
	return unlock, nil
}

// Locked reports whether someone holds TryLock's lock on the file at path.
func Locked(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	_ = lock.Close() // closing the file frees the lock in any case
	return err == nil && !free
}

// WriteFile replaces a private local file, durably and in one step.
func WriteFile(path string, data []byte) error {
	_, err := Install(filepath.Dir(path), func(w io.Writer) (string, error) {
		_, err := w.Write(data)
		return path, err
	})
	return err
}

// Install makes a private local file appear whole and durable. Fill writes it,
// in the folder temp, and returns the path that it should have.
func Install(temp string, fill func(io.Writer) (path string, err error)) (string, error) {
	file, err := os.CreateTemp(temp, ".new-")
	if err != nil {
		return "", err
	}
	path, err := fill(file)
	if err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name()) // the first error is the one to report
		return "", err
	}
	return path, syncDir(filepath.Dir(path))
}
