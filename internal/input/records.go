package input

import (
	"fmt"
	"io"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/view"
)

// CutLines returns where each run of n lines starts in the file that r has at hand. Read the splits with CutLinesOf.
func CutLines(r *Reader, n int) (starts []int64) {
	r.warned = true // the tasks will
	Lines(r, func(line plainLine) bool {
		if (r.Lines-1)%int64(n) == 0 {
			starts = append(starts, line.Offset)
		}
		return !r.source.transcoded && len(starts) <= maxSplits
	})
	return starts
}

// CutLinesOf is Lines for a split that starts and ends where lines do.
func CutLinesOf[L Line](r *Reader, yield func(L) bool) {
	if r.open(); r.seekable() {
		r.seek(r.split.Offset, r.End()-1)
	}
	Lines(r, yield)
}

// Fixed yields the records of a split that starts where one does. They are
// strings within blocks that are never written again.
func Fixed(r *Reader, size int, yield func(string) bool) error {
	r.Locate = func() string { return fmt.Sprintf("record %d (%s)", r.Offset/int64(size)+1, r.byteAt(r.Offset)) }
	stream, err := r.Stream()
	for full := max(blockSize/size, 1) * size; err == nil && r.Offset < r.End(); {
		if r.err = r.BetweenBlocks(); r.err != nil {
			break
		}
		buffer, n := make([]byte, min(int64(full), r.End()-r.Offset)), 0
		for n < len(buffer) && err == nil { // io.ReadFull's error for a short end is also that of some decoders
			var more int
			more, err = stream.Read(buffer[n:])
			n += more
		}
		if ignoreEOF(err) != nil {
			break
		}
		block := view.String(buffer[:n])
		for ; len(block) >= size; block, r.Offset = block[size:], r.Offset+int64(size) {
			if r.Extra++; !yield(block[:size]) {
				return nil
			}
		}
		if block != "" {
			r.Bad(fmt.Errorf("the file ends %d bytes into a record of %d", len(block), size))
			break
		}
	}
	return ignoreEOF(err)
}

// Whole returns all of the file that r has at hand.
func Whole(r *Reader) ([]byte, error) {
	limit := int64(conf.MaxWholeFile.Get(r.Settings))
	tooLong := func() error {
		return fmt.Errorf("the file is over the limit of %d bytes; if that is no mistake, raise %s", limit, conf.MaxWholeFile.Name)
	}
	if r.split.splittable() && r.split.Size > limit {
		return nil, tooLong()
	}
	stream, err := r.Stream()
	if err != nil {
		return nil, err
	}
	if r.split.splittable() {
		data := make([]byte, r.split.Size)
		_, err = io.ReadFull(stream, data)
		return data, err
	}
	data, err := io.ReadAll(io.LimitReader(stream, limit+1))
	if int64(len(data)) > limit {
		return nil, tooLong()
	}
	return data, err
}
