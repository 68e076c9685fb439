package commit

import (
	"errors"
	"fmt"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/storage"
)

// A Part is a closed file that one attempt offers for the output.
type Part struct {
	Attempt ids.Attempt
	Name    string
	Size    int64
}

func (p Part) staged() string { return p.Attempt.String() + "." + p.Name }

// A PartWriter writes a part. It buffers nothing.
type PartWriter struct {
	part    Part
	file    storage.Writer
	staging *Staging
}

// Write creates a part, has fill write it, and closes it. If the staging folder
// is gone, the job is over or has another master, and Write fails.
func (s *Staging) Write(attempt ids.Attempt, name string, fill func(*PartWriter) error) (Part, error) {
	w := &PartWriter{part: Part{Attempt: attempt, Name: name}, staging: s}
	var err error
	if w.file, err = s.FS.Create(s.path(w.part.staged())); err != nil {
		return Part{}, w.explain(err)
	}
	closed := false
	defer func() {
		if !closed { // fill failed, or panicked
			_ = w.file.Close()
		}
	}()
	if err := fill(w); err != nil {
		return Part{}, err
	}
	if s.Durable && w.part.Size > 0 {
		err = w.file.Sync()
	}
	closed = true
	if err = errors.Join(err, w.file.Close()); err != nil {
		return Part{}, w.explain(err)
	}
	return w.part, nil
}

// Write implements io.Writer.
func (w *PartWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	if w.part.Size += int64(n); err != nil {
		return n, w.explain(err)
	}
	return n, nil
}

func (w *PartWriter) explain(err error) error {
	return fmt.Errorf("writing %s at byte offset %d, in %s: %w", w.part.Name, w.part.Size, w.staging.Dir, storage.Cause(err))
}
