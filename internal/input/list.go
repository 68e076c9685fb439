// Package input finds a job's files, cuts them into splits and reads their lines.
//
// The listing and the splits are fixed when a job is submitted, together with
// each file's version. A task that finds another version fails the job, since
// its splits would no longer fit together.
package input

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/storage"
)

// A File is one file of input.
type File struct {
	FS   storage.FS
	Name string // as the user would write it
	Path string // the same from any folder
	storage.Version
	// BlockSize is the size of the blocks that it is stored in.
	BlockSize int64
	// Stream marks a pipe or device, which has no size and is read once.
	Stream bool
}

// Open opens the split's file, which a remote file system then reads ahead, as it was listed.
func (s Split) Open() (storage.Reader, error) {
	return s.FS.OpenSection(s.Path, s.Version, s.Offset, s.Length)
}

// A Listing is all of a job's input.
type Listing struct {
	// Sources holds the files for each of the job's mappers.
	Sources [][]File
	// Hidden counts the files and folders skipped for their names.
	Hidden   int
	Warnings []string
}

// Size returns the number of files and their bytes, and whether a stream adds unknown bytes.
func (l *Listing) Size() (files int, bytes int64, streams bool) {
	for _, source := range l.Sources {
		for _, file := range source {
			files, bytes, streams = files+1, bytes+file.Size, streams || file.Stream
		}
	}
	return files, bytes, streams
}

// ErrMissing is wrapped by the error for a path or pattern that names nothing.
var ErrMissing = errors.New("input path does not exist")

// List finds the files of each source, which is a list of paths as they were
// typed. Output is the real path of the job's output, which is left out where
// it lies within an input folder, and refused where it holds an input.
func List(ctx context.Context, settings *conf.Settings, sources [][]string, output string) (*Listing, error) {
	l := &lister{
		ctx: ctx, settings: settings, output: output, streams: map[string]bool{},
		recursive: conf.Recursive.Get(settings),
	}
	var errs []error
	for _, paths := range sources {
		l.files = nil
		for _, typed := range paths {
			errs = append(errs, l.addList(typed)...)
		}
		l.Sources = append(l.Sources, l.files)
	}
	return &l.Listing, errors.Join(errs...)
}

type lister struct {
	Listing
	ctx       context.Context
	settings  *conf.Settings
	output    string
	recursive bool

	fs      storage.FS // of the path at hand
	files   []File     // of the source at hand
	folders []string   // the real paths of those being walked
	streams map[string]bool
	ahead   sync.Map // folders' entries, by path
}

// maxCommas is how many commas a name in a comma list may itself hold.
const maxCommas = 8

// addList adds what one argument names, and returns an error for each bad item.
func (l *lister) addList(typed string) (errs []error) {
	items := splitList(typed)
	if fsys, path, err := storage.Resolve(l.settings, typed); err == nil && len(items) > 1 {
		if _, err := fsys.Stat(path); err == nil {
			items = []string{typed}
		}
	}
	for len(items) > 0 {
		err, used := l.addItem(items[0]), 1
		for n := 2; errors.Is(err, ErrMissing) && n <= min(len(items), maxCommas+1); n++ {
			if joined := l.addItem(strings.Join(items[:n], ",")); !errors.Is(joined, ErrMissing) {
				err, used = joined, n
			}
		}
		if err != nil {
			errs = append(errs, err)
		}
		items = items[used:]
	}
	return errs
}

// splitList cuts at each comma outside braces.
func splitList(list string) (items []string) {
	depth, start := 0, 0
	for i, c := range list {
		switch {
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case c == ',' && depth == 0:
			items, start = append(items, list[start:i]), i+1
		}
	}
	return append(items, list[start:])
}

func (l *lister) addItem(typed string) error {
	if typed == storage.Stdio {
		return l.addFile(File{Name: "standard input", Path: storage.Stdio, Stream: true})
	}
	fsys, name, err := storage.Resolve(l.settings, typed)
	if err != nil {
		return err
	}
	l.fs = fsys
	info, err := fsys.Stat(name)
	switch {
	case err != nil && !errors.Is(err, storage.ErrGaveUp) && IsPattern(name):
		return l.addGlob(name)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w: %s: %w", ErrMissing, name, storage.Cause(err))
	case err != nil:
		return unreadable(name, err)
	}
	path, err := fsys.RealPath(name)
	if !info.Mode.IsDir() && (err != nil || !info.Mode.IsRegular()) { // such as /dev/fd/63
		return l.addFile(File{FS: fsys, Name: name, Path: name, Stream: true})
	}
	if err != nil {
		return unreadable(name, err)
	}
	return l.add(name, path, info, nil)
}

