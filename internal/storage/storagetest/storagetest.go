// Package storagetest runs a test on each file system: on local files, and with
// the interop tag on real HDFS and S3 too.
package storagetest

import (
	"io"
	"path"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// A Place is an empty folder of a test's own.
type Place struct {
	T        *testing.T
	Settings *conf.Settings
	FS       storage.FS
	Dir      string
}

var places = map[string]func(*testing.T) Place{
	"file": func(t *testing.T) Place { return At(t, t.TempDir(), nil) },
}

// At makes a place.
func At(t *testing.T, uri string, settings map[string]string) Place {
	t.Helper()
	p := Place{T: t, Settings: new(conf.Settings), Dir: uri}.With(settings)
	testkit.Must(t, p.FS.MkdirAll(p.Dir))
	var err error
	p.Dir, err = p.FS.RealPath(p.Dir)
	testkit.Must(t, err)
	return p
}

// With returns the place as it is reached with more settings.
func (p Place) With(settings map[string]string) Place {
	p.T.Helper()
	p.Settings = p.Settings.Clone()
	for key, value := range settings {
		p.Settings.Set(key, conf.Entry{Value: value, Source: conf.FromCode})
	}
	var err error
	p.FS, p.Dir, err = storage.Resolve(p.Settings, p.Dir)
	testkit.Must(p.T, err)
	return p
}

// Each runs a test on each file system.
func Each(t *testing.T, test func(*testing.T, Place)) {
	for name, place := range places {
		t.Run(name, func(t *testing.T) { test(t, place(t)) })
	}
}

// Path returns the path of something in the place.
func (p Place) Path(name string) string { return storage.Join(p.Dir, name) }

// Write creates or replaces files in a sub-folder.
func (p Place) Write(dir string, files testkit.Files) {
	p.T.Helper()
	for name, content := range files {
		name = p.Path(path.Join(dir, name))
		testkit.Must(p.T, p.FS.MkdirAll(storage.Dir(name)))
		w, err := p.FS.Put(name, true)
		testkit.Must(p.T, err)
		_, err = io.WriteString(w, content)
		testkit.Must(p.T, err)
		testkit.Must(p.T, w.Close())
	}
}

// Read returns every file under a sub-folder.
func (p Place) Read(dir string) testkit.Files {
	p.T.Helper()
	files := testkit.Files{}
	entries, err := p.FS.List(p.Path(dir), "")
	testkit.Must(p.T, err)
	for _, entry := range entries {
		if entry.Mode.IsDir() {
			for name, content := range p.Read(path.Join(dir, entry.Name)) {
				files[path.Join(entry.Name, name)] = content
			}
			continue
		}
		file, err := p.FS.Open(p.Path(path.Join(dir, entry.Name)))
		testkit.Must(p.T, err)
		content, err := io.ReadAll(file)
		testkit.Must(p.T, err)
		testkit.Must(p.T, file.Close())
		files[entry.Name] = string(content)
	}
	return files
}

// Names returns the names in a sub-folder, hidden ones too.
func (p Place) Names(dir string) (names []string) {
	p.T.Helper()
	entries, err := p.FS.List(p.Path(dir), "")
	testkit.Must(p.T, err)
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return names
}
