package input

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	vectored "github.com/segmentio/asm/utf8"
	"golang.org/x/text/encoding"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/scan"
	"github.com/bobbin-mr/bobbin/internal/view"
)

const (
	// blockSize bytes are read at a time: few system calls, and still in the cache.
	blockSize = 256 << 10
	minRead   = 4 << 10
	lineEnds  = "\r\n"
)

// A Reader reads the splits of one task, one after another.
//
// Lines are strings within blocks that are never written again, so users may
// keep them, and reading copies nothing.
type Reader struct {
	Context  context.Context
	Settings *conf.Settings
	Encoding encoding.Encoding // nil for UTF-8
	MaxLine  int
	Stdin    io.Reader
	// Consumed is told of the bytes of input files as they are read.
	Consumed func(bytes int64)
	// Reading is called as the reader turns to a file, and what it returns as it turns back.
	Reading func() (done func())
	// BetweenBlocks is called before each block. An error ends the reading.
	BetweenBlocks func() error
	// BadText is told, at most once, of text that is not in the expected encoding.
	BadText func(message string)
	// Skipped, if set, is told of each bad record or file that is skipped. Describing one may be slow.
	Skipped func(file bool, describe func() Skip)
	// Ahead says that there is a spare core, to unpack a large file on.
	Ahead bool
	// Index numbers the lines of splits that do not start their file.
	Index *LineIndex

	// Offset is where the current line starts, in the text of the current split's file.
	Offset int64
	// Lines counts the lines of all splits so far.
	Lines int64
	// Extra is how many more records than lines there have been. It may be negative.
	Extra int64
	// Generated is how much of what Consumed has been told was not read from a file.
	Generated int64
	// Locate, if set, names the current record's place within its file.
	Locate func() string

	split     Split
	handle    *handle
	small     *smallFiles // or nil
	piece     *Piece      // if that is all of the split that is to be read
	source    opened
	buffer    []byte // read and not yet returned; its spare capacity is unused
	position  int64  // of the buffer's start
	searched  int    // bytes of the buffer known to end no line
	skipping  bool   // the buffer starts in a line of the previous split
	eof, done bool
	warned    bool
	err       error

	delimiter              string // of lines, or "" for the usual ends
	skipRecords, skipFiles bool
	numbering              numbering
	block                  string // the last one returned
	blockOffset            int64
	bookmark               bookmark

	found [findWindow + scan.Width]uint32
}

// NewReader returns a reader that tells no one of its progress.
func NewReader(ctx context.Context, settings *conf.Settings) *Reader {
	return &Reader{
		Context: ctx, Settings: settings, Encoding: conf.InputEncoding.Get(settings), MaxLine: conf.MaxLine.Get(settings),
		Consumed: func(int64) {}, Reading: func() func() { return func() {} }, BadText: func(string) {},
		BetweenBlocks: func() error { return context.Cause(ctx) },
		Index:         new(LineIndex), skipRecords: conf.SkipRecords.Get(settings), skipFiles: conf.SkipFiles.Get(settings),
	}
}

// Split returns the split at hand.
func (r *Reader) Split() Split { return r.split }

// Records counts the records of all splits so far.
func (r *Reader) Records() int64 { return r.Lines + r.Extra }

func (r *Reader) begin(split Split) {
	r.split, r.handle, r.source, r.Locate, r.piece, r.err = split, new(handle), opened{}, nil, nil, nil
	r.buffer, r.searched, r.eof, r.done = r.buffer[len(r.buffer):], 0, false, false
	r.Offset, r.position, r.skipping = split.Offset, split.Offset, split.Offset > 0
	r.delimiter, r.block, r.numbering = conf.RecordDelimiter.Get(r.Settings), "", numbering{r.Lines, cmp.Or(split.Offset, -1)}
	r.handle.uncounted.Store(split.Length)
}

// Read has a split at hand for the time that use runs, and returns the first failure.
func (r *Reader) Read(split Split, use func() error) error {
	r.begin(split)
	defer r.handle.close()

	err := use()
	if failure := r.handle.failure.Load(); failure != nil && r.err == nil { // the format took it for the file's end
		r.failAt("", *failure)
	}
	if !split.Stream {
		r.Advance(split.Length)
	}
	// A changed file is the cause of whatever else went wrong.
	if changed := split.verify(); changed != nil {
		return changed
	}
	if r.err != nil && !errors.Is(r.err, errSkipped) {
		return r.err
	}
	return err
}

// fail ends the reading for an error from the text's source.
func (r *Reader) fail(err error) {
	if len(r.buffer) == 0 && r.position == 0 && r.handle.failure.Load() == nil {
		r.failFile("", err)
	} else {
		r.failFile(r.byteAt(r.position+int64(len(r.buffer))), err)
	}
}

func (r *Reader) failLongLine(offset int64) {
	r.failAt(r.lineAt(r.Lines+1, offset),
		fmt.Errorf("the line is over the limit of %d bytes; if that is no mistake, raise %s", r.MaxLine, conf.MaxLine.Name))
}

