// Package testkit holds what the tests of several packages need.
package testkit

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

// T is what is needed of a test, or of one case of a property.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Must ends the test if err is not nil.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Equal ends the test unless got is want. Empty and nil are alike.
func Equal[V any](t T, got, want V) {
	t.Helper()
	if reflect.DeepEqual(got, want) { // which is far quicker
		return
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("-want +got:\n%.4000s", diff)
	}
}

// Fails ends the test unless err is an error that says each of the phrases.
func Fails(t T, err error, phrases ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", phrases)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Fatalf("the error lacks %q:\n%v", phrase, err)
		}
	}
}

// Property checks a property on the same cases in every run. To try others,
// pass -rapid.seed=N and -rapid.checks=N.
func Property(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		Must(t, seed.Set("1"))
	}
	rapid.Check(t, property)
}

// Files maps paths, with slashes, to contents.
type Files map[string]string

// Write creates the files under dir.
func (files Files) Write(t T, dir string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		Must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		Must(t, os.WriteFile(path, []byte(content), 0o666))
	}
}

// Read returns every file under dir.
func Read(t T, dir string) Files {
	t.Helper()
	files := Files{}
	Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(content)
		return err
	}))
	return files
}

// Names returns the names in dir, hidden ones too.
func Names(t T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	Must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
