package fsshell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/storage"
)

func (s *shell) cp(args []string) error { return s.copy(s.settings, s.settings, args) }

func (s *shell) get(args []string) error {
	if len(args) > 1 && args[len(args)-1] == storage.Stdio {
		return each((*shell).cat)(s, args[:len(args)-1])
	}
	return s.copy(s.settings, s.local(), args)
}

func (s *shell) put(args []string) error {
	if len(args) != 2 || args[0] != storage.Stdio {
		return s.copy(s.local(), s.settings, args)
	}
	target, err := s.destination(s.settings, args[1], 1)
	if err != nil {
		return err
	}
	// Nothing can end a read of standard input, so a goroutine that may outlive the command waits on it.
	r, w := io.Pipe()
	defer context.AfterFunc(s.ctx, func() { w.CloseWithError(context.Cause(s.ctx)) })()
	defer r.Close() //nolint:errcheck // it returns no error
	go func() { w.CloseWithError(pour(w, s.in)) }()
	meter := s.startMeter(nil)
	defer meter.stop()
	return s.write(target, s.has("f") || target.isDir(), func(w io.Writer) error { return pour(meter.counting(w), r) })
}

var buffers = sync.Pool{New: func() any { return new([1 << 20]byte) }}

// pour copies in writes large enough for a remote file.
func pour(w io.Writer, r io.Reader) error {
	buffer := buffers.Get().(*[1 << 20]byte)
	defer buffers.Put(buffer)
	_, err := io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, buffer[:])
	return err
}

// destination returns the last argument of a command that has some sources.
func (s *shell) destination(settings *conf.Settings, typed string, sources int) (item, error) {
	items, err := expand(settings, typed)
	if err != nil {
		return item{}, err
	}
	switch to, needsFolder := items[0], sources > 1 || strings.HasSuffix(typed, "/"); {
	case len(items) > 1:
		return to, fmt.Errorf("`%s': Too many matches", typed)
	case to.exists && needsFolder && !to.isDir():
		return to, to.fail(syscall.ENOTDIR)
	case to.exists:
		return to, nil
	case needsFolder && to.fs.Scheme() == "s3a" && strings.HasSuffix(typed, "/"):
		to.exists, to.Mode = true, fs.ModeDir
		return to, nil
	case needsFolder:
		return to, to.fail(fs.ErrNotExist)
	default:
		return to, needParent(to)
	}
}

// eachPair calls do with each source, and the path that it should have.
func (s *shell) eachPair(from, to *conf.Settings, args []string, do func(source, target item) error) error {
	if len(args) == 1 {
		args = append(args, ".")
	}
	sources := s.existing(from, args[:len(args)-1])
	if len(sources) == 0 {
		return nil
	}
	// An argument that failed counts too, lest the other take the folder's name.
	destination, err := s.destination(to, args[len(args)-1], max(len(sources), len(args)-1))
	if err != nil {
		return err
	}
	s.forEach(sources, func(source item) error {
		if !destination.isDir() {
			return do(source, destination)
		}
		name := storage.Base(source.path)
		if name == "." || name == ".." {
			location, err := source.location()
			if name = storage.Base(location); err != nil {
				return err
			}
		}
		target, err := inside(destination, name)
		if err != nil {
			return err
		}
		return do(source, target)
	})
	return nil
}

// inside looks at a folder's entry, whose name comes from another file system.
func inside(dir item, name string) (item, error) {
	switch target := dir.child(name); {
	case name == "/" || name == string(filepath.Separator): // a root, whose entries are copied
		return dir, nil
	case dir.isLocal() && (!filepath.IsLocal(name) || filepath.Base(name) != name):
		return target, target.fail(errors.New("a local file cannot have this name"))
	case !dir.exists:
		return target, nil
	default:
		return target.look()
	}
}

// A step copies one file, or makes one folder.
type step struct {
	source, target item
	err            error
}

