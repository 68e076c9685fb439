package commit

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/storage"
)

const scratchPrefix = storage.StagingPrefix + "scratch-"

// Scratch makes a hidden folder beside the target, for the outputs that a chain of
// jobs passes along, and returns its URI and how to remove it. If this process dies,
// a later job beside it does that.
//
// A cluster may run jobs as another OS user. So a local one is open to whoever
// knows its name, which is random, within a folder that others cannot list.
func (t Target) Scratch() (uri string, discard func() error, err error) {
	parent := storage.Dir(t.Path)
	sweep(t.FS, parent)
	s, err := stage(t.FS, parent, "")
	if err != nil {
		return "", nil, t.unwritable(err)
	}
	dir := s.path(scratchPrefix + rand.Text())
	if err = t.FS.Mkdir(dir, 0o777); err == nil && !storage.IsRemote(dir) {
		err = errors.Join(t.FS.Chmod(dir, 0o777), t.FS.Chmod(s.Dir, 0o711))
	}
	if err != nil {
		return "", nil, errors.Join(t.unwritable(err), s.Discard())
	}
	return storage.URI(dir), s.Discard, nil
}

// openUp lets the owner of a local scratch folder read and remove what a job is about to publish in it.
func (f folder) openUp(folders []string, parts []Part) (err error) {
	if storage.IsRemote(f.Dir) || !strings.HasPrefix(filepath.Base(filepath.Dir(f.Dir)), scratchPrefix) {
		return nil
	}
	set := func(name string, mode fs.FileMode) { err = errors.Join(err, f.FS.Chmod(f.path(newName, name), mode)) }
	for _, name := range append(folders, "") {
		set(name, 0o777)
	}
	for _, part := range parts {
		set(part.Name, 0o644)
	}
	return err
}
