package storage

import (
	"crypto/rand"
	"io/fs"
)

// A putWriter writes a hidden file, and moves it into place when it is closed.
type putWriter struct {
	Writer
	fsys       FS
	temp, path string
	move       func(from, to string) error
}

// putByRename is Put where a file can be renamed. Overwrite is a rename that replaces.
func putByRename(fsys FS, path string, replace bool, overwrite func(from, to string) error) (Writer, error) {
	old, absent := fsys.Stat(path)
	if absent == nil && (!replace || old.Mode.IsDir()) {
		return nil, &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
	}
	w := &putWriter{fsys: fsys, temp: Join(Dir(path), "."+rand.Text()+"._COPYING_"), path: path, move: fsys.Rename}
	if replace {
		w.move = overwrite
	}
	var err error
	if w.Writer, err = fsys.Create(w.temp); err != nil {
		return nil, &fs.PathError{Op: "create", Path: path, Err: Cause(err)}
	}
	if absent == nil && !IsRemote(path) { // a private file stays private, from its first byte
		if err := fsys.Chmod(w.temp, old.Mode.Perm()); err != nil {
			w.Abort()
			return nil, &fs.PathError{Op: "create", Path: path, Err: Cause(err)}
		}
	}
	return w, nil
}

func (w *putWriter) Close() error {
	err := w.Writer.Close()
	if err == nil {
		err = w.move(w.temp, w.path)
	}
	if err != nil {
		_ = w.fsys.Remove(w.temp) // the first error is the one to report
	}
	return err
}
