package commit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
)

// A Manifest describes an output that is ready to be published.
type Manifest struct {
	// Folder is the file system's ID of the folder that takes the parts. Wherever
	// that folder is found, it says how far publishing has got.
	Folder uint64
	Parts  []Part
}

// Publish makes the parts, with _SUCCESS, the target's contents.
func (s *Staging) Publish(t Target, parts []Part) error {
	manifest, err := s.Plan(parts)
	if err != nil {
		return err
	}
	return s.RollForward(t, manifest)
}

// Plan gets ready to publish. It moves no part, so a master
// that dies before the manifest is recorded leaves them all to its successor.
func (s *Staging) Plan(parts []Part) (Manifest, error) {
	if err := checkNames(parts); err != nil {
		return Manifest{}, err
	}
	id, err := s.method().plan()
	if err != nil {
		return Manifest{}, fmt.Errorf("assembling the output: %w", err)
	}
	return Manifest{id, parts}, nil
}

// Holds reports whether a part is there, as its attempt left it.
func (s *Staging) Holds(part Part) bool { return s.method().holds(part) }

// RollForward publishes what a manifest describes, unless that has been done. It
// can be repeated from any point, by any master.
func (s *Staging) RollForward(t Target, m Manifest) error {
	return s.method().rollForward(t, m)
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
		if err := checkName(part.Name); err != nil {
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

// Print copies the parts to w, in the order given, until ctx ends.
func (s *Staging) Print(ctx context.Context, w io.Writer, parts []Part) error {
	for _, part := range parts {
		if path.Dir(part.Name) == SkippedFolder {
			continue
		}
		if err := (folder{s}).verify(part, s.path(part.staged())); err != nil {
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
