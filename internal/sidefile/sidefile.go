// Package sidefile finds the files and archives that are shipped beside a job, as
// -files and -archives name them, and keeps what a worker has loaded from them.
package sidefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/bobbin-mr/bobbin/internal/archive"
	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A File is one side file.
type File struct {
	Name string
	// Path is where it is: at first as it was typed, and once fetched on this machine.
	Path string
	// Archive is the suffix of an archive that has yet to be unpacked.
	Archive string
}

// A Set is a job's side files. Once it is ready it is safe for concurrent use.
type Set struct {
	Files []File

	scratch *commit.Staging
	loaded  sync.Map
}

// Parse reads paths or URIs, each perhaps followed by #NAME.
func Parse(files, archives []string) (*Set, error) {
	s := new(Set)
	for i, item := range slices.Concat(files, archives) {
		f := File{Name: filepath.Base(item), Path: item}
		if at := strings.LastIndex(item, "#"); at >= 0 {
			if _, err := os.Stat(item); err != nil {
				f.Path, f.Name = item[:at], item[at+1:]
			}
		}
		if i >= len(files) {
			if f.Archive = wire.ArchiveFormat(f.Path); f.Archive == "" {
				return nil, fmt.Errorf("the archive %s does not end in one of %s", f.Path, strings.Join(wire.ArchiveFormats, " "))
			}
		}
		if err := wire.CheckFileName(f.Name); err != nil {
			return nil, err
		}
		if _, taken := s.Path(f.Name); taken {
			return nil, fmt.Errorf("two side files are named %s; give one another name, as in %s#other", f.Name, f.Path)
		}
		s.Files = append(s.Files, f)
	}
	return s, nil
}

// OfJob returns the side files that a job's settings name.
func OfJob(settings *conf.Settings) (*Set, error) {
	s, err := Parse(conf.SideFiles.Get(settings), conf.SideArchives.Get(settings))
	if err != nil {
		return nil, err
	}
	for _, name := range []string{wire.ExecutableFile, wire.SpecFile, wire.SplitsFile} {
		if path, taken := s.Path(name); taken {
			return nil, fmt.Errorf("the name %s is the job's own; give the side file another, as in %s#other", name, path)
		}
	}
	return s, nil
}

// Spell returns the set as the values of conf.SideFiles and conf.SideArchives, with
// every name spelt out and every local path whole, so that they mean the same anywhere.
func (s *Set) Spell() (files, archives string) {
	var lists [2][]string
	for _, f := range s.Files {
		i := min(len(f.Archive), 1)
		lists[i] = append(lists[i], strings.ReplaceAll(f.uri(), ",", "%2C")+"#"+f.Name)
	}
	return strings.Join(lists[0], ","), strings.Join(lists[1], ",")
}

// uri takes a path with no scheme as local whatever fs.defaultFS says, as Hadoop does.
func (f File) uri() string {
	if !strings.Contains(f.Path, ":/") || filepath.VolumeName(f.Path) != "" {
		return storage.URI(f.Path)
	}
	return f.Path
}

// Path returns where the named file, or the named archive's folder, is.
func (s *Set) Path(name string) (string, bool) {
	for _, f := range s.Files {
		if f.Name == name {
			return f.Path, true
		}
	}
	return "", false
}

// InContainer finds the files in the working folder, where a node manager has put them.
func (s *Set) InContainer() (err error) {
	for i := 0; i < len(s.Files) && err == nil; i++ {
		s.Files[i].Path, err = filepath.Abs(s.Files[i].Name)
	}
	return err
}

// ErrMissing is wrapped by the error for a side file that does not exist.
var ErrMissing = errors.New("does not exist")

// Fetch gives each file a path on this machine, where a remote folder is an archive. The caller must Close the set.
func (s *Set) Fetch(settings *conf.Settings) error {
	for i := range s.Files {
		f := &s.Files[i]
		fsys, path, err := storage.Resolve(settings, f.uri())
		var info storage.Info
		if err == nil {
			info, err = fsys.Stat(path)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("the side file %s %w", f.Path, ErrMissing)
		case err != nil:
			err = storage.Cause(err)
		case info.Mode.IsDir() && f.Archive != "":
			err = errors.New("it is a folder, and no archive; list it in -files")
		case !storage.IsRemote(path):
			f.Path = path
		case info.Mode.IsDir():
			err = s.pack(settings, fsys, path, i)
		default:
			err = s.download(settings, fsys, path, i)
		}
		if err != nil {
			return fmt.Errorf("the side file %s: %w", f.Path, err)
		}
	}
	return nil
}

func (s *Set) download(settings *conf.Settings, fsys storage.FS, path string, number int) error {
	return s.store(settings, number, func(to io.Writer) error { return storage.CopyTo(to, fsys, path) })
}

// store makes what fill writes one of the files.
func (s *Set) store(settings *conf.Settings, number int, fill func(io.Writer) error) error {
	dir, err := s.scratchPath(settings, "file-"+strconv.Itoa(number))
	if err == nil {
		err = os.Mkdir(dir, 0o700)
	}
	if err != nil {
		return err
	}
	path, err := storage.Install(dir, func(to io.Writer) (string, error) {
		return filepath.Join(dir, s.Files[number].Name), fill(to) // a loader may go by its suffix
	})
	if err == nil {
		s.Files[number].Path = path
	}
	return err
}

// Unpack replaces each archive that has been fetched with its folder.
func (s *Set) Unpack(settings *conf.Settings) error {
	for i := range s.Files {
		if f := &s.Files[i]; f.Archive != "" {
			dir, err := s.scratchPath(settings, "archive-"+strconv.Itoa(i))
			if err == nil {
				err = archive.Unpack(f.Path, f.Archive, dir, func(path string) error { return os.Chmod(path, 0o700) })
			}
			if err != nil {
				return fmt.Errorf("unpacking the side file %s: %w", f.Name, err)
			}
			f.Path, f.Archive = dir, ""
		}
	}
	return nil
}

func (s *Set) scratchPath(settings *conf.Settings, name string) (_ string, err error) {
	if s.scratch == nil {
		if s.scratch, err = commit.PrepareScratch(conf.ScratchFolders(settings)[0]); err != nil {
			return "", err
		}
	}
	return filepath.Abs(filepath.Join(s.scratch.Dir, name))
}

// Close removes what Fetch, Pack and Unpack have made. The set may be nil.
func (s *Set) Close() {
	if s != nil && s.scratch != nil {
		_ = s.scratch.Discard() // a later job clears what is left
	}
}

// Once returns what load returned the first time that this process asked with the key.
func (s *Set) Once(key any, load func() (any, error)) (any, error) {
	once, ok := s.loaded.Load(key)
	if !ok {
		once, _ = s.loaded.LoadOrStore(key, sync.OnceValues(load))
	}
	return once.(func() (any, error))()
}
