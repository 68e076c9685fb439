// Package commit makes a job's output appear once, whole, or not at all.
//
// Attempts write their parts in a hidden staging folder beside the output:
//
//	.bobbin-staging-1-XXXX/    1 is the version of this layout
//		lock                   held by the job's process while it lives
//		ATTEMPT.PART           each attempt's files
//		new/                   the winning parts and _SUCCESS, as they are published
//		old/NAME               an output being replaced, where folders cannot be exchanged
//
// Publishing renames new/ to the output's name, so a job that fails or is
// killed leaves no output folder. Hadoop's committers move files into a visible
// folder one by one, and a failure there leaves half a result that blocks the rerun.
// S3 has no rename, and a layout of its own: see uploads.
package commit

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/storage"
)

// ErrExists is wrapped by the error for an output that is already there.
var ErrExists = errors.New("already exists")

// A Target is where a job's output will appear. The zero value is that of a job with none.
type Target struct {
	FS        storage.FS
	Name      string // as the user wrote it
	Path      string // the real path
	Overwrite bool
}

// Locate returns the target that a path or URI names. It changes nothing.
func Locate(settings *conf.Settings, typed string) (Target, error) {
	if typed == "" {
		return Target{}, nil
	}
	fsys, name, err := storage.Resolve(settings, typed)
	if err != nil {
		return Target{}, err
	}
	t := Target{FS: fsys, Name: name, Overwrite: conf.Overwrite.Get(settings)}
	if t.Path, err = realPath(fsys, name); err != nil {
		return t, fmt.Errorf("output %s: %w", name, storage.Cause(err))
	}
	return t, nil
}

// realPath resolves the part of a path that exists.
func realPath(fsys storage.FS, path string) (string, error) {
	resolved, err := fsys.RealPath(path)
	if clean := storage.Join(path); errors.Is(err, fs.ErrNotExist) && storage.Dir(clean) != clean {
		parent, err := realPath(fsys, storage.Dir(clean))
		return storage.Join(parent, storage.Base(clean)), err
	}
	return resolved, err
}

// check reports whether there is an output to replace, or why the target cannot be written.
func (t Target) check() (replace bool, err error) {
	info, err := t.FS.Stat(t.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("output %s: %w", t.Name, storage.Cause(err))
	case !info.Mode.IsDir():
		return false, fmt.Errorf("output %s %w and is not a folder; the output must be a new folder", t.Name, ErrExists)
	case t.FS.IsMountPoint(t.Path):
		return false, fmt.Errorf("output %s %w and is a mount point or a root, which cannot be replaced; use a sub-folder, such as %s", t.Name, ErrExists, t.subFolder())
	}
	notOutput := t.checkIsOutput()
	switch {
	case notOutput != nil:
		return false, fmt.Errorf("output directory %s %w, and -overwrite does not replace it, since %w; name a new folder, such as the sub-folder %s",
			t.Name, ErrExists, notOutput, t.subFolder())
	case !t.Overwrite:
		return false, t.exists()
	}
	return true, nil
}

func (t Target) exists() error {
	return fmt.Errorf("output directory %s %w; pass -overwrite to replace it once the job succeeds, or name a new folder", t.Name, ErrExists)
}

func (t Target) subFolder() string { return storage.Join(t.Name, "out") }

const successMarker = "_SUCCESS"

// outputFile matches what Bobbin, Hadoop or a file manager leaves in an output folder.
var outputFile = regexp.MustCompile(`^((.+-[mr]-|part-)\d{5,}(_\d+)?(\.\w+)*|_partition\.lst|_(common_)?metadata|\..+\.crc|\.DS_Store)$`)

// checkIsOutput returns an error unless the folder is empty or wholly a job's output.
func (t Target) checkIsOutput() error {
	empty, finished := true, false
	err := t.walk("", func(name string, info storage.Info) error {
		if name == claimName {
			return nil
		}
		empty, finished = false, finished || name == successMarker
		// A _SUCCESS further down marks another job's output.
		if !info.Mode.IsDir() && (!info.Mode.IsRegular() || name != successMarker && !outputFile.MatchString(path.Base(name))) {
			return fmt.Errorf("it holds %s, which is not a job's output", name)
		}
		return nil
	})
	if err == nil && !empty && !finished {
		return fmt.Errorf("it has no %s, so it is not a finished job's output", successMarker)
	}
	return err
}

// walk visits all that is below a sub-folder of the target, by paths within the target.
func (t Target) walk(dir string, visit func(name string, info storage.Info) error) error {
	entries, err := t.FS.List(storage.Join(t.Path, dir), "")
	if err != nil {
		return fmt.Errorf("it cannot be read: %w", storage.Cause(err))
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		if err = visit(name, entry.Info); err == nil && entry.Mode.IsDir() {
			err = t.walk(name, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
