package streaming

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/storage"
)

// A workplace is what the scripts of one attempt share. Its folder holds
//
//	files/  the side files, together so that one can import another
//	tmp/    TMPDIR
//	N/      a script's working folder, with a link to each side file
//	N.out/  the files that the script adds to the output
type workplace struct {
	dir     string
	started int
	// Every script has variables, then its own, and then those that are asked for.
	variables, asked []string
	// logged is how much of standard error has been, and misreported that a line for the reporter was malformed.
	logged      int64
	misreported bool
}

// Side files of up to maxCopied bytes are copied, so a script cannot change the user's own.
const maxCopied = 1 << 20

// A folder is a script's working folder.
type folder string

func (f folder) output() string { return string(f) + ".out" }

func (f folder) leave() { _, _ = os.RemoveAll(string(f)), os.RemoveAll(f.output()) } // the attempt's end tries again

// enter makes a script's folder.
func (t task) enter() (folder, error) {
	if t.dir == "" {
		if err := t.furnish(); err != nil {
			return "", err
		}
	}
	t.started++
	f := folder(filepath.Join(t.dir, strconv.Itoa(t.started)))
	err := errors.Join(os.Mkdir(string(f), 0o700), os.Mkdir(f.output(), 0o700))
	for _, file := range t.SideFiles.Files {
		if err == nil {
			err = link(filepath.Join(t.dir, "files", file.Name), filepath.Join(string(f), file.Name))
		}
	}
	return f, err
}

// link falls back on a hard link, since Windows lets few users make the other kind.
func link(target, name string) error {
	err := os.Symlink(target, name)
	if err != nil && os.Link(target, name) == nil {
		return nil
	}
	return err
}

func (t task) furnish() (err error) {
	if t.dir, err = t.Folder(); err != nil {
		return err
	}
	t.variables = t.sharedVariables()
	files := filepath.Join(t.dir, "files")
	if err := errors.Join(os.Mkdir(files, 0o700), os.Mkdir(filepath.Join(t.dir, "tmp"), 0o700)); err != nil {
		return err
	}
	for _, file := range t.SideFiles.Files {
		path, err := filepath.Abs(file.Path)
		var info fs.FileInfo
		if err == nil {
			info, err = os.Stat(path)
		}
		switch to := filepath.Join(files, file.Name); {
		case err != nil:
		case info.Mode().IsRegular() && (info.Size() <= maxCopied || info.Mode()&0o100 == 0 && t.runs(file.Name)):
			err = copyExecutable(path, to)
		default:
			err = link(path, to)
		}
		if err != nil {
			return fmt.Errorf("the side file %s: %w", file.Name, err)
		}
	}
	return nil
}

// runs reports whether a side file is the program of one of the job's scripts.
func (p *Program) runs(name string) bool {
	for _, c := range p.scripts() {
		if filepath.Clean(c.words[0]) == name {
			return true
		}
	}
	return false
}

func (p *Program) scripts() (all []*script) {
	for _, s := range []*step{p.mapper, p.combiner, p.reducer} {
		if s != nil && s.script != nil && (s == p.mapper || conf.Reduces.Get(p.settings) != 0) {
			all = append(all, s.script)
		}
	}
	return all
}

func copyExecutable(from, to string) error {
	// A child that was forked meanwhile would hold the file open, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o500)
	if err != nil {
		return err
	}
	return copyFile(file, from)
}

// copyFile closes to.
func copyFile(to io.WriteCloser, from string) error {
	return errors.Join(storage.CopyTo(to, storage.Local{}, from), to.Close())
}

// keepFiles adds to the output the files that a script has put in mapreduce_task_output_dir.
func (t task) keepFiles(f folder) error {
	return fs.WalkDir(os.DirFS(f.output()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		} else if !entry.Type().IsRegular() {
			return fmt.Errorf("%s, which a script has put in mapreduce_task_output_dir, is not a regular file", name)
		}
		file, err := t.Create(engine.FileName{Base: name, Exact: true})
		if err != nil {
			return err
		}
		return copyFile(file, filepath.Join(f.output(), name))
	})
}
