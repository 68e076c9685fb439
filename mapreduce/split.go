package mapreduce

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/input"
)

// A Cut says where a format's files may be cut into splits. Whatever it says, a
// compressed file or a pipe is one split.
type Cut struct {
	layout input.Layout
	err    error
}

// CutAnywhere cuts at any byte, for a format that can find where its next record
// starts. Each record must fall to one split, such as the one that holds its first byte.
func CutAnywhere() Cut { return Cut{} }

// CutNever makes each file one split. It also takes archives that other formats refuse,
// such as .zip and .tar, and gives them as they are.
func CutNever() Cut { return Cut{layout: input.Layout{Whole: true}} }

// CutEvery cuts only at multiples of a record's size.
func CutEvery(size int64) Cut {
	if size < 1 {
		return Cut{err: fmt.Errorf("CutEvery(%d) needs a size of at least 1", size)}
	}
	return Cut{layout: input.Layout{Step: func(*conf.Settings) (int64, error) { return size, nil }}}
}

// CutBy has starts look at each file that is not empty, as the job is submitted,
// and return the offsets at which splits start, best about size bytes apart. One
// starts at 0 in any case. File is a split that holds the whole file, and has no Task.
func CutBy(starts func(file *Split, size int64) ([]int64, error)) Cut {
	if starts == nil {
		return Cut{err: errors.New("CutBy needs a function")}
	}
	return Cut{layout: input.Layout{Cut: func(r *input.Reader, size int64) ([]int64, error) {
		file := newSplit(r, nil)
		file.Locate(func() string { return "" })
		return starts(file, size)
	}}}
}

// A Split is the part of a file that a format is to read. It is for the goroutine
// that it was given to, until the call that it was given in returns.
//
// What is read through it counts as the task's progress, and is never transcoded.
// If the file system fails, so does the task, whatever the format makes of the error.
type Split struct {
	reader   *input.Reader
	task     *Task
	records  int64
	yielding bool
}

func newSplit(r *input.Reader, task *Task) *Split {
	s := &Split{reader: r, task: task}
	r.Locate = func() string {
		n := s.records
		if !s.yielding {
			n++
		}
		if s.Offset() == 0 {
			return fmt.Sprintf("record %d", n)
		}
		return fmt.Sprintf("record %d of the split at byte offset %d", n, s.Offset())
	}
	return s
}

// Name returns the file's path, starting as the input was typed.
func (s *Split) Name() string { return s.reader.Split().Name }

// FileSize returns the size of the file as it is stored. For a pipe it is 0.
func (s *Split) FileSize() int64 { return s.reader.Split().Size }

// Offset returns where the split starts in its file.
func (s *Split) Offset() int64 { return s.reader.Split().Offset }

// Length returns how many bytes of the stored file the split has.
func (s *Split) Length() int64 { return s.reader.Split().Length }

// End returns the offset at which the next split starts. For a compressed file or
// a pipe, whose stream has no known size, it is [math.MaxInt64].
func (s *Split) End() int64 { return s.reader.End() }

// Stream returns the bytes from the split's offset on, unpacked if the file's suffix
// says so. It runs past [Split.End] to the end of the file, so that the last record can
// be finished. It has no buffer, and may be asked for once.
func (s *Split) Stream() (io.Reader, error) { return s.reader.Stream() }

// ReaderAt returns the whole file, which several goroutines may read until the
// format returns. For a compressed file or a pipe it returns an error.
func (s *Split) ReaderAt() (io.ReaderAt, error) { return s.reader.ReaderAt() }

// Locate has place name the current record for messages, as in "row 7" or "byte
// offset 512", or return "" for the file as a whole. It is called only for a message.
// Without it, records are numbered within the split.
func (s *Split) Locate(place func() string) { s.reader.Locate = place }

// BadRecord reports that the current record is bad, and returns whether to read on,
// as a job that skips bad records does. If not, the job has failed: return nil.
func (s *Split) BadRecord(cause error) bool {
	more := s.reader.Bad(cause)
	s.records++
	return more
}

// Settings returns the job's settings.
func (s *Split) Settings() *Settings { return &Settings{values: s.reader.Settings, frozen: true} }

// Context ends when the job fails or is killed.
func (s *Split) Context() context.Context { return s.reader.Context }

// Task returns the task that is reading, for its counters and log.
func (s *Split) Task() *Task { return s.task }
