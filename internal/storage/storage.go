// Package storage is the one interface through which jobs reach their input and
// output, and its implementation for local files.
package storage

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
)

// An FS is a file system. Its errors wrap those of package io/fs.
type FS interface {
	// Stat follows symbolic links.
	Stat(path string) (Info, error)
	// List returns a folder's entries by name. It does not follow symbolic links.
	List(dir string) ([]fs.DirEntry, error)
	// RealPath returns an absolute path that holds no symbolic links.
	RealPath(path string) (string, error)
	// IsMountPoint reports whether a folder is the top of a mounted file system.
	IsMountPoint(dir string) bool

	Open(path string) (Reader, error)
	// Create makes a file that does not exist yet, in a folder that does.
	Create(path string) (Writer, error)
	// Mkdir makes a folder that does not exist yet, in one that does.
	Mkdir(dir string, perm fs.FileMode) error
	MkdirAll(dir string) error
	RemoveAll(path string) error
	Chmod(path string, mode fs.FileMode) error

	// Rename moves a file or folder in one step, and never replaces another.
	Rename(from, to string) error
	// Exchange swaps two folders in one step, or returns errors.ErrUnsupported.
	Exchange(a, b string) error
	// SyncDir makes the changes to a folder's entries durable.
	SyncDir(dir string) error
	// TryLock locks the file at path, creating it if need be, until unlock is
	// called or the process dies. If another holds the lock, unlock is nil.
	TryLock(path string) (unlock func(), err error)
}

// A Reader is an open file. One that is not regular can only Read.
type Reader interface {
	io.ReadCloser
	io.ReaderAt
}

// A Writer is a new file.
type Writer interface {
	io.WriteCloser
	// Sync makes what has been written durable.
	Sync() error
}

// Info describes a file or folder.
type Info struct {
	Mode fs.FileMode
	// Mine says that the current user owns it.
	Mine bool
	Version
}

// A Version changes when a file is written to or replaced.
type Version struct {
	Size     int64
	Modified int64 // in nanoseconds
	// ID tells a file or folder from one that takes its place.
	ID uint64
}

// Stdio is the path that stands for standard input or output.
const Stdio = "-"

// StagingPrefix starts the name of each folder that holds a job's unfinished output.
const StagingPrefix = ".bobbin-staging-"

var scheme = regexp.MustCompile(`^(?i:file:/|[a-z][a-z0-9+.-]+://)`)

// Resolve returns the file system that a path or URI names, and the path in it.
func Resolve(settings *conf.Settings, typed string) (FS, string, error) {
	if typed == "" {
		return nil, "", errors.New("a path is empty")
	}
	if !scheme.MatchString(typed) {
		if root := conf.DefaultFS.Get(settings); typed != Stdio && strings.Trim(root, "/") != "file:" && root != "local" {
			return nil, "", settings.Invalid(conf.DefaultFS.Name,
				fmt.Errorf("%s would be there, and only local files are supported; write a file:/// path, or pass -D fs.defaultFS=file:///", typed))
		}
		return Local{}, typed, nil
	}
	name, rest, _ := strings.Cut(typed, ":")
	if !strings.EqualFold(name, "file") {
		return nil, "", fmt.Errorf("%s: there is no file system for %s://; only local files are supported", typed, name)
	}
	path, err := fromFileURI(rest, runtime.GOOS == "windows")
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", typed, err)
	}
	return Local{}, unescape(filepath.FromSlash(path)), nil
}

// unescape decodes the % escapes of a URI's path, but for the part that exists
// as typed: Hadoop takes a % as itself, and browsers and file managers as an escape.
func unescape(path string) string {
	if _, err := (Local{}).Stat(path); err == nil || !strings.Contains(path, "%") {
		return path
	}
	parent, name := filepath.Split(strings.TrimRight(path, string(filepath.Separator)))
	if decoded, err := url.PathUnescape(name); err == nil {
		name = decoded
	}
	return filepath.Join(unescape(parent), name)
}

var drive = regexp.MustCompile(`^/*([A-Za-z]:([/\\]|$))`)

// fromFileURI returns the path that follows "file:".
func fromFileURI(rest string, windows bool) (string, error) {
	if windows && drive.MatchString(rest) {
		return strings.TrimLeft(rest, "/"), nil
	}
	authority, ok := strings.CutPrefix(rest, "//")
	if !ok {
		return rest, nil
	}
	switch host, path, _ := strings.Cut(authority, "/"); {
	case host == "" || strings.EqualFold(host, "localhost"):
		return fromFileURI("/"+strings.TrimLeft(path, "/"), windows)
	case windows:
		return rest, nil // a network share
	default:
		return "", fmt.Errorf("%q is taken as a host; a local path starts file:///", host)
	}
}

// Contains reports whether the real path inner is the real path dir or lies below it.
func Contains(dir, inner string) bool {
	rest, ok := strings.CutPrefix(inner, strings.TrimSuffix(dir, string(filepath.Separator)))
	return ok && (rest == "" || rest[0] == filepath.Separator)
}

// Cause strips from err the operation and path, for a message that gives its own.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