// seek has the reader go on at a line's start in a file that is seekable, up to the line that starts at limit.
func (r *Reader) seek(offset, limit int64) {
	r.source.text, r.source.limit = r.section(offset), limit
	r.buffer, r.searched, r.eof, r.done = r.buffer[len(r.buffer):], 0, false, offset > limit
	r.Offset, r.position, r.skipping, r.numbering = offset, offset, false, numbering{r.Lines, offset - 1}
}

// nextBlock returns whole lines and the offset of the first, or "" at the end.
func (r *Reader) nextBlock() (block string, offset int64) {
	if r.piece != nil {
		return r.nextOfPiece()
	}
	r.open()
	for !r.done && r.err == nil {
		if r.err = r.BetweenBlocks(); r.err != nil {
			break
		}
		if r.fill(); r.err != nil {
			break
		}
		if r.skipping && !r.skipLine() {
			continue
		}
		if n := r.wholeLines(); n > 0 {
			block, offset = view.String(r.buffer[:n]), r.position
			r.drop(n)
			r.block, r.blockOffset = block, offset
			r.checkText(block, offset)
			return block, offset
		}
		if r.searched > r.MaxLine+len(utf8Mark)+len(r.delimiter) {
			r.failLongLine(r.position)
		}
	}
	return "", 0
}

func (r *Reader) drop(n int) {
	r.buffer, r.position, r.searched = r.buffer[n:], r.position+int64(n), max(r.searched-n, 0)
}

// fill reads up to a block, and little past the split's end.
func (r *Reader) fill() {
	defer r.timed()()
	held := len(r.buffer)
	if cap(r.buffer)-held < minRead {
		size := max(blockSize, min(2*held, r.MaxLine+blockSize))
		r.buffer = append(make([]byte, 0, size), r.buffer...)
	}
	toLimit := max(0, min(r.source.limit-r.position-int64(held), blockSize))
	space := r.buffer[held:min(cap(r.buffer), held+min(blockSize, int(toLimit)+max(minRead, held)))]
	for len(space) > 0 && !r.eof && r.err == nil {
		n, err := r.source.text.Read(space)
		r.buffer, space = r.buffer[:len(r.buffer)+n], space[n:]
		if r.eof = errors.Is(err, io.EOF); err != nil && !r.eof {
			r.fail(err)
		}
	}
}

// settled returns the buffer, less a last CR that an LF may yet follow.
func (r *Reader) settled() []byte {
	if r.eof {
		return r.buffer
	}
	return bytes.TrimSuffix(r.buffer, []byte("\r"))
}

// endOfLine returns the index that follows the first line end from b[from] on, or -1.
func endOfLine(b []byte, from int) int {
	// IndexAny looks at one byte at a time, which for very long lines took a quarter of a job.
	line, _, fed := bytes.Cut(b[from:], []byte("\n"))
	i := bytes.IndexByte(line, '\r')
	switch {
	case i < 0 && fed:
		return from + len(line) + 1
	case i < 0:
		return -1
	case bytes.HasPrefix(b[from+i:], []byte("\r\n")):
		return from + i + 2
	}
	return from + i + 1
}

// skipLine drops bytes of the previous split's last line, and reports whether
// a line of this split now starts the buffer.
func (r *Reader) skipLine() bool {
	if r.delimiter != "" {
		return r.skipDelimited()
	}
	b := r.settled()
	end := endOfLine(b, 0)
	if r.skipping = end < 0; r.skipping {
		end = len(b)
	}
	r.drop(end)
	r.done = r.position > r.source.limit || r.eof && r.skipping
	return !r.done && !r.skipping
}

// wholeLines returns how many bytes of the buffer are whole lines of the split.
func (r *Reader) wholeLines() int {
	if r.delimiter != "" {
		return r.wholeDelimited()
	}
	b, from := r.settled(), r.searched
	r.searched = len(b)
	if toLimit := r.source.limit - r.position; toLimit < int64(len(b)) {
		if end := endOfLine(b, max(from, int(toLimit))); end >= 0 {
			r.done = true
			return end
		}
	}
	if r.done = r.eof; r.done {
		return len(b)
	}
	if endOfLine(b, from) < 0 {
		return 0
	}
	return bytes.LastIndexAny(b, lineEnds) + 1
}

func (r *Reader) checkText(block string, offset int64) {
	switch {
	case r.warned:
	case r.source.transcoded:
		if i := strings.Index(block, string(utf8.RuneError)); i >= 0 {
			r.warned = true
			r.BadText(fmt.Sprintf("%s has U+FFFD, which stands for bytes that its encoding does not allow; check %s",
				at(r.split.Name, r.byteAt(offset+int64(i))), conf.InputEncoding.Name))
		}
	case !vectored.Valid(view.Bytes(block)):
		r.warned = true
		r.BadText(fmt.Sprintf("%s is not UTF-8, and such bytes pass through unchanged; if it is text in another encoding, name that, as in -D %s=gbk",
			at(r.split.Name, r.byteAt(offset+int64(validPrefix(block)))), conf.InputEncoding.Name))
	}
}

func validPrefix(s string) int {
	for i, r := range s {
		if r == utf8.RuneError && !strings.HasPrefix(s[i:], string(utf8.RuneError)) {
			return i
		}
	}
	return len(s)
}
