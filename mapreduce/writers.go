package mapreduce

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/engine"
)

// open returns the writer of a split's or reducer's records, to files whose names start with base.
func (o *Output[K, V]) open(task *Task, base string) (RecordWriter[K, V], error) {
	name := engine.FileName{Base: base}
	if o.folder == nil {
		return o.openFile(task, name)
	}
	return &folderWriter[K, V]{
		output: o, task: task, name: name, folders: map[string]*folderFile[K, V]{}, most: conf.OpenFiles.Get(task.scope.Settings),
	}, nil
}

func (o *Output[K, V]) openFile(task *Task, name engine.FileName) (RecordWriter[K, V], error) {
	file, err := o.create(task, name)
	if err != nil {
		return nil, err
	}
	if o.Appender != nil {
		return o.appendTo(task, file, file.Close)
	}
	records, err := o.Writer(task, file)
	return fileWriter[K, V]{records, file}, err
}

// create makes a file that is ready for its records.
func (o *Output[K, V]) create(task *Task, name engine.FileName) (io.WriteCloser, error) {
	if name.Suffix = o.Suffix; o.Appender == nil {
		return task.scope.Create(name)
	}
	w, err := task.scope.CreatePacked(name)
	if err == nil && o.Header != nil {
		_, err = w.Write(o.Header(task.Settings()))
	}
	return w, err
}

type fileWriter[K, V any] struct {
	RecordWriter[K, V]
	file io.Closer
}

func (f fileWriter[K, V]) Close() error { return errors.Join(f.RecordWriter.Close(), f.file.Close()) }

// appendBuffer is how much of an Appender's output is written at a time.
const appendBuffer = 128 << 10

type appendWriter[K, V any] struct {
	add   Appender[K, V]
	held  []byte
	to    io.Writer
	close func() error
}

func (o *Output[K, V]) appendTo(task *Task, to io.Writer, done func() error) (RecordWriter[K, V], error) {
	add, err := o.Appender(task)
	return &appendWriter[K, V]{add: add, to: to, close: done}, err
}

func (w *appendWriter[K, V]) Write(key *K, value *V) (err error) {
	if w.held, err = w.add(w.held, key, value); err != nil || len(w.held) < appendBuffer {
		return err
	}
	return w.flush()
}

func (w *appendWriter[K, V]) flush() (err error) {
	if len(w.held) > 0 {
		_, err = w.to.Write(w.held)
		w.held = w.held[:0]
	}
	return err
}

func (w *appendWriter[K, V]) Close() error {
	if err := w.flush(); err != nil || w.close == nil {
		return err
	}
	return w.close()
}

// maxFiles is the most files that a split or reducer may write to the folders of one output.
const maxFiles = 10_000

// A folderWriter writes each record in the folder that it chooses.
type folderWriter[K, V any] struct {
	output  *Output[K, V]
	task    *Task
	name    engine.FileName
	folders map[string]*folderFile[K, V]
	open    []*folderFile[K, V]
	most    int
	files   int
	records int64
}

type folderFile[K, V any] struct {
	RecordWriter[K, V] // nil while it is closed
	name               engine.FileName
	used               int64
}

func (w *folderWriter[K, V]) Write(key *K, value *V) error {
	folder := w.output.folder(*key, *value)
	f := w.folders[folder]
	if f == nil {
		f = &folderFile[K, V]{name: w.name}
		f.name.Folder = strings.Clone(strings.TrimSuffix(folder, "/"))
		if strings.HasPrefix(f.name.Folder+"/", commit.SkippedFolder+"/") { // the one hidden folder that a task may write in
			return fmt.Errorf("an output folder cannot be named %.200q: %s is hidden, and is for the list of bad input", folder, commit.SkippedFolder)
		}
		if same := w.folders[f.name.Folder]; same != nil {
			f = same
		}
		w.folders[f.name.Folder], w.folders[strings.Clone(folder)] = f, f
	}
	if f.RecordWriter == nil {
		if err := w.reopen(f); err != nil {
			return err
		}
	}
	w.records++
	f.used = w.records
	return f.Write(key, value)
}

func (w *folderWriter[K, V]) reopen(f *folderFile[K, V]) (err error) {
	if w.files++; w.files > maxFiles {
		return fmt.Errorf("the task's records would make over %d files; have those of one folder come together, by putting the folder first in the key, "+
			"or use fewer folders, more reducers or a higher %s", maxFiles, conf.OpenFiles.Name)
	}
	slot := len(w.open)
	if slot < w.most {
		w.open = append(w.open, nil)
	} else {
		slot = 0
		for i, other := range w.open {
			if other.used < w.open[slot].used {
				slot = i
			}
		}
		oldest := w.open[slot]
		if err := oldest.Close(); err != nil {
			return err
		}
		oldest.RecordWriter = nil
		oldest.name.Sequel++
	}
	w.open[slot] = f
	f.RecordWriter, err = w.output.openFile(w.task, f.name)
	return err
}

func (w *folderWriter[K, V]) Close() error {
	for _, f := range w.open {
		if err := f.Close(); err != nil {
			return err
		}
	}
	return nil
}

// emitTo returns an emitter of the records that w writes.
func emitTo[K, V any](task *Task, w RecordWriter[K, V]) *Emitter[K, V] {
	write := w.Write
	if trace := task.scope.TraceOutput; trace != nil {
		text := Text[K, V]()
		show, _ := text.Appender(task)
		write = func(key *K, value *V) error {
			if text.Err != nil {
				trace(fmt.Appendf(nil, "%v\t%v", *key, *value))
			} else {
				line, _ := show(nil, key, value)
				trace(line)
			}
			return w.Write(key, value)
		}
	}
	return newEmitter(task, 1, func(keys []K, values []V) error {
		if err := write(&keys[0], &values[0]); err != nil {
			return task.scope.Placed(err)
		}
		return nil
	})
}
