package commit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/storage"
)

// A Manifest describes an output that is ready to be published.
type Manifest struct {
	// Folder is the file system's ID of the folder that takes the parts. Wherever
	// that folder is found, it says how far publishing has got.
	Folder uint64
	Parts  []Part
}

// Publish makes the parts, with _SUCCESS, the target's contents, in one step.
func (s *Staging) Publish(t Target, parts []Part) error {
	manifest, err := s.Plan(parts)
	if err != nil {
		return err
	}
	return s.RollForward(t, manifest)
}

// Plan makes the folder that will be the output. It moves no part, so a master
// that dies before the manifest is recorded leaves them all to its successor.
func (s *Staging) Plan(parts []Part) (Manifest, error) {
	if err := checkNames(parts); err != nil {
		return Manifest{}, err
	}
	if err := s.FS.Mkdir(s.path(newName), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return Manifest{}, fmt.Errorf("assembling the output: %w", err)
	}
	info, err := s.FS.Stat(s.path(newName))
	return Manifest{info.ID, parts}, errors.Join(err, s.FS.SyncDir(s.Dir))
}

// Holds reports whether a part is there, as its attempt left it.
func (s *Staging) Holds(part Part) bool { return s.verify(part, s.path(part.staged())) == nil }

// RollForward publishes what a manifest describes, unless that has been done. It
// can be repeated from any point, by any master.
func (s *Staging) RollForward(t Target, m Manifest) error {
	// A second exchange would undo the first, so see which folder is which.
	if info, err := s.FS.Stat(t.Path); err == nil && info.ID == m.Folder {
		return s.FS.SyncDir(storage.Dir(t.Path))
	}
	if info, err := s.FS.Stat(s.path(newName)); err != nil || info.ID != m.Folder {
		return fmt.Errorf("the finished output is neither at %s nor in %s: it has been removed, or %w", t.Path, s.Dir, ErrNotShared)
	}
	if err := s.assemble(m.Parts); err != nil {
		return fmt.Errorf("assembling the output: %w", err)
	}
	return s.swap(t)
}

// assemble gathers the parts and _SUCCESS in one folder, still out of sight.
func (s *Staging) assemble(parts []Part) error {
	folders := foldersOf(parts)
	for _, folder := range folders {
		if err := s.FS.Mkdir(s.path(newName, folder), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	for _, part := range parts {
		if err := s.FS.Rename(s.path(part.staged()), s.path(newName, part.Name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := s.verify(part, s.path(newName, part.Name)); err != nil {
			return err
		}
	}
	marker, err := s.FS.Create(s.path(newName, successMarker))
	if err == nil {
		err = marker.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	for _, folder := range folders {
		if err := s.FS.SyncDir(s.path(newName, folder)); err != nil {
			return err
		}
	}
	return s.FS.SyncDir(s.path(newName))
}

// foldersOf returns the sub-folders that the parts need, each after its parent.
func foldersOf(parts []Part) []string {
	folders := map[string]bool{}
	for _, part := range parts {
		for dir := path.Dir(part.Name); dir != "." && !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	return slices.Sorted(maps.Keys(folders))
}

// checkNames refuses parts that cannot all be in one output.
func checkNames(parts []Part) error {
	taken := map[string]bool{}
	for _, part := range parts {
		if err := CheckName(part.Name); err != nil {
			return err
		}
		if taken[part.Name] {
			return fmt.Errorf("two tasks wrote the output file %s", part.Name)
		}
		taken[part.Name] = true
	}
	for _, folder := range foldersOf(parts) {
		if taken[folder] {
			return fmt.Errorf("the output has both a file and a folder named %s", folder)
		}
	}
	return nil
}

func (s *Staging) swap(t Target) error {
	// The job may have run for hours, so look again at what is there.
	replace, err := t.check()
	if err != nil {
		return err
	}
	if replace {
		err = s.replace(t)
	} else {
		err = s.FS.Rename(s.path(newName), t.Path)
	}
	if errors.Is(err, fs.ErrExist) {
		return t.exists()
	}
	if err == nil {
		err = s.FS.SyncDir(storage.Dir(t.Path))
	}
	if err != nil {
		return fmt.Errorf("publishing the output %s: %w", t.Name, err)
	}
	return nil
}

func (s *Staging) verify(part Part, path string) error {
	info, err := s.FS.Stat(path)
	if err == nil && info.Size != part.Size {
		err = fmt.Errorf("%s has %d bytes, where its task wrote %d", part.Name, info.Size, part.Size)
	}
	return err
}

// replace leaves the old output in the staging folder. The new one is no more open than that was.
func (s *Staging) replace(t Target) error {
	old, err := s.FS.Stat(t.Path)
	if err == nil {
		err = s.FS.Chmod(s.path(newName), old.Mode&^fs.ModeType)
	}
	if err != nil {
		return err
	}
	if err := s.FS.Exchange(s.path(newName), t.Path); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if err := s.FS.Mkdir(s.path(oldName), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := s.FS.Rename(t.Path, s.path(oldName, storage.Base(t.Path))); err != nil {
		return err
	}
	return s.FS.Rename(s.path(newName), t.Path)
}

// Print copies the parts to w, in the order given, until ctx ends.
func (s *Staging) Print(ctx context.Context, w io.Writer, parts []Part) error {
	for _, part := range parts {
		if path.Dir(part.Name) == SkippedFolder {
			continue
		}
		if err := s.verify(part, s.path(part.staged())); err != nil {
			return err
		}
		file, err := s.FS.Open(s.path(part.staged()))
		if err != nil {
			return err
		}
		stop := context.AfterFunc(ctx, func() { _ = file.Close() })
		_, err = io.Copy(w, file)
		stop()
		if err = errors.Join(err, file.Close()); err != nil {
			return fmt.Errorf("printing the output: %w", err)
		}
	}
	return nil
}
