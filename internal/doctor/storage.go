package doctor

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/storage"
)

// checkStorage returns the files that it has made in local folders, for nodes to look for.
func (e *exam) checkStorage(paths []string) (markers []string, remove func()) {
	// A job waits out a server that is down, and this should not.
	for key, value := range map[string]string{conf.StorageRetry.Name: "0", conf.StorageTimeout.Name: "5000"} {
		e.settings.Set(key, conf.Entry{Value: value, Source: conf.FromCode})
	}
	if root := conf.DefaultFS.Get(e.settings); storage.IsRemote(root) {
		e.readable("/")
	} else if len(paths) == 0 {
		e.add("storage", Skipped, "Name the folders that jobs use: bobbin doctor /shared hdfs://host/data", "no folder was named")
	}
	for _, typed := range paths {
		fsys, dir, ok := e.readable(typed)
		if !ok {
			continue
		}
		marker := storage.Join(dir, daemon.MarkerPrefix+rand.Text())
		file, err := fsys.Create(marker)
		if err == nil {
			err = file.Close()
		}
		if err == nil && storage.IsRemote(marker) {
			err = fsys.Remove(marker)
		} else if err == nil {
			markers = append(markers, marker)
		}
		if err != nil {
			e.add("storage", Warning, "If jobs are to write there, have its owner allow it.", "%s cannot be written: %v", dir, storage.Cause(err))
		} else {
			e.ok("storage", "%s can be written", dir)
		}
	}
	return markers, func() {
		for _, marker := range markers {
			_ = os.Remove(marker) // it is hidden from jobs, and empty
		}
	}
}

func (e *exam) readable(typed string) (fsys storage.FS, dir string, ok bool) {
	fsys, dir, err := storage.Resolve(e.settings, typed)
	if err == nil && !storage.IsRemote(dir) {
		dir, err = filepath.Abs(dir)
	}
	var info storage.Info
	if err == nil {
		info, err = fsys.Stat(dir)
	}
	if err == nil && !info.Mode.IsDir() {
		err = errors.New(dir + " is not a folder")
	}
	if err == nil {
		_, err = fsys.List(dir, daemon.MarkerPrefix) // a prefix keeps the answer short
	}
	if err != nil {
		e.add("storage", Error, "Check the name, "+conf.DefaultFS.Name+" and your rights, and that it is mounted or its server is up.", "cannot read: %v", err)
		return nil, "", false
	}
	e.ok("storage", "%s can be read", dir)
	return fsys, dir, true
}
