package input

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bobbin-mr/bobbin/internal/storage"
)

const globChars = `*?[{\`

// manyStars matches an escape, or three or more stars. Those mean what one does,
// but at the end of a pattern the matcher would have them take a character.
var manyStars = regexp.MustCompile(`(\\.)|(\*)\*\*+`)

// addGlob adds what a pattern matches. As in Hadoop, a folder that matches is
// read whole, and a match is hidden by its last name alone. A pattern with **
// matches only files.
func (l *lister) addGlob(typed string) error {
	base, pattern := l.splitGlob(typed)
	pattern = manyStars.ReplaceAllString(pattern, "$1$2")
	noMatch := fmt.Errorf("%w: the pattern %s matches 0 files", ErrMissing, typed)
	if !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf("%w: %s, and it is not a valid pattern", ErrMissing, typed)
	}
	root, err := l.fs.RealPath(base)
	if err != nil {
		return noMatch
	}
	matched := false
	if IsDeep(pattern) {
		err = l.addFolder(base, root, func(name string) bool {
			ok := doublestar.MatchUnvalidated(pattern, relativeTo(base, name))
			matched = matched || ok
			return ok
		})
	} else {
		matched, err = l.addMatches(base, root, pattern)
	}
	if err == nil && !matched {
		return noMatch
	}
	return err
}

// relativeTo returns, with slashes, what was joined onto base.
func relativeTo(base, name string) string {
	if storage.IsRemote(base) {
		return strings.TrimPrefix(name[len(storage.Join(base)):], "/")
	}
	relative, _ := filepath.Rel(base, name)
	return filepath.ToSlash(relative)
}

// splitGlob cuts off the leading folders that exist as typed, whatever they hold.
func (l *lister) splitGlob(typed string) (base, pattern string) {
	root, native := storage.Root(typed), func(path string) string { return path }
	if root == "" {
		typed, native = filepath.ToSlash(typed), filepath.FromSlash
		base, pattern = ".", typed
	} else {
		base, pattern = root+"/", typed[len(root)+1:]
	}
	for i, c := range typed {
		if c != '/' || i <= len(root) && root != "" || i == len(typed)-1 {
			continue
		}
		if info, err := l.fs.Stat(typed[:i+1]); err == nil && info.Mode.IsDir() {
			base, pattern = native(typed[:i+1]), typed[i+1:]
		}
	}
	return base, path.Clean(pattern)
}

// IsDeep reports whether a pattern, with slashes, matches at every depth.
func IsDeep(pattern string) bool { return slices.Contains(strings.Split(pattern, "/"), "**") }

// glob returns the sorted matches in a folder, and what listings said of them if that can be trusted.
func glob(fsys storage.FS, root, pattern string, options ...doublestar.GlobOption) ([]string, map[string]*storage.Info, error) {
	g := globFS{fs: fsys, root: root, prefix: pattern[:strings.IndexAny(pattern+"/", globChars+"/")]}
	if storage.IsRemote(root) { // where no folder on the way is a link
		g.listed = map[string]*storage.Info{}
	}
	matches, err := doublestar.Glob(g, pattern, append(options, doublestar.WithFailOnIOErrors())...)
	slices.Sort(matches)
	return slices.Compact(matches), g.listed, err
}

func (l *lister) addMatches(base, root, pattern string) (matched bool, err error) {
	matches, listed, err := glob(l.fs, root, pattern)
	if err != nil {
		return false, fmt.Errorf("matching %s: %w", storage.Join(base, pattern), err)
	}
	for _, match := range matches {
		named := path.Base(match) == path.Base(pattern)
		if strings.Contains(match, storage.StagingPrefix) || !named && l.skipHidden(path.Base(match)) {
			continue
		}
		matched = true
		if err := l.addFound(storage.Join(base, match), storage.Join(root, match), listed[match], nil); err != nil {
			return true, err
		}
	}
	return matched, nil
}

// globFS is as much of an fs.FS as matching needs.
type globFS struct {
	fs   storage.FS
	root string
	// prefix starts every name in the root that can match.
	prefix string
	// listed, unless it is nil, keeps what listings have said, to spare a request for each match.
	listed map[string]*storage.Info
}

func (globFS) Open(string) (fs.File, error) { return nil, errors.ErrUnsupported }

func (g globFS) ReadDir(name string) ([]fs.DirEntry, error) {
	prefix := ""
	if name == "." {
		prefix = g.prefix
	}
	entries, err := g.fs.List(storage.Join(g.root, name), prefix)
	listed := make([]fs.DirEntry, len(entries))
	for i, entry := range entries {
		if listed[i] = fs.FileInfoToDirEntry(globInfo{name: entry.Name, mode: entry.Mode}); g.listed != nil {
			g.listed[path.Join(name, entry.Name)] = &entries[i].Info
		}
	}
	return listed, absentIfNoFolder(err)
}

func (g globFS) Stat(name string) (fs.FileInfo, error) {
	if info := g.listed[name]; info != nil {
		return globInfo{name: path.Base(name), mode: info.Mode}, nil
	}
	info, err := g.fs.Stat(storage.Join(g.root, name))
	return globInfo{name: path.Base(name), mode: info.Mode}, absentIfNoFolder(err)
}

func absentIfNoFolder(err error) error {
	if errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) {
		return fs.ErrNotExist
	}
	return err
}

// globInfo is as much of an fs.FileInfo as matching needs.
type globInfo struct {
	fs.FileInfo
	name string
	mode fs.FileMode
}

func (i globInfo) Name() string      { return i.name }
func (i globInfo) Mode() fs.FileMode { return i.mode }
func (i globInfo) IsDir() bool       { return i.mode.IsDir() }
