package input

import (
	"context"
	"errors"
	"io"
	"math"
	"sync"
	"sync/atomic"

	"github.com/bobbin-mr/bobbin/internal/storage"
)

// A handle is the file of the split at hand, which is opened when it is first needed.
type handle struct {
	file  storage.Reader
	ahead *unpackAhead
	// uncounted is how much of the split Consumed has not been told of.
	uncounted atomic.Int64
	// failure is the first error of the file system's, which is no fault of the file's content.
	failure atomic.Pointer[error]
	timing  sync.Mutex // is held by the read whose time is being charged
}

func (h *handle) close() {
	if h.ahead != nil {
		h.ahead.stop()
	}
	if h.file != nil {
		_ = h.file.Close() // nothing was written
	}
}

// note records an error of the file system's.
func (h *handle) note(err error) error {
	if ignoreEOF(err) == nil {
		return err
	}
	cause := storage.Cause(err)
	h.failure.CompareAndSwap(nil, &cause)
	return cause
}

func (r *Reader) openFile() error {
	h := r.handle
	if h.file != nil {
		return nil
	}
	file, err := r.small.open(r.split)
	if err == nil {
		h.file = file
	}
	return h.note(err)
}

// Advance adds to the split's progress, which never passes its length.
func (r *Reader) Advance(n int64) {
	if !r.split.Stream {
		n = max(0, n+min(0, r.handle.uncounted.Add(-n)))
	}
	r.Consumed(n)
}

// A rawFile reads a split's file as it is stored.
type rawFile struct {
	*Reader
	from *handle
	// advances says that what is read counts as progress.
	advances bool
}

func (f rawFile) ReadAt(p []byte, offset int64) (int, error) {
	return f.watch(func() (int, error) { return f.from.file.ReadAt(p, offset) })
}

func (f rawFile) Read(p []byte) (int, error) {
	if f.split.Path == storage.Stdio {
		return f.watch(func() (int, error) { return f.Stdin.Read(p) })
	}
	return f.watch(func() (int, error) { return f.from.file.Read(p) })
}

func (f rawFile) watch(read func() (int, error)) (int, error) {
	if err := context.Cause(f.Context); err != nil {
		return 0, f.from.note(err)
	}
	defer f.timed()()
	n, err := read()
	if f.advances {
		f.Advance(int64(n))
	}
	return n, f.from.note(err)
}

// timed charges time to reading until done is called, unless another read does.
func (r *Reader) timed() (done func()) {
	h := r.handle
	if !h.timing.TryLock() {
		return func() {}
	}
	end := r.Reading()
	return func() {
		end()
		h.timing.Unlock()
	}
}

// End returns where the split ends in its Stream.
func (r *Reader) End() int64 {
	if r.split.splittable() {
		return r.split.Offset + r.split.Length
	}
	return math.MaxInt64
}

// ReaderAt returns the split's whole file.
func (r *Reader) ReaderAt() (io.ReaderAt, error) {
	if r.split.codec() != nil || r.split.Stream {
		return nil, errors.New("this format needs to seek, which a compressed file or a pipe cannot; unpack or save it first")
	}
	return rawFile{r, r.handle, true}, r.openFile()
}

// Stream returns the bytes from the split's offset to the end of the file, unpacked if its name says so.
func (r *Reader) Stream() (io.Reader, error) {
	raw := rawFile{r, r.handle, true}
	if r.split.Path != storage.Stdio {
		if err := r.openFile(); err != nil {
			return nil, err
		}
	}
	if r.split.splittable() {
		return r.section(r.split.Offset), nil
	}
	codec := r.split.codec()
	if codec == nil {
		return raw, nil
	}
	if err := r.checkArchive(); err != nil || !r.Ahead || !r.split.Packed() {
		return codec.NewReader(raw), err
	}
	r.handle.timing.Lock() // for good, since the task does not wait for these reads
	r.handle.ahead = newUnpackAhead(codec.NewReader(raw))
	return r.handle.ahead, nil
}

// section returns an open file's bytes from offset on.
func (r *Reader) section(offset int64) io.Reader {
	return io.NewSectionReader(rawFile{r, r.handle, true}, offset, r.split.Size-offset)
}

// peek returns some bytes of an open file, which are no progress.
func (r *Reader) peek(from, to int64) ([]byte, error) {
	b := make([]byte, to-from)
	if n, err := (rawFile{r, r.handle, false}).ReadAt(b, from); n < len(b) {
		return nil, err
	}
	return b, nil
}
