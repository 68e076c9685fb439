package mapreduce

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/bobbin-mr/bobbin/internal/storage"
)

// Exists reports whether a file or folder exists. Path is taken literally, on
// the file system that a job with these settings would use.
func Exists(settings *Settings, path string) (bool, error) {
	fsys, path, err := storage.Resolve(settings.inner(), path)
	if err != nil {
		return false, err
	}
	if _, err = fsys.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Delete removes a file, or a folder with all that it holds, if it exists. It
// refuses one that holds the working folder. To replace a job's output only
// once the new one is ready, set mapreduce.output.overwrite instead.
func Delete(settings *Settings, path string) error {
	fsys, path, err := storage.Resolve(settings.inner(), path)
	if err != nil {
		return err
	}
	target, targetErr := fsys.RealPath(path)
	here, hereErr := storage.Local{}.RealPath(".")
	if targetErr == nil && hereErr == nil && storage.Contains(target, here) {
		return fmt.Errorf("%s is not deleted, since it holds the working folder", path)
	}
	return fsys.RemoveAll(path)
}
