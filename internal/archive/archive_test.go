//go:build unix

package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// An entry with a target is a symbolic link. The others hold their own names.
type entry struct{ name, target string }

func archives(t *testing.T, entries ...entry) map[string]string {
	var tarred, zipped bytes.Buffer
	tw, zw := tar.NewWriter(&tarred), zip.NewWriter(&zipped)
	for _, e := range entries {
		th, zh, content := &tar.Header{Name: e.name, Size: int64(len(e.name))}, &zip.FileHeader{Name: e.name}, e.name
		if e.target != "" {
			th, content = &tar.Header{Name: e.name, Typeflag: tar.TypeSymlink, Linkname: e.target}, e.target
			zh.SetMode(fs.ModeSymlink)
		}
		testkit.Must(t, tw.WriteHeader(th))
		_, err := io.WriteString(tw, content[:th.Size])
		testkit.Must(t, err)
		w, err := zw.CreateHeader(zh)
		testkit.Must(t, err)
		_, err = io.WriteString(w, content)
		testkit.Must(t, err)
	}
	testkit.Must(t, tw.Close())
	testkit.Must(t, zw.Close())
	return map[string]string{".tar": tarred.String(), ".zip": zipped.String()}
}

func TestArchivesUnpackOnlyWithinTheirFolder(t *testing.T) {
	for want, entries := range map[string][]entry{
		"":                  {{name: "./lib/a"}, {"lib/b", "a"}, {"c", "lib/../lib/b"}},
		"../evil":           {{name: "../evil"}},
		"/evil":             {{name: "/evil"}},
		"to ../keep, leads": {{"link", "../keep"}},
		"to /, leads":       {{"link", "/"}},
		"to no/../..":       {{"link", "no/../../keep"}},
		"link second":       {{"a/first", ".."}, {"second", "a/first/.."}},
		"exists":            {{"link", ".."}, {name: "link/evil"}},
	} {
		for format, content := range archives(t, entries...) {
			dir := t.TempDir()
			testkit.Files{"archive": content, "keep": "mine"}.Write(t, dir)
			err := Unpack(filepath.Join(dir, "archive"), format, filepath.Join(dir, "into"), func(string) error { return nil })
			testkit.Equal(t, testkit.Names(t, dir), []string{"archive", "into", "keep"})
			if want != "" {
				testkit.Fails(t, err, want)
				continue
			}
			testkit.Must(t, err)
			testkit.Equal(t, testkit.Read(t, filepath.Join(dir, "into")), testkit.Files{"lib/a": "./lib/a", "lib/b": "./lib/a", "c": "./lib/a"})
		}
	}
}
