//go:build unix

package storage

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestWhatReplacesAPrivateFileIsNeverOpenToOthers(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "private")
	testkit.Must(t, os.WriteFile(path, nil, 0o600))
	w, err := Local{}.Put(path, true)
	testkit.Must(t, err)
	defer w.Abort()
	entries, err := Local{}.List(dir, "")
	testkit.Must(t, err)
	testkit.Equal(t, len(entries), 2)
	for _, entry := range entries {
		testkit.Equal(t, entry.Mode.Perm(), fs.FileMode(0o600))
	}
}
