package sequence

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/bobbin-mr/bobbin/internal/compress"
)

// A Reader reads the records of a split: those that follow a sync which starts
// within it. The split at 0 also has those before the first sync.
type Reader struct {
	// Key and Value are the current record's, until the next call of Next.
	Key, Value []byte
	// Offset is where the record, or its block, starts in the file.
	Offset int64

	header *Header
	in     source
	end    int64
	done   bool

	packed   bytes.Reader
	unpacker *compress.Reader
	limited  io.LimitedReader
	// sections are those of a block, less what has been read. The first serves a record's value.
	sections [4]bytes.Buffer
	inBlock  int
}

// NewReader returns a Reader of the split from start to end. The input is at
// start, or past the header if start is 0.
func NewReader(input *bufio.Reader, h *Header, start, end int64) *Reader {
	r := &Reader{header: h, in: source{Reader: input, position: start}, end: end}
	if h.Codec != nil {
		r.unpacker = h.Codec.NewReader(nil)
	}
	if start == 0 {
		r.in.position = h.Size
	} else {
		r.in.take(int(max(h.Size-start, 0)))
		r.done = !r.findSync()
	}
	r.Offset = r.in.position
	return r
}

func (r *Reader) findSync() bool {
	sync := r.header.sync[:]
	for r.in.position < r.end && r.in.err == nil {
		window, err := r.in.Peek(r.in.Size())
		if err != nil && !errors.Is(err, io.EOF) {
			r.in.fail(err)
		}
		if i := bytes.Index(window, sync); i >= 0 {
			r.in.take(i)
			return true
		} else if err != nil {
			break
		}
		r.in.take(len(window) - len(sync) + 1)
	}
	return false
}

// Err returns what made Next return false, or nil at the split's end.
func (r *Reader) Err() error { return r.in.err }

// Next moves to the next record, and reports whether there is one.
func (r *Reader) Next() bool {
	for r.inBlock == 0 {
		if r.Offset = r.in.position; r.done || r.in.ended() {
			return false
		}
		switch length := r.in.uint32(); {
		case int32(length) == -1:
			r.readSync()
		case r.header.Blocks:
			r.in.fail(errors.New("the file is damaged: a block does not start with a sync marker"))
		default:
			r.readRecord(r.in.check(int64(length), maxRecord))
			return r.in.err == nil
		}
	}
	r.Key, r.Value = r.cut(&r.sections[0], &r.sections[1]), r.cut(&r.sections[2], &r.sections[3])
	if r.inBlock--; r.inBlock == 0 {
		r.checkUsedUp()
	}
	return r.in.err == nil
}

func (r *Reader) readSync() {
	if !bytes.Equal(r.in.take(markerSize), r.header.sync[len(escape):]) {
		r.in.fail(errors.New("the file is damaged: a sync marker is not the header's"))
	}
	if r.done = r.Offset >= r.end; r.done || !r.header.Blocks {
		return
	}
	records := r.in.length(maxRecord)
	for i := range r.sections {
		r.unpack(&r.sections[i], r.in.take(r.in.length(maxRecord)))
	}
	if r.in.err == nil {
		if r.inBlock = records; records == 0 {
			r.checkUsedUp()
		}
	}
}

func (r *Reader) readRecord(length int) {
	keyLength := r.in.check(int64(r.in.uint32()), length)
	record := r.in.take(length)
	if r.in.err != nil {
		return
	}
	if r.Key, r.Value = record[:keyLength], record[keyLength:]; r.unpacker != nil {
		r.unpack(&r.sections[0], r.Value)
		r.Value = r.sections[0].Bytes()
	}
}

func (r *Reader) unpack(into *bytes.Buffer, packed []byte) {
	into.Reset()
	r.packed.Reset(packed)
	r.unpacker.Reset(&r.packed)
	r.limited = io.LimitedReader{R: r.unpacker, N: maxRecord + 1}
	if n, err := into.ReadFrom(&r.limited); err != nil {
		r.in.fail(err)
	} else if n > maxRecord {
		r.in.fail(fmt.Errorf("a value or block unpacks to over %d bytes, which is the most", maxRecord))
	}
}

var errBlock = errors.New("the file is damaged: a block's lengths do not add up")

// cut takes the next key or value from a block.
func (r *Reader) cut(lengths, data *bytes.Buffer) []byte {
	n, size := readVInt(lengths.Bytes())
	if size == 0 || n < 0 || n > int64(data.Len()) {
		r.in.fail(errBlock)
		return nil
	}
	lengths.Next(size)
	return data.Next(int(n))
}

func (r *Reader) checkUsedUp() {
	for i := range r.sections {
		if r.sections[i].Len() > 0 {
			r.in.fail(errBlock)
		}
	}
}
