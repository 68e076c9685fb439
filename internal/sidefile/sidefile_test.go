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
