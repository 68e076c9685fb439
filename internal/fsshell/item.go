package fsshell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/storage"
)

// An item is a path, which may not exist.
type item struct {
	// name is for messages and listings, and starts as it was typed.
	name string
	fs   storage.FS
	path string

	exists bool
	// link says that it is a symbolic link. Info is then its target's, if that exists.
	link bool
	storage.Info
}

func (i item) isDir() bool   { return i.Mode.IsDir() }
func (i item) isLocal() bool { return !storage.IsRemote(i.path) }

// size is 0 for a folder, as on HDFS.
func (i item) size() int64 {
	if i.isDir() {
		return 0
	}
	return i.Size
}

// reasons are Hadoop's words, most specific first.
var reasons = []struct {
	err  error
	text string
}{
	{syscall.ENOTEMPTY, "Directory is not empty"}, {syscall.ENOTDIR, "Is not a directory"}, {syscall.EISDIR, "Is a directory"},
	{fs.ErrNotExist, "No such file or directory"}, {fs.ErrExist, "File exists"},
}

// fail returns an error about the item, or nil if err is.
func (i item) fail(err error) error {
	if err == nil {
		return nil
	}
	if _, done := errors.AsType[itemError](err); done {
		return err
	}
	return itemError{i.name, err}
}

type itemError struct {
	name string
	err  error
}

func (e itemError) Unwrap() error { return e.err }

func (e itemError) Error() string {
	cause := storage.Cause(e.err)
	if link, ok := errors.AsType[*os.LinkError](cause); ok {
		cause = link.Err
	}
	text := cause.Error()
	for _, reason := range reasons {
		// A server's own account, such as of a missing bucket, says more.
		if errors.Is(cause, reason.err) && (errors.Unwrap(cause) == nil || text == reason.err.Error()) {
			text = reason.text
			break
		}
	}
	return fmt.Sprintf("`%s': %s", e.name, strings.Replace(text, "permission denied", "Permission denied", 1))
}

// look fills in what is at the item's path now.
func (i item) look() (item, error) {
	info, err := i.fs.Stat(i.path)
	i.Info, i.exists, i.link = info, err == nil, false
	if i.isLocal() {
		if own, ownErr := os.Lstat(i.path); ownErr == nil && own.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
			if i.link = true; err != nil {
				i.exists, i.Mode, i.Modified, err = true, own.Mode(), own.ModTime().UnixNano(), nil
			}
		}
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		err = nil
	}
	return i, i.fail(err)
}

// child returns an entry of a folder, without looking at it.
func (i item) child(name string) item {
	shown := name
	if i.name != "." {
		shown = strings.TrimSuffix(i.name, "/") + "/" + name
	}
	if i.isLocal() { // joining would cancel a link against a ".."
		return item{name: shown, fs: i.fs, path: strings.TrimSuffix(i.path, "/") + "/" + name}
	}
	return item{name: shown, fs: i.fs, path: storage.Join(i.path, name)}
}

func (i item) parent() item {
	dir := storage.Dir(i.path)
	if i.isLocal() {
		if dir, _ = filepath.Split(i.path); dir == "" {
			dir = "."
		}
	}
	return item{name: path.Dir(i.name), fs: i.fs, path: dir}
}

// location returns the item's real path, which for a link is that of the link itself.
func (i item) location() (string, error) {
	if i.exists && !i.link || !i.isLocal() {
		return i.fs.RealPath(i.path)
	}
	dir, err := i.fs.RealPath(i.parent().path)
	return filepath.Join(dir, filepath.Base(i.path)), err
}

func (s *shell) children(dir item) ([]item, error) {
	if err := context.Cause(s.ctx); err != nil {
		return nil, err
	}
	entries, err := dir.fs.List(dir.path, "")
	items := make([]item, len(entries))
	for n, entry := range entries {
		items[n] = dir.child(entry.Name)
		if items[n].exists, items[n].Info = true, entry.Info; entry.Mode&(fs.ModeSymlink|fs.ModeIrregular) != 0 && err == nil {
			items[n], err = items[n].look()
		}
	}
	return items, dir.fail(err)
}

// resolve returns the one path that was typed, whatever it holds.
func resolve(settings *conf.Settings, typed string) (item, error) {
	fsys, resolved, err := storage.Resolve(settings, typed)
	if err != nil {
		return item{}, err
	}
	// A final slash would have the system follow a link.
	if trimmed := filepath.FromSlash(strings.TrimRight(filepath.ToSlash(resolved), "/")); !storage.IsRemote(resolved) && trimmed != filepath.VolumeName(resolved) {
		resolved = trimmed
	}
	if trimmed := strings.TrimRight(typed, "/"); trimmed != "" && !strings.HasSuffix(trimmed, ":") {
		typed = trimmed
	}
	return item{name: typed, fs: fsys, path: resolved}.look()
}

// expand returns the path that was typed if it exists, else what it matches as a pattern, else it again.
func expand(settings *conf.Settings, typed string) ([]item, error) {
	literal, err := resolve(settings, typed)
	if literal.exists || literal.fs == nil || errors.Is(err, storage.ErrGaveUp) || !input.IsPattern(typed) {
		return []item{literal}, err
	}
	matches, err := input.Match(literal.fs, literal.path)
	if err != nil || len(matches.Names) == 0 {
		return []item{literal}, literal.fail(err)
	}
	dir := item{name: matches.Base, fs: literal.fs, path: matches.Base}
	if start, ok := strings.CutSuffix(filepath.ToSlash(literal.name), matches.Pattern); ok {
		dir.name = cmp.Or(start, ".")
	}
	items := make([]item, len(matches.Names))
	for n, name := range matches.Names {
		if items[n] = dir.child(name); matches.Known[name] != nil {
			items[n].exists, items[n].Info = true, *matches.Known[name]
		} else if items[n], err = items[n].look(); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// existing returns what the arguments name, and reports those that name nothing.
func (s *shell) existing(settings *conf.Settings, args []string) (all []item) {
	for _, typed := range args {
		items, err := expand(settings, typed)
		if err == nil && !items[0].exists {
			err = items[0].fail(fs.ErrNotExist)
		}
		if s.report(err); err == nil {
			all = append(all, items...)
		}
	}
	return all
}

func (s *shell) forEach(items []item, do func(item) error) {
	for _, i := range items {
		if s.ctx.Err() == nil {
			s.report(i.fail(do(i)))
		}
	}
}

// each makes a command of what it does to one item.
func each(do func(*shell, item) error) func(*shell, []string) error {
	return func(s *shell, args []string) error {
		s.forEach(s.existing(s.settings, args), func(i item) error { return do(s, i) })
		return nil
	}
}

// local returns settings in which a path with no scheme is this machine's.
func (s *shell) local() *conf.Settings {
	settings := s.settings.Clone()
	settings.Set(conf.DefaultFS.Name, conf.Entry{Value: "file:///"})
	return settings
}
