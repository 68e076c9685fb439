package storage_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/storage/storagetest"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

type place = storagetest.Place

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestListingAndStatAgree(t *testing.T) {
	storagetest.Each(t, func(t *testing.T, p place) {
		files := testkit.Files{"a.txt": "warp", "a/b": "", "a-b": "x", "odd 50%2F+&=?#[纺],*.txt": "weft"}
		p.Write("", files)
		testkit.Equal(t, p.Read(""), files)
		testkit.Equal(t, p.Names(""), []string{"a", "a-b", "a.txt", "odd 50%2F+&=?#[纺],*.txt"})
		entries, err := p.FS.List(p.Dir, "a.")
		testkit.Must(t, err)
		info, err := p.FS.Stat(p.Path("a.txt"))
		testkit.Must(t, err)
		testkit.Equal(t, entries, []storage.Entry{{Name: "a.txt", Info: info}})
		if age := time.Since(time.Unix(0, info.Modified)).Abs(); info.Size != 4 || !info.Mode.IsRegular() || !info.Mine || info.Owner == "" ||
			info.Replication != 1 || info.BlockSize == 0 || age > time.Hour {
			t.Errorf("got %+v", info)
		}
		fsys, path, err := storage.Resolve(p.Settings, storage.URI(p.Path("odd 50%2F+&=?#[纺],*.txt")))
		testkit.Equal(t, []any{fsys == p.FS, path, err}, []any{true, p.Path("odd 50%2F+&=?#[纺],*.txt"), nil})
	})
}

func TestWhatIsMissingOrInTheWay(t *testing.T) {
	storagetest.Each(t, func(t *testing.T, p place) {
		p.Write("", testkit.Files{"file": "x", "dir/file": "y"})
		file, dir, absent := p.Path("file"), p.Path("dir"), p.Path("absent")
		for _, err := range []error{
			errorOf(p.FS.Stat(absent)), errorOf(p.FS.List(absent, "")), errorOf(p.FS.Open(absent)), p.FS.Remove(absent),
			p.FS.Mkdir(p.Path("absent/new"), 0o777), p.FS.Rename(absent, p.Path("new")), p.FS.Rename(file, p.Path("absent/new")),
		} {
			is(t, err, fs.ErrNotExist)
		}
		for _, err := range []error{
			errorOf(p.FS.Create(file)), errorOf(p.FS.Create(dir)), errorOf(p.FS.Put(file, false)), errorOf(p.FS.Put(dir, true)),
			p.FS.Mkdir(dir, 0o777), p.FS.Mkdir(file, 0o777), p.FS.Rename(file, p.Path("dir/file")),
		} {
			is(t, err, fs.ErrExist)
		}
		is(t, errorOf(p.FS.List(file, "")), syscall.ENOTDIR)
		is(t, p.FS.Remove(dir), syscall.ENOTEMPTY)
		for _, err := range []error{p.FS.MkdirAll(p.Path("file/new")), p.FS.Rename(dir, p.Path("dir/inner"))} {
			testkit.Fails(t, err)
			testkit.Equal(t, errors.Is(err, storage.ErrGaveUp), false) // so it was not tried again
		}
		testkit.Must(t, p.FS.RemoveAll(absent))
		testkit.Equal(t, p.Read(""), testkit.Files{"file": "x", "dir/file": "y"})
	})
}

func TestFoldersAreMovedAndRemoved(t *testing.T) {
	storagetest.Each(t, func(t *testing.T, p place) {
		p.Write("", testkit.Files{"a/x": "1", "a/deep/y": "2", "ab": "3"})
		testkit.Must(t, errors.Join(p.FS.Mkdir(p.Path("a/empty"), 0o777), p.FS.Mkdir(p.Path("taken"), 0o777)))
		is(t, p.FS.Rename(p.Path("a"), p.Path("taken")), fs.ErrExist)
		testkit.Must(t, p.FS.Rename(p.Path("a"), p.Path("b")))
		testkit.Equal(t, p.Read(""), testkit.Files{"b/x": "1", "b/deep/y": "2", "ab": "3"})
		testkit.Must(t, p.FS.Remove(p.Path("b/deep/y")))
		testkit.Equal(t, p.Names("b"), []string{"deep", "empty", "x"})
		testkit.Must(t, errors.Join(p.FS.Remove(p.Path("b/empty")), p.FS.RemoveAll(p.Path("b")), p.FS.RemoveAll(p.Path("a"))))
		testkit.Equal(t, p.Names(""), []string{"ab", "taken"})
	})
}

