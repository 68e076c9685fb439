package fsshell

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func inFolder(t *testing.T, files testkit.Files) {
	t.Setenv(conf.DirVariable, t.TempDir())
	t.Chdir(t.TempDir())
	files.Write(t, ".")
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestACopyThatStopsLeavesWhatWasThere(t *testing.T) {
	files := testkit.Files{"old": "whole"}
	inFolder(t, files)
	for _, target := range []string{"old", "new"} {
		ctx, interrupt := context.WithCancel(t.Context())
		interrupted := readerFunc(func([]byte) (int, error) {
			interrupt()
			return 0, io.EOF // as when Ctrl-C ends a whole pipeline
		})
		for _, end := range []io.Reader{iotest.ErrReader(errors.New("the pipe broke")), interrupted} {
			var said strings.Builder
			code := Run(ctx, "fs", []string{"-put", "-f", "-", target}, Streams{io.MultiReader(strings.NewReader("half"), end), io.Discard, &said})
			testkit.Equal(t, []int{code, strings.Count(said.String(), "\n")}, []int{1, 1})
			testkit.Equal(t, testkit.Read(t, "."), files)
		}
	}
}

// A hooked file system calls a function before each file is put.
type hooked struct {
	storage.Local
	before func(path string) error
}

func (h hooked) Put(path string, replace bool) (storage.Writer, error) {
	if err := h.before(path); err != nil {
		return nil, err
	}
	return h.Local.Put(path, replace)
}

func newShell(t *testing.T, errs io.Writer) *shell {
	return &shell{ctx: t.Context(), command: find("mv"), settings: new(conf.Settings), out: bufio.NewWriter(io.Discard), errs: errs}
}

func moveAcross(t *testing.T, before func(name string) error) error {
	inFolder(t, testkit.Files{"from/a": "a", "from/b": "b", "from/sub/c": "c"})
	var said strings.Builder
	s := newShell(t, &said)
	source, err := resolve(s.settings, "from")
	testkit.Must(t, err)
	s.report(s.moveByCopy(source, item{name: "to", path: "to", fs: hooked{before: func(path string) error { return before(filepath.Base(path)) }}}))
	return errors.New(said.String())
}

func TestAMoveThatFailsRemovesNothing(t *testing.T) {
	said := moveAcross(t, func(name string) error { return map[string]error{"b": errors.New("no space")}[name] })
	testkit.Fails(t, said, "`to/b': no space", "it is kept")
	testkit.Equal(t, testkit.Read(t, "from"), testkit.Files{"a": "a", "b": "b", "sub/c": "c"})
}

func TestAMoveKeepsWhatChangesMeanwhile(t *testing.T) {
	late := testkit.Files{"a": "longer", "sub/new": "new"}
	said := moveAcross(t, func(name string) error {
		if name == "c" {
			late.Write(t, "from")
		}
		return nil
	})
	testkit.Fails(t, said, "`from/a': it changed", "`from/sub': Directory is not empty")
	testkit.Equal(t, testkit.Read(t, "from"), late)
	testkit.Equal(t, testkit.Read(t, "to"), testkit.Files{"a": "a", "b": "b", "sub/c": "c"})
}

// An imaginary file system has whatever it is asked about, and can change nothing.
type imaginary struct{ storage.FS }

func (imaginary) RealPath(path string) (string, error) { return path, nil }
func (imaginary) IsMountPoint(string) bool             { return false }

func TestTheTopOfThisMachineMustBeCalledLocal(t *testing.T) {
	for _, link := range []bool{false, true} {
		s, top := newShell(t, io.Discard), item{name: "/counts", path: "/counts", fs: imaginary{}, exists: true, link: link, Mode: os.ModeDir}
		testkit.Fails(t, s.protect(top), "not of HDFS", "write file:///")
		top.name = "file:///counts"
		testkit.Must(t, s.protect(top))
	}
}

func TestTailFollows(t *testing.T) {
	inFolder(t, testkit.Files{"log": strings.Repeat("x", 2000) + "\n"})
	ctx, stop := context.WithCancel(t.Context())
	r, w := io.Pipe()
	done := make(chan int)
	go func() { done <- Run(ctx, "fs", []string{"-tail", "-f", "-s", "1", "log"}, Streams{nil, w, io.Discard}) }()
	lines := bufio.NewScanner(r)
	lines.Scan()
	testkit.Equal(t, len(lines.Text()), glimpse-1)
	log, err := os.OpenFile("log", os.O_WRONLY|os.O_APPEND, 0)
	testkit.Must(t, err)
	_, err = log.WriteString("more\n")
	testkit.Must(t, errors.Join(err, log.Close()))
	lines.Scan()
	testkit.Equal(t, lines.Text(), "more")
	stop()
	<-done
}

func TestRoundedSizes(t *testing.T) {
	s := &shell{on: map[string]*bool{"h": new(true)}}
	for n, want := range map[int64]string{1023: "1023", 1024: "1 K", 1280: "1.3 K", 1<<20 - 1: "1.0 M", 1<<63 - 1: "8.0 E"} {
		testkit.Equal(t, s.number(n), want)
	}
}

func FuzzArguments(f *testing.F) {
	f.Add("-D a=b -fs=x -cp -t 3 -Dk=v a -- -b")
	f.Fuzz(func(t *testing.T, line string) {
		name, args := cutCommand(strings.Split(line, " "))
		if s := (&shell{command: find(name)}); s.command != nil {
			if _, paths, err := s.parse(args); err == nil && len(paths) < s.command.least {
				t.Errorf("-%s would run on %q", name, paths)
			}
		}
	})
}
