package commit

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
)

// Publish makes the parts, with _SUCCESS, the target's contents, in one step.
func (s *Staging) Publish(t Target, parts []Part) error {
	if err := s.assemble(parts); err != nil {
		return fmt.Errorf("assembling the output %s: %w", t.Name, err)
	}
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
		err = s.FS.SyncDir(filepath.Dir(t.Path))
	}
	if err != nil {
		return fmt.Errorf("publishing the output %s: %w", t.Name, err)
	}
	return nil
}

func (s *Staging) assemble(parts []Part) error {
	if err := s.FS.Mkdir(s.path(newName), 0o777); err != nil {
		return err
	}
	for _, part := range parts {
		if err := s.verify(part, s.path(part.staged())); err != nil {
			return err
		}
		if err := s.FS.Rename(s.path(part.staged()), s.path(newName, part.Name)); err != nil {
			return err
		}
	}
	marker, err := s.FS.Create(s.path(newName, successMarker))
	if err != nil {
		return err
	}
	if err := marker.Close(); err != nil {
		return err
	}
	return s.FS.SyncDir(s.path(newName))
}

func (s *Staging) verify(part Part, path string) error {
	info, err := s.FS.Stat(path)
	if err == nil && info.Size != part.Size {
		err = fmt.Errorf("%s has %d bytes, where its task wrote %d", part.Name, info.Size, part.Size)
	}
	return err
}

// replace leaves the old output in the staging folder.
func (s *Staging) replace(t Target) error {
	if err := s.FS.Exchange(s.path(newName), t.Path); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if err := s.FS.Mkdir(s.path(oldName), 0o700); err != nil {
		return err
	}
	if err := s.FS.Rename(t.Path, s.path(oldName, filepath.Base(t.Path))); err != nil {
		return err
	}
	return s.FS.Rename(s.path(newName), t.Path)
}

// Print copies the parts to w, in the order given.
func (s *Staging) Print(w io.Writer, parts []Part) error {
	for _, part := range parts {
		if err := s.verify(part, s.path(part.staged())); err != nil {
			return err
		}
		file, err := s.FS.Open(s.path(part.staged()))
		if err != nil {
			return err
		}
		_, err = io.Copy(w, file)
		if err = errors.Join(err, file.Close()); err != nil {
			return fmt.Errorf("printing the output: %w", err)
		}
	}
	return nil
}