func TestAFileAppearsWholeOrNotAtAll(t *testing.T) {
	storagetest.Each(t, func(t *testing.T, p place) {
		for _, size := range []int{3, 6 << 20} {
			start := func(replace bool) storage.Writer {
				w, err := p.FS.Put(p.Path("file"), replace)
				testkit.Must(t, err)
				testkit.Must(t, errorOf(w.Write(noise(size))))
				return w
			}
			start(false).Abort()
			testkit.Equal(t, p.Names(""), nil)

			late, replacing := start(false), start(true)
			is(t, errorOf(p.FS.Stat(p.Path("file"))), fs.ErrNotExist)
			p.Write("", testkit.Files{"file": "first"})
			is(t, late.Close(), fs.ErrExist)
			testkit.Equal(t, p.Read("")["file"], "first")
			testkit.Must(t, errors.Join(replacing.Sync(), replacing.Close()))
			replacing.Abort()
			testkit.Equal(t, p.Read("")["file"] == string(noise(size)), true)
			testkit.Must(t, p.FS.Remove(p.Path("file")))
			testkit.Equal(t, p.Names(""), nil)
		}
	})
}

func TestReadsInAnyOrder(t *testing.T) {
	storagetest.Each(t, func(t *testing.T, p place) {
		data := noise(11<<20 + 17)
		p.Write("", testkit.Files{"large": string(data), "small": string(data[:700]), "empty": ""})
		for name, want := range map[string][]byte{"small": data[:700], "empty": nil} {
			file, err := p.FS.Open(p.Path(name))
			testkit.Must(t, err)
			testkit.Must(t, errors.Join(iotest.TestReader(struct{ storage.Reader }{file}, want), file.Close()))
		}
		info, err := p.FS.Stat(p.Path("large"))
		testkit.Must(t, err)
		file, err := p.FS.OpenSection(p.Path("large"), info.Version, 3<<20+5, 2<<20)
		testkit.Must(t, err)
		offsets := []int{0, 3<<20 + 5, 1<<20 - 1, 511, 9 << 20, len(data) - 1, len(data), len(data) + 1}
		testkit.Must(t, storage.EachAtOnce(offsets, func(offset int) error {
			got, err := io.ReadAll(io.NewSectionReader(file, int64(offset), 3<<20))
			if want := data[min(offset, len(data)):min(offset+3<<20, len(data))]; err == nil && !bytes.Equal(got, want) {
				err = fmt.Errorf("the %d bytes at %d are not the %d that were written", len(got), offset, len(want))
			}
			return err
		}))
		testkit.Must(t, file.Close())
		is(t, errorOf(file.ReadAt(make([]byte, 1), 0)), fs.ErrClosed)
	})
}

func TestAReplacedFileHasAnotherVersion(t *testing.T) {
	storagetest.Each(t, func(t *testing.T, p place) {
		p.Write("", testkit.Files{"file": "warp"})
		listed, err := p.FS.Stat(p.Path("file"))
		testkit.Must(t, err)
		p.Write("", testkit.Files{"file": "weft"})
		now, err := p.FS.Stat(p.Path("file"))
		testkit.Equal(t, []any{now.Version == listed.Version, err}, []any{false, nil})
		for i := 0; i < 2 && storage.IsRemote(p.Dir); i++ { // replaced, and then removed
			file, err := p.FS.OpenSection(p.Path("file"), listed.Version, 0, 4)
			testkit.Must(t, err)
			is(t, errorOf(io.ReadAll(file)), storage.ErrChanged)
			testkit.Must(t, errors.Join(file.Close(), p.FS.RemoveAll(p.Path("file"))))
		}
	})
}
