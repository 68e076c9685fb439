// Package storage is the one interface through which jobs reach their input and
// output, and its implementations for local files, HDFS and S3.
//
// A local path is the operating system's. A remote path is a whole URI, with
// slashes on every system and no escapes, so it names its file system wherever it
// is sent or shown. Join, Dir and Base work on both, which package filepath does not.
package storage

import (
	"errors"
	"io"
	"io/fs"
)

// An FS is a file system. It is safe for concurrent use, and its errors wrap those
// of package io/fs. What it cannot do is errors.ErrUnsupported.
type FS interface {
	// Scheme is file, hdfs or s3a.
	Scheme() string

	// Stat follows symbolic links.
	Stat(path string) (Info, error)
	// List returns, by name, a folder's entries whose names start with prefix. It
	// does not follow symbolic links.
	List(dir, prefix string) ([]Entry, error)
	// RealPath returns an absolute path that holds no symbolic links.
	RealPath(path string) (string, error)
	// IsMountPoint reports whether a folder is the top of a mounted file system.
	IsMountPoint(dir string) bool

	Open(path string) (Reader, error)
	// OpenSection opens a file that was listed, for a caller that will read length
	// bytes from offset, in order, and may read others. A remote file system fetches
	// those ahead, and fails with ErrChanged sooner than read another version.
	OpenSection(path string, listed Version, offset, length int64) (Reader, error)

	// Create makes a file that does not exist yet, in a folder that does, or on S3 in any.
	Create(path string) (Writer, error)
	// Put writes a file, in a folder that exists, that appears whole when it is closed.
	Put(path string, replace bool) (Writer, error)
	// Mkdir makes a folder that does not exist yet, in one that does.
	Mkdir(dir string, perm fs.FileMode) error
	MkdirAll(dir string) error
	// Remove removes a file, or an empty folder. One that is not is syscall.ENOTEMPTY.
	Remove(path string) error
	RemoveAll(path string) error
	Chmod(path string, mode fs.FileMode) error

	// Rename moves a file or folder, and never replaces another. It takes one
	// step, except on S3, which copies each file and then deletes it.
	Rename(from, to string) error
	// Exchange swaps two folders in one step.
	Exchange(a, b string) error
	// SyncDir makes the changes to a folder's entries durable.
	SyncDir(dir string) error
}

// A Reader is an open file. One that is not regular can only Read. ReadAt may be
// called concurrently.
type Reader interface {
	io.ReadCloser
	io.ReaderAt
}

// A Writer is a new file, which must be closed or aborted.
type Writer interface {
	io.WriteCloser
	// Sync has what has been written be durable by the time that Close returns.
	Sync() error
	// Abort removes the file. It does nothing after Close.
	Abort()
}

// Info describes a file or folder.
type Info struct {
	Mode fs.FileMode
	// Mine says that the current user owns it.
	Mine         bool
	Owner, Group string
	// Replication is 0 for a folder.
	Replication int
	BlockSize   int64
	Accessed    int64 // in nanoseconds
	Version
}

// An Entry is a file, folder or link in a folder.
type Entry struct {
	Name string
	Info
}

// A Version changes when a file is written to or replaced.
type Version struct {
	Size     int64
	Modified int64 // in nanoseconds
	// ID tells a file or folder from one that takes its place, on this machine.
	ID uint64
	// Tag does so for a remote file, on any machine.
	Tag string
}

// ErrChanged is wrapped by the error for a file that is not as it was listed.
var ErrChanged = errors.New("changed while the job was reading it")

// Stdio is the path that stands for standard input or output.
const Stdio = "-"

// StagingPrefix starts the name of each folder that holds a job's unfinished output.
const StagingPrefix = ".bobbin-staging-"

// CopyTo writes all of a file to a writer.
func CopyTo(to io.Writer, fsys FS, path string) error {
	from, err := fsys.Open(path)
	if err != nil {
		return err
	}
	defer from.Close() //nolint:errcheck // it was only read
	_, err = io.Copy(to, from)
	return err
}

var errRoot = errors.New("it is the root of its file system")

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

// Cause strips from err the operation and path, for a message that gives its own.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
