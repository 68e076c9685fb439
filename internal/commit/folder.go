package commit

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/storage"
)

// A folder is staging where a folder can be renamed: locally, and on HDFS.
type folder struct{ *Staging }

func (f folder) create(part Part) (storage.Writer, error) {
	if f.FS.Scheme() == "hdfs" && strings.Contains(part.Name, ":") { // which would otherwise show only as it is published
		return nil, errors.New("HDFS allows no colon in a name")
	}
	return f.FS.Create(f.path(part.staged()))
}

func (f folder) holds(part Part) bool { return f.verify(part, f.path(part.staged())) == nil }

// plan makes the folder that will be the output.
func (f folder) plan() (uint64, error) {
	if err := f.FS.Mkdir(f.path(newName), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return 0, err
	}
	info, err := f.FS.Stat(f.path(newName))
	return info.ID, errors.Join(err, f.FS.SyncDir(f.Dir))
}

func (f folder) rollForward(t Target, m Manifest) error {
	// A second exchange would undo the first, so see which folder is which.
	if info, err := f.FS.Stat(t.Path); err == nil && info.ID == m.Folder {
		return f.FS.SyncDir(storage.Dir(t.Path))
	}
	if info, err := f.FS.Stat(f.path(newName)); err != nil || info.ID != m.Folder {
		return fmt.Errorf("the finished output is neither at %s nor in %s: it has been removed, or %w", t.Path, f.Dir, ErrNotShared)
	}
	if err := f.assemble(m.Parts); err != nil {
		return fmt.Errorf("assembling the output: %w", err)
	}
	return f.swap(t)
}

// assemble gathers the parts and _SUCCESS in one folder, still out of sight.
func (f folder) assemble(parts []Part) error {
	folders := foldersOf(parts)
	for _, folder := range folders {
		if err := f.FS.Mkdir(f.path(newName, folder), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	for _, part := range parts {
		if err := f.FS.Rename(f.path(part.staged()), f.path(newName, part.Name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := f.verify(part, f.path(newName, part.Name)); err != nil {
			return err
		}
	}
	if err := touch(f.FS, f.path(newName, successMarker)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := f.openUp(folders, parts); err != nil {
		return err
	}
	for _, folder := range folders {
		if err := f.FS.SyncDir(f.path(newName, folder)); err != nil {
			return err
		}
	}
	return f.FS.SyncDir(f.path(newName))
}

func (f folder) swap(t Target) error {
	// The job may have run for hours, so look again at what is there.
	replace, err := t.check()
	if err != nil {
		return err
	}
	if replace {
		err = f.replace(t)
	} else {
		err = f.FS.Rename(f.path(newName), t.Path)
	}
	if errors.Is(err, fs.ErrExist) {
		return t.exists()
	}
	if err == nil {
		err = f.FS.SyncDir(storage.Dir(t.Path))
	}
	if err != nil {
		return fmt.Errorf("publishing the output %s: %w", t.Name, err)
	}
	return nil
}

func (f folder) verify(part Part, path string) error {
	info, err := f.FS.Stat(path)
	if err == nil && info.Size != part.Size {
		err = fmt.Errorf("%s has %d bytes, where its task wrote %d", part.Name, info.Size, part.Size)
	}
	return err
}

// replace leaves the old output in the staging folder. The new one is no more open than that was.
func (f folder) replace(t Target) error {
	old, err := f.FS.Stat(t.Path)
	if err == nil {
		err = f.FS.Chmod(f.path(newName), old.Mode&^fs.ModeType)
	}
	if err != nil {
		return err
	}
	if err := f.FS.Exchange(f.path(newName), t.Path); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if err := f.FS.Mkdir(f.path(oldName), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := f.FS.Rename(t.Path, f.path(oldName, storage.Base(t.Path))); err != nil {
		return err
	}
	return f.FS.Rename(f.path(newName), t.Path)
}

// discard first puts back an old output that was moved aside and never replaced.
func (f folder) discard() error {
	if err := f.restore(); err != nil {
		return err
	}
	err := f.FS.RemoveAll(f.Dir)
	if runtime.GOOS == "windows" && !storage.IsRemote(f.Dir) { // where an open lock file cannot be removed
		f.release(false)
		err = f.FS.RemoveAll(f.Dir)
	}
	return err
}

func (f folder) restore() error {
	aside, err := f.FS.List(f.path(oldName), "")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	// Publishing takes new/ away, and only then is the old output unwanted.
	if _, statErr := f.FS.Stat(f.path(newName)); err != nil || errors.Is(statErr, fs.ErrNotExist) {
		return err
	}
	for _, old := range aside {
		from := f.path(oldName, old.Name)
		if err := f.FS.Rename(from, storage.Join(storage.Dir(f.Dir), old.Name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("the earlier output is in %s and could not be put back: %w", from, err)
		}
	}
	return nil
}
