//go:build unix

package archive

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// destination follows a path from a folder, as if every folder that it lacks were there.
func destination(at, path string) string {
	if filepath.IsAbs(path) {
		at = "/"
	}
	for name := range strings.SplitSeq(path, "/") {
		at = filepath.Join(at, name)
		if target, err := os.Readlink(at); err == nil {
			at = destination(filepath.Dir(at), target)
		}
	}
	return at
}

// FuzzUnpack takes a line for each entry: a file's name, or LINK>TARGET.
func FuzzUnpack(f *testing.F) {
	for _, seed := range []string{
		"./lib/a\nlib/b>a\nc>lib/../lib/b", "../keep", "/keep", "l>..\nl/keep", "a/l>..\nm>a/l/..", "l>no/../../keep", "a/l>../no", "l>.../../../keep",
	} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, listing string, zipped bool) {
		// Even an unpacker with no guards would stay in the test's folder.
		const nest = "1/2/3/4/5/6/"
		if len(listing) > 200 || strings.Count(listing, "..") > 4 || strings.Contains(listing, "\x00") {
			t.Skip("it climbs too far, or no archive can hold it")
		}
		top := t.TempDir()
		dir := filepath.Join(top, nest)
		rooted := func(path string) string {
			if filepath.IsAbs(path) {
				return dir + path
			}
			return path
		}
		var entries []entry
		for line := range strings.SplitSeq(listing, "\n") {
			name, target, _ := strings.Cut(line, ">")
			entries = append(entries, entry{strings.TrimRight(rooted(name), "/"), rooted(target)})
		}
		format := map[bool]string{false: ".tar", true: ".zip"}[zipped]
		want := testkit.Files{nest + "archive": archives(t, entries...)[format], nest + "keep": "mine"}
		want.Write(t, top)
		into := filepath.Join(dir, "into")
		if Unpack(filepath.Join(dir, "archive"), format, into, func(string) error { return nil }) == nil {
			testkit.Must(t, filepath.WalkDir(into, func(path string, _ fs.DirEntry, err error) error {
				if to := destination(into, strings.TrimPrefix(path, into+"/")); path != into && !storage.Contains(into, to) {
					t.Fatalf("%s leads to %s", path, to)
				}
				return err
			}))
		}
		testkit.Must(t, os.RemoveAll(into))
		testkit.Equal(t, testkit.Names(t, dir), []string{"archive", "keep"})
		testkit.Equal(t, testkit.Read(t, top), want)
	})
}
