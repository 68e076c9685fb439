package sidefile_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/sidefile"
	"github.com/bobbin-mr/bobbin/internal/storage/storagetest"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestAFetchedFileKeepsItsName(t *testing.T) {
	storagetest.Each(t, func(t *testing.T, p storagetest.Place) {
		p.Write("", testkit.Files{"table.csv": "a,b"})
		files, err := sidefile.Parse([]string{p.Path("table.csv")}, nil)
		testkit.Must(t, err)
		defer files.Close()
		testkit.Must(t, files.Fetch(p.With(map[string]string{conf.ScratchDirs.Name: t.TempDir()}).Settings))
		path, _ := files.Path("table.csv")
		testkit.Equal(t, filepath.Base(path), "table.csv")
		text, err := os.ReadFile(path)
		testkit.Must(t, err)
		testkit.Equal(t, string(text), "a,b")
	})
}

// ship returns where the folder lib is once it has been packed and unpacked.
func ship(p storagetest.Place) (string, error) {
	files, err := sidefile.Parse([]string{p.Path("lib")}, nil)
	testkit.Must(p.T, err)
	settings := p.With(map[string]string{conf.ScratchDirs.Name: p.T.TempDir()}).Settings
	p.T.Cleanup(files.Close)
	testkit.Must(p.T, files.Fetch(settings))
	if err := files.Pack(settings); err != nil {
		return "", err
	}
	testkit.Equal(p.T, files.Files[0].Archive, ".tar")
	err = files.Unpack(settings)
	return files.Files[0].Path, err
}

func TestAFolderIsShippedWhole(t *testing.T) {
	storagetest.Each(t, func(t *testing.T, p storagetest.Place) {
		want := testkit.Files{"a": "warp", "_hidden": "", "deep/er/é": "weft"}
		p.Write("lib", want)
		dir, err := ship(p)
		testkit.Must(t, err)
		testkit.Equal(t, testkit.Read(t, dir), want)
	})
}

func TestAFoldersLinksAreFollowed(t *testing.T) {
	p := storagetest.At(t, t.TempDir(), nil)
	p.Write("", testkit.Files{"lib/a": "warp", "outside/b": "weft"})
	testkit.Must(t, os.Symlink("../outside", p.Path("lib/far")))
	dir, err := ship(p)
	testkit.Must(t, err)
	testkit.Equal(t, testkit.Read(t, dir), testkit.Files{"a": "warp", "far/b": "weft"})

	testkit.Must(t, os.Symlink("../lib", p.Path("outside/back")))
	_, err = ship(p)
	testkit.Fails(t, err, "back leads back to", "lib, which holds it")

	testkit.Must(t, os.Symlink("nowhere", p.Path("lib/broken")))
	_, err = ship(p)
	testkit.Fails(t, err, "the side file", "broken")
}

func TestAFolderIsNoArchive(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "lib.zip")
	testkit.Must(t, os.Mkdir(dir, 0o700))
	files, err := sidefile.Parse(nil, []string{dir})
	testkit.Must(t, err)
	testkit.Fails(t, files.Fetch(new(conf.Settings)), "lib.zip", "list it in -files")
}
