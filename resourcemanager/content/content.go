// Package content keeps, on one resource manager's disk, what is too large for
// Raft's log: executables, jobs' files, sealed secrets and reports.
//
// An item is a file named by its SHA-256, in a folder for each user, so knowing
// the hash of someone else's grants nothing. Items never change, so copying them
// between members needs no order; the log says which ones must be kept.
package content

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// An Item is a piece of a user's content.
type Item = state.Item

// What no application needs is kept for a while, so that a job which runs again
// uploads nothing. A fresh item is safe in any case: its submission is on its way.
const (
	spareAge   = 48 * time.Hour
	spareBytes = 10 << 30
	spareItems = 10_000
	fresh      = 30 * time.Minute
)

// ErrTooLarge is the error for content over wire.MaxItem.
var ErrTooLarge = fmt.Errorf("a file may not pass %d GiB", wire.MaxItem>>30)

// A Store is safe for concurrent use.
type Store struct {
	dir, temp string
	mu        sync.Mutex // makes Has and the removal of an idle item exclusive
}

// Open opens the store in dir.
func Open(dir string) (*Store, error) {
	s := &Store{dir: dir, temp: filepath.Join(dir, ".incoming")}
	return s, errors.Join(os.RemoveAll(s.temp), os.MkdirAll(s.temp, 0o700))
}

// Path returns where an item is, if it is here.
func (s *Store) Path(item Item) (string, error) {
	if !wire.IsWord(item.User) || !wire.IsDigest(item.Digest) {
		return "", fmt.Errorf("%.80q is not an item's digest: %w", item.Digest, fs.ErrNotExist)
	}
	// The folder is in hex, since some file systems take two names that differ in case for one.
	return filepath.Join(s.dir, hex.EncodeToString([]byte(item.User)), item.Digest), nil
}

// Has reports whether an item is here, and makes it fresh if so.
func (s *Store) Has(item Item) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	path, err := s.Path(item)
	return err == nil && os.Chtimes(path, time.Time{}, time.Now()) == nil
}

// Put stores what r holds, durably. If item has a digest, the content must match it.
func (s *Store) Put(item Item, r io.Reader) (Item, error) {
	_, err := storage.Install(s.temp, func(w io.Writer) (string, error) {
		hash := sha256.New()
		n, err := io.Copy(io.MultiWriter(w, hash), io.LimitReader(r, wire.MaxItem+1))
		switch digest := hex.EncodeToString(hash.Sum(nil)); {
		case err != nil:
			return "", err
		case n > wire.MaxItem:
			return "", ErrTooLarge
		case item.Digest != "" && item.Digest != digest:
			return "", fmt.Errorf("the copy of %s is damaged", item.Digest)
		default:
			item.Digest = digest
		}
		path, err := s.Path(item)
		if err == nil && os.Mkdir(filepath.Dir(path), 0o700) == nil {
			err = storage.Local{}.SyncDir(s.dir)
		}
		return path, err
	})
	return item, err
}

// Remove destroys an item, if it is here.
func (s *Store) Remove(item Item) {
	if path, err := s.Path(item); err == nil {
		_ = os.Remove(path) // Collect tries again
	}
}

// Collect removes the spare items beyond the limits, the longest unused first.
func (s *Store) Collect(needed map[Item]bool, now time.Time) {
	type spare struct {
		path string
		fs.FileInfo
	}
	var spares []spare
	folders, _ := os.ReadDir(s.dir) // what cannot be listed now waits for the next time
	for _, folder := range folders {
		user, _ := hex.DecodeString(folder.Name())
		files, _ := os.ReadDir(filepath.Join(s.dir, folder.Name()))
		for _, file := range files {
			if info, err := file.Info(); err == nil && !strings.HasPrefix(file.Name(), ".") && !needed[Item{User: string(user), Digest: file.Name()}] {
				spares = append(spares, spare{filepath.Join(s.dir, folder.Name(), file.Name()), info})
			}
		}
	}
	slices.SortFunc(spares, func(a, b spare) int { return b.ModTime().Compare(a.ModTime()) })
	var bytes int64
	for i, item := range spares {
		bytes += item.Size()
		if age := now.Sub(item.ModTime()); age > spareAge || age > fresh && (bytes > spareBytes || i >= spareItems) {
			s.removeIfIdle(item.path, item.ModTime())
		}
	}
}

func (s *Store) removeIfIdle(path string, since time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if info, err := os.Stat(path); err == nil && info.ModTime().Equal(since) {
		_ = os.Remove(path) // the next time will do
	}
}