// add adds a file, or the files in a folder that pass keep, which may be nil.
func (l *lister) add(name, path string, info storage.Info, keep func(name string) bool) error {
	switch {
	case l.output != "" && storage.Contains(l.output, path):
		return fmt.Errorf("the output folder holds the input %s, so it cannot be replaced; choose another", name)
	case info.Mode.IsDir():
		return l.addFolder(name, path, keep)
	case keep != nil && !keep(name):
		return nil
	case !info.Mode.IsRegular():
		return fmt.Errorf("input %s is a pipe, socket or device, which is read only if it is named outright", name)
	}
	return l.addFile(File{FS: l.fs, Name: name, Path: path, Version: info.Version, BlockSize: info.BlockSize})
}

func (l *lister) addFile(file File) error {
	if file.Stream {
		if l.streams[file.Path] {
			return fmt.Errorf("%s is given twice, and can be read only once", file.Name)
		}
		l.streams[file.Path] = true
	}
	l.files = append(l.files, file)
	return nil
}

func (l *lister) addFolder(name, path string, keep func(string) bool) error {
	if err := context.Cause(l.ctx); err != nil {
		return err
	}
	entries, err := l.list(path)
	if err != nil {
		return unreadable(name, err)
	}
	entries = slices.DeleteFunc(entries, func(entry storage.Entry) bool { return l.skipHidden(entry.Name) })
	l.folders = append(l.folders, path)
	defer func() { l.folders = l.folders[:len(l.folders)-1] }()
	for batch := range slices.Chunk(entries, listedAhead) {
		if l.recursive || keep != nil {
			l.listAhead(path, batch)
		}
		for _, entry := range batch {
			if err := l.addFound(storage.Join(name, entry.Name), storage.Join(path, entry.Name), &entry.Info, keep); err != nil {
				return err
			}
		}
	}
	return nil
}

const listedAhead = 256

// listAhead lists the sub-folders of a remote folder side by side, since each costs a round trip.
func (l *lister) listAhead(dir string, entries []storage.Entry) {
	if !storage.IsRemote(dir) {
		return
	}
	_ = storage.EachAtOnce(entries, func(entry storage.Entry) error { // list meets the error again
		if !entry.Mode.IsDir() {
			return nil
		}
		path := storage.Join(dir, entry.Name)
		below, err := l.fs.List(path, "")
		if err == nil {
			l.ahead.Store(path, below)
		}
		return err
	})
}

func (l *lister) list(path string) ([]storage.Entry, error) {
	if entries, ok := l.ahead.LoadAndDelete(path); ok {
		return entries.([]storage.Entry), nil
	}
	return l.fs.List(path, "")
}

// addFound adds an entry of a folder, or a match of a pattern. Listed is what a listing said of it, or nil.
func (l *lister) addFound(name, path string, listed *storage.Info, keep func(string) bool) (err error) {
	var info storage.Info
	mayBeLink := listed == nil || listed.Mode&(fs.ModeSymlink|fs.ModeIrregular) != 0
	if !mayBeLink {
		info = *listed
	} else if info, err = l.fs.Stat(path); err == nil {
		path, err = l.fs.RealPath(path)
	}
	inside := func(folder string) bool { return storage.Contains(path, folder) }
	switch {
	case errors.Is(err, syscall.ELOOP) || err == nil && mayBeLink && slices.ContainsFunc(l.folders, inside):
		l.Warnings = append(l.Warnings, fmt.Sprintf("%s is a symbolic link that forms a loop; it is not followed", name))
		return nil
	case err != nil && keep != nil && !keep(name):
		return nil
	case err != nil:
		return unreadable(name, err)
	case path == l.output:
		return nil
	case info.Mode.IsDir() && len(l.folders) > 0 && !l.recursive && keep == nil:
		if conf.IgnoreSubdirs.Get(l.settings) {
			return nil
		}
		return l.settings.Invalid(conf.Recursive.Name, fmt.Errorf("the input holds the folder %s", name))
	}
	return l.add(name, path, info, keep)
}

// skipHidden reports whether Hadoop would skip the name, and counts it if so.
func (l *lister) skipHidden(name string) bool {
	hidden := name[0] == '.' || name[0] == '_'
	if hidden && !strings.HasPrefix(name, storage.StagingPrefix) {
		l.Hidden++
	}
	return hidden
}

func unreadable(name string, err error) error {
	return fmt.Errorf("cannot read input %s: %w", name, storage.Cause(err))
}