// plan adds the steps that copy an item. All is listed before anything is written,
// so a copy never meets its own output. Above holds the real paths of the folders that led here.
func (s *shell) plan(steps []*step, source, target item, above []string) ([]*step, error) {
	switch {
	case target.exists && !target.isDir() && (!s.has("f") || source.isDir()):
		return steps, target.fail(fs.ErrExist)
	case target.exists && identical(source, target):
		if source.isDir() {
			return steps, between(source, target, "are identical")
		}
		return steps, nil
	case !source.isDir() && !source.Mode.IsRegular() && above != nil:
		return steps, source.fail(errors.New("it is a pipe, socket, device or broken link"))
	case !source.isDir():
		return append(steps, &step{source: source, target: target}), nil
	}
	from, err := source.fs.RealPath(source.path)
	if err != nil {
		return steps, source.fail(err)
	}
	if slices.Contains(above, from) {
		return steps, source.fail(errors.New("it is a link to a folder that holds it"))
	}
	if to, err := target.location(); err == nil && storage.Contains(from, to) {
		return steps, between(source, target, intoItself)
	}
	items, err := s.children(source)
	if err != nil {
		return steps, err
	}
	steps = append(steps, &step{source: source, target: target})
	for _, inner := range items {
		to, err := inside(target, storage.Base(inner.path))
		if err == nil {
			steps, err = s.plan(steps, inner, to, append(above, from))
		}
		if err != nil {
			steps = append(steps, &step{source: inner, err: err})
		}
	}
	return steps, nil
}

const intoItself = "is a subdirectory of itself"

// between returns an error about two items.
func between(source, target item, reason string) error {
	return itemError{source.name + "' to `" + target.name, errors.New(reason)}
}

func (s *shell) copy(from, to *conf.Settings, args []string) error {
	var steps []*step
	err := s.eachPair(from, to, args, func(source, target item) (err error) {
		steps, err = s.plan(steps, source, target, nil)
		return err
	})
	s.carryOut(steps, s.has("p"))
	return err
}

const defaultThreads, maxThreads = 4, 256

// carryOut takes the steps, reports their errors in order, and returns whether there were none.
func (s *shell) carryOut(steps []*step, preserve bool) bool {
	var sources []item
	for _, st := range steps {
		sources = append(sources, st.source)
	}
	meter := s.startMeter(sources)
	var files errgroup.Group
	files.SetLimit(int(min(max(s.threads, 1), maxThreads)))
	taken := map[string]bool{}
	for _, st := range steps {
		switch {
		case st.err != nil:
		case s.ctx.Err() != nil:
			st.err = context.Cause(s.ctx)
		case st.source.isDir():
			st.err = st.target.fail(st.target.fs.MkdirAll(st.target.path))
		case taken[st.target.path]: // two sources have one name, and not even -f asks to lose one
			st.err = st.target.fail(fs.ErrExist)
		default:
			taken[st.target.path] = true
			files.Go(func() error {
				st.err = s.read(st.source, func(r io.Reader) error {
					return s.write(st.target, s.has("f"), func(w io.Writer) error { return pour(meter.counting(w), r) })
				})
				return nil
			})
		}
	}
	_ = files.Wait() // the errors are with the steps
	meter.stop()
	for _, st := range slices.Backward(steps) { // a folder last, since it may become read-only
		if st.err == nil && preserve {
			st.err = st.target.fail(st.preserve())
		}
	}
	for _, st := range steps {
		s.report(st.err)
	}
	return !slices.ContainsFunc(steps, func(st *step) bool { return st.err != nil })
}

// preserve copies permissions where both ends have them, and to a local file its time.
func (st *step) preserve() error {
	if st.source.fs.Scheme() != "s3a" {
		if err := st.target.fs.Chmod(st.target.path, st.source.Mode&(fs.ModePerm|fs.ModeSticky)); err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	if !st.target.isLocal() || st.source.Modified == 0 {
		return nil
	}
	return os.Chtimes(st.target.path, time.Time{}, time.Unix(0, st.source.Modified))
}
