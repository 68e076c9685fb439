package input

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
)

// ErrBadRecord is wrapped by the error for a record that its format or mapper refuses.
var ErrBadRecord = errors.New("bad record")

// A Skip is a record, or a file or the rest of its split, that a job went on without.
type Skip struct {
	File  string `json:"file"`
	Place string `json:"place,omitempty"`
	Cause string `json:"cause"`
	// Text is the start of a record that is text.
	Text string `json:"text,omitempty"`
}

func (s Skip) String() string { return at(s.File, s.Place) + ": " + s.Cause }

// maxExcerpt is the most bytes of a skip's cause, and of its text.
const maxExcerpt = 1 << 10

func excerpt(text string) string { return strings.Clone(text[:min(len(text), maxExcerpt)]) }

// SkipRecord skips the current record if the job skips bad ones. If not, it returns the error to fail with.
func (r *Reader) SkipRecord(cause error) error {
	if !r.skipRecords {
		if !errors.Is(cause, ErrBadRecord) {
			cause = fmt.Errorf("%w: %w", ErrBadRecord, cause)
		}
		return fmt.Errorf("%w (to skip such records, set %s=true)", cause, conf.SkipRecords.Name)
	}
	if r.Skipped != nil {
		r.Skipped(false, func() Skip {
			return Skip{r.split.Name, r.within(), excerpt(strings.TrimPrefix(cause.Error(), ErrBadRecord.Error()+": ")), excerpt(r.lineText())}
		})
	}
	return nil
}

// lineText returns the current line, if there is one.
func (r *Reader) lineText() string {
	start := r.Offset - r.blockOffset
	if start < 0 || start > int64(len(r.block)) {
		return ""
	}
	text := r.block[start:]
	if r.delimiter == "" {
		text, _ = cutLine(text)
	} else {
		text, _, _ = strings.Cut(text, r.delimiter)
	}
	return text
}

// Bad reports that the current record is bad, and returns whether to read on.
func (r *Reader) Bad(cause error) bool {
	if r.err == nil && r.handle.failure.Load() == nil {
		if err := r.SkipRecord(cause); err != nil {
			r.failAt(r.within(), err)
		}
	}
	return r.err == nil && r.handle.failure.Load() == nil
}

// Fail ends the reading of a file that its format can make nothing more of. Cause may be nil.
func (r *Reader) Fail(cause error) {
	if cause != nil && r.err == nil {
		r.failFile(r.within(), cause)
	}
}

// errSkipped ends the reading of a split, and is no failure.
var errSkipped = errors.New("the rest of the split is skipped")

// failFile tells a bad file, which may be skipped, from one that could not be read, which may not.
func (r *Reader) failFile(within string, cause error) {
	switch failure := r.handle.failure.Load(); {
	case failure != nil:
		r.failAt(within, *failure)
	case errors.Is(cause, conf.ErrInvalid) || r.Context.Err() != nil:
		r.failAt(within, cause)
	case !r.skipFiles:
		r.failAt(within, fmt.Errorf("%w (to skip such files, set %s=true)", cause, conf.SkipFiles.Name))
	default:
		if r.err = errSkipped; r.Skipped != nil {
			r.Skipped(true, func() Skip { return Skip{File: r.split.Name, Place: within, Cause: excerpt(cause.Error())} })
		}
	}
}

func (r *Reader) failAt(within string, cause error) {
	r.err = fmt.Errorf("reading %s: %w", at(r.split.Name, within), cause)
}

// checkArchive unpacks a file that would be skipped if it were damaged. A checksum
// comes after the text that it covers, and no mapper may see text that fails it.
func (r *Reader) checkArchive() error {
	if !r.skipFiles || r.Skipped == nil || r.split.Stream {
		return nil
	}
	_, err := io.Copy(io.Discard, r.split.codec().NewReader(io.NewSectionReader(rawFile{r, r.handle, false}, 0, r.split.Size)))
	return err
}
