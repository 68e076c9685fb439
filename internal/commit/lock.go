package commit

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bobbin-mr/bobbin/internal/storage"
)

// witness returns the local file that stands in for the lock of a staging folder on
// HDFS or S3. So only the same user on the same machine can prove its owner dead.
func witness(dir string) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(cache, "bobbin", "locks", storage.Base(dir))
}

// lockRemote locks a remote staging folder before it is made. If this machine has no
// place for the lock, the job runs without, and no later one can clear up after it.
func (s *Staging) lockRemote() {
	if path := witness(s.Dir); path != "" && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		s.unlock, _ = storage.Local{}.TryLock(path)
	}
}

// seize takes the lock of a staging folder whose owner has died, and reports whether it did.
func (s *Staging) seize() bool {
	path := s.path(lockName)
	if storage.IsRemote(s.Dir) {
		path = witness(s.Dir)
		if _, err := os.Stat(path); err != nil {
			return false
		}
	}
	s.unlock, _ = storage.Local{}.TryLock(path)
	return s.unlock != nil
}

// release frees the lock, if one is held. A witness goes only once its folder has.
func (s *Staging) release(gone bool) {
	if s.unlock == nil {
		return
	}
	if s.unlock(); gone && storage.IsRemote(s.Dir) {
		_ = os.Remove(witness(s.Dir)) // an empty file does no harm
	}
	s.unlock = nil
}

// lockLocal locks a local staging folder that has just been made. It reports false
// if another job's sweep has taken the folder for a dead one first.
func (s *Staging) lockLocal() (locked bool, err error) {
	s.unlock, err = storage.Local{}.TryLock(s.path(lockName))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return s.unlock != nil, err
}
