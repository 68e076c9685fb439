package fsshell

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/storage"
)

func (s *shell) mv(args []string) error            { return s.moveAll(s.settings, args) }
func (s *shell) moveFromLocal(args []string) error { return s.moveAll(s.local(), args) }

func (s *shell) moveAll(from *conf.Settings, args []string) error {
	if err := refuseDeep(args); err != nil {
		return err
	}
	s.threads = defaultThreads
	return s.eachPair(from, s.settings, args, s.move)
}

func (s *shell) move(source, target item) error {
	if target.exists {
		return target.fail(fs.ErrExist)
	}
	if err := s.protect(source); err != nil {
		return err
	}
	from, fromErr := source.location()
	to, toErr := target.location()
	switch {
	case fromErr != nil || toErr != nil:
		return errors.Join(fromErr, toErr)
	case storage.Contains(from, to):
		return between(source, target, intoItself)
	case storage.Root(from) != storage.Root(to):
		return s.moveByCopy(source, target)
	case target.fs.Scheme() == "s3a":
		if err := target.fs.MkdirAll(target.parent().path); err != nil {
			return target.fail(err)
		}
	}
	switch err := source.fs.Rename(source.path, target.path); {
	case errors.Is(err, syscall.EXDEV):
		return s.moveByCopy(source, target)
	case errors.Is(err, fs.ErrExist):
		return target.fail(err)
	default:
		return err
	}
}

// moveByCopy removes nothing until all is copied and durable, and then only the
// versions that it copied, so whatever arrives or changes meanwhile stays.
func (s *shell) moveByCopy(source, target item) error {
	steps, err := s.plan(nil, source, target, nil)
	if err != nil {
		return err
	}
	for _, st := range steps {
		if st.err != nil {
			return st.err
		} else if st.source.link || !st.source.isDir() && !st.source.Mode.IsRegular() {
			return st.source.fail(errors.New("a link, pipe or device cannot move to another file system; use -cp"))
		}
	}
	if !s.carryOut(steps, true) {
		return fmt.Errorf("it is kept, since not all of it reached `%s'", target.name)
	}
	err = target.fs.SyncDir(target.parent().path)
	for _, st := range steps {
		if st.source.isDir() && err == nil {
			err = target.fs.SyncDir(st.target.path)
		}
	}
	if err != nil {
		return target.fail(err)
	}
	for _, st := range slices.Backward(steps) {
		s.report(st.source.fail(removeCopied(st.source)))
	}
	return nil
}

func removeCopied(copied item) error {
	switch now, err := copied.look(); {
	case err != nil || !now.exists:
		return err
	case now.isDir() != copied.isDir() || !copied.isDir() && now.Version != copied.Version:
		return errors.New("it changed while it was copied, so it is kept")
	}
	return copied.fs.Remove(copied.path)
}
