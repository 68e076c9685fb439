package engine

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/compress"
	"github.com/bobbin-mr/bobbin/internal/counters"
)

// A FileName is a file's name in the output, but for what its task gives it.
type FileName struct {
	Folder, Base, Suffix string
	// Sequel counts the files of this name that the split or reducer has closed.
	Sequel int
	// Exact says that the task adds nothing to the name.
	Exact bool
}

// A File is a file of the job's output. One that is not closed is dropped when its attempt ends.
type File struct {
	attempt *attempt
	part    *commit.PartWriter
}

// Number returns the number of the reducer, or of the split that is being mapped.
func (s *Scope) Number() int {
	if s.Partition < 0 {
		return s.Split.Number
	}
	return s.Partition
}

// CreatePacked is Create for a file that is compressed as a whole, if the settings say so.
func (s *Scope) CreatePacked(name FileName) (io.WriteCloser, error) {
	packing := compress.ForOutput(s.Settings)
	if packing == nil {
		return s.Create(name)
	}
	name.Suffix += packing.Suffix
	file, err := s.Create(name)
	if err != nil {
		return nil, err
	}
	if name.Folder != "" || len(s.Outputs) > 0 { // many may be open, and there is no room for all their pieces
		return packedFile{packing.NewWriter(file), file}, nil
	}
	return packedFile{packing.NewFileWriter(file, max(s.attempt.task.Cores, 1)), file}, nil
}

type packedFile struct {
	io.WriteCloser
	file io.Closer
}

func (p packedFile) Close() error { return errors.Join(p.WriteCloser.Close(), p.file.Close()) }

// Folder returns a private folder on this machine, which goes when the attempt ends.
// Only one of an attempt's scopes may ask for it.
func (s *Scope) Folder() (_ string, err error) {
	a := s.attempt
	if a.folder == nil {
		if a.folder, err = commit.PrepareScratch(a.scratch.Dirs[0]); err != nil {
			return "", a.scratch.Explain(err)
		}
	}
	return filepath.Abs(a.folder.Dir)
}

// Create makes a file of the split that is being mapped, or of the reducer.
func (s *Scope) Create(name FileName) (*File, error) {
	a, sequel := s.attempt, ""
	if name.Sequel > 0 {
		sequel = fmt.Sprintf("_%04d", name.Sequel)
	}
	defer a.progress.enter(a.progress.enter(counters.Writing))
	whole := fmt.Sprintf("%s-%c-%05d%s%s", name.Base, a.task.Attempt.Phase, s.Number(), sequel, name.Suffix)
	if name.Exact {
		whole = name.Base + name.Suffix
	}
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
	if a.folder != nil {
		_ = a.folder.Discard() // a later job clears what is left
	}
}
