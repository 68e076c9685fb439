package mapreduce

import (
	"fmt"

	"github.com/bobbin-mr/bobbin/internal/sidefile"
)

// File returns the local path of a file that -files has named, or of the folder
// that one of -archives is unpacked in, and whether there is one. It must not be changed.
func (t *Task) File(name string) (path string, ok bool) { return t.scope.SideFiles.Path(name) }

// A SideFile is a file beside the job's input, such as a lookup table, that each worker
// loads once for all its tasks. Passed to [Define], it is asked for before any work.
type SideFile[T any] struct {
	name string
	load func(path string) (T, error)
}

// NewSideFile declares the side file that is given as -files PATH#NAME or -archives
// PATH#NAME, or as a path that ends in the name.
func NewSideFile[T any](name string, load func(path string) (T, error)) *SideFile[T] {
	return &SideFile[T]{name, load}
}

// Get returns what was loaded. Tasks share it, so it must not be changed.
func (f *SideFile[T]) Get(task *Task) (T, error) {
	value, err := task.scope.SideFiles.Once(f, func() (any, error) {
		path, ok := task.File(f.name)
		if !ok {
			return nil, f.missing()
		}
		value, err := f.load(path)
		if err != nil {
			err = fmt.Errorf("loading the side file %s: %w", f.name, err)
		}
		return value, err
	})
	typed, _ := value.(T) // which is nil after an error
	return typed, err
}

func (f *SideFile[T]) missing() error {
	return fmt.Errorf("the job needs the side file %s; pass -files PATH#%[1]s", f.name)
}

func (f *SideFile[T]) apply(j *Job) {
	if f.load == nil {
		j.refuse(fmt.Errorf("the side file %s needs a function that loads it", f.name))
	}
	j.checks = append(j.checks, func(s *Settings) error {
		files, err := sidefile.OfJob(s.values)
		if err != nil {
			return err
		}
		if _, ok := files.Path(f.name); !ok {
			return f.missing()
		}
		return nil
	})
}
