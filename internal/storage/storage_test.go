package storage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestFileURIs(t *testing.T) {
	for _, c := range []struct {
		rest    string
		windows bool
		want    string
	}{
		{"///data/in", false, "/data/in"}, {"/data/in", false, "/data/in"}, {"//localhost/data", false, "/data"},
		{"///C:/in", false, "/C:/in"}, {"///C:/in", true, "C:/in"}, {"/c:\\in", true, "c:\\in"}, {"//D:/in", true, "D:/in"},
		{"//localhost/C:/in", true, "C:/in"}, {"//server/share/in", true, "//server/share/in"},
	} {
		got, err := fromFileURI(c.rest, c.windows)
		testkit.Must(t, err)
		testkit.Equal(t, got, c.want)
	}
	_, err := fromFileURI("//data/in", false)
	testkit.Fails(t, err, `"data"`, "file:///")
}

func TestResolve(t *testing.T) {
	dir, settings := t.TempDir(), new(conf.Settings)
	testkit.Files{"a b": "", "50%20": "", "50 ": ""}.Write(t, dir)
	for typed, want := range map[string]string{"a%20b": "a b", "a b": "a b", "50%20": "50%20", "new%": "new%", "c%20d/e%25": "c d/e%"} {
		_, path, err := Resolve(settings, "file:///"+filepath.ToSlash(dir)+"/"+typed)
		testkit.Must(t, err)
		testkit.Equal(t, path, filepath.Join(dir, want))
	}
	_, _, err := Resolve(settings, "ftp://host/in")
	testkit.Fails(t, err, "ftp://")
}

func TestRenameNeverReplaces(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.Must(t, errors.Join(os.Mkdir("a", 0o777), os.Mkdir("empty", 0o777)))
	if err := (Local{}).Rename("a", "empty"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v, want that it exists", err)
	}
}

func TestLockHasOneHolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	for range 2 {
		unlock, err := Local{}.TryLock(path)
		testkit.Must(t, err)
		if second, err := (Local{}).TryLock(path); unlock == nil || second != nil || err != nil {
			t.Fatalf("first holds: %t, second holds: %t, %v", unlock != nil, second != nil, err)
		}
		unlock()
	}
}
