package fsshell

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/bobbin-mr/bobbin/internal/storage"
)

// write makes a file, which has been looked at, appear whole or not at all.
func (s *shell) write(target item, replace bool, fill func(io.Writer) error) (err error) {
	path := target.path
	switch {
	case !target.exists:
	case !replace:
		return target.fail(fs.ErrExist)
	case target.isDir():
		return target.fail(syscall.EISDIR)
	case !target.Mode.IsRegular():
		return target.fail(errors.New("it is not a regular file, and is left as it is"))
	case target.link:
		if path, err = target.fs.RealPath(path); err != nil {
			return target.fail(err)
		}
	}
	w, err := target.fs.Put(path, replace)
	if err != nil {
		return target.fail(err)
	}
	defer w.Abort()
	if err = fill(w); err == nil {
		err = w.Sync()
	}
	if err == nil {
		err = context.Cause(s.ctx) // an interrupt also ends the program that feeds a pipe
	}
	if err == nil {
		err = w.Close()
	}
	return target.fail(err)
}

// needParent returns an error unless a new item has a folder to be in. On S3 any will do.
func needParent(i item) error {
	parent, err := i.parent().look()
	switch {
	case err != nil:
		return err
	case parent.exists && !parent.isDir():
		return parent.fail(syscall.ENOTDIR)
	case !parent.exists && i.fs.Scheme() != "s3a":
		return i.fail(fs.ErrNotExist)
	}
	return nil
}

// eachTarget calls do for paths that need not exist.
func (s *shell) eachTarget(args []string, do func(item) error) error {
	for _, typed := range args {
		items, err := expand(s.settings, typed)
		if s.report(err); err == nil {
			s.forEach(items, do)
		}
	}
	return nil
}

func (s *shell) mkdir(args []string) error {
	return s.eachTarget(args, func(i item) error {
		switch {
		case i.exists && !i.isDir():
			return syscall.ENOTDIR
		case s.has("p"):
			return i.fs.MkdirAll(i.path)
		case i.exists:
			return fs.ErrExist
		}
		err := i.fs.Mkdir(i.path, fs.ModePerm)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			return i.parent().fail(err)
		}
		return err
	})
}

func (s *shell) touchz(args []string) error {
	return s.eachTarget(args, func(i item) error {
		switch {
		case i.size() > 0:
			return errors.New("Not a zero-length file") //nolint:staticcheck // Hadoop's words
		case i.exists && i.isLocal() && !i.isDir():
			return os.Chtimes(i.path, time.Now(), time.Now())
		case !i.exists:
			if err := needParent(i); err != nil {
				return err
			}
		}
		return s.write(i, i.exists, func(io.Writer) error { return nil })
	})
}

func (s *shell) getmerge(args []string) error {
	var files []item
	s.forEach(s.existing(s.settings, args[:len(args)-1]), func(i item) (err error) {
		inside := []item{i}
		if i.isDir() {
			inside, err = s.children(i)
		}
		files = append(files, slices.DeleteFunc(inside, item.isDir)...)
		return err
	})
	if s.failed {
		return nil // part of the whole is not wanted
	}
	merge := func(w io.Writer) error {
		for _, file := range files {
			err := s.read(file, func(r io.Reader) error { return pour(w, r) })
			if err == nil && s.has("nl") && (file.Size > 0 || !s.has("skip-empty-file")) {
				_, err = w.Write([]byte{'\n'})
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	typed := args[len(args)-1]
	if typed == storage.Stdio || typed == "/dev/stdout" {
		return merge(s.out)
	}
	target, err := resolve(s.local(), typed)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(files, func(file item) bool { return identical(file, target) }) {
		return target.fail(errors.New("it is one of the files to be merged"))
	}
	meter := s.startMeter(files)
	defer meter.stop()
	return s.write(target, true, func(w io.Writer) error { return merge(meter.counting(w)) })
}

func identical(a, b item) bool {
	x, errA := a.fs.RealPath(a.path)
	y, errB := b.fs.RealPath(b.path)
	return errA == nil && errB == nil && x == y
}
