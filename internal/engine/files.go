package engine

import (
	"fmt"

	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/counters"
)

// A FileName is a file's name in the output, but for what its task gives it.
type FileName struct {
	Folder, Base, Suffix string
	// Sequel counts the files of this name that the split or reducer has closed.
	Sequel int
}

// A File is a file of the job's output. One that is not closed is dropped when its attempt ends.
type File struct {
	attempt *attempt
	part    *commit.PartWriter
}

// Create makes a file of the split that is being mapped, or of the reducer.
func (s *Scope) Create(name FileName) (*File, error) {
	a, number, sequel := s.attempt, s.Partition, ""
	if number < 0 {
		number = s.Split.Number
	}
	if name.Sequel > 0 {
		sequel = fmt.Sprintf("_%04d", name.Sequel)
	}
	defer a.progress.enter(a.progress.enter(counters.Writing))
	whole := fmt.Sprintf("%s-%c-%05d%s%s", name.Base, a.task.Attempt.Phase, number, sequel, name.Suffix)
	if name.Folder != "" {
		whole = name.Folder + "/" + whole
	}
	part, err := a.job.Staging.Create(a.task.Attempt, whole)
	if err != nil {
		return nil, err
	}
	f := &File{a, part}
	a.open[f] = true
	return f, nil
}

// Write implements io.Writer. An attempt's writes come one at a time.
func (f *File) Write(p []byte) (int, error) {
	defer f.attempt.progress.enter(f.attempt.progress.enter(counters.Writing))
	return f.part.Write(p)
}

// Close adds the file to the attempt's result.
func (f *File) Close() error {
	a := f.attempt
	defer a.progress.enter(a.progress.enter(counters.Writing))
	delete(a.open, f)
	part, err := f.part.Close()
	a.result.Parts = append(a.result.Parts, part)
	return err
}

func (a *attempt) dropOpenFiles() {
	for f := range a.open {
		f.part.Abort()
	}
}
