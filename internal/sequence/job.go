package sequence

import (
	"bufio"
	"fmt"
	"io"

	"github.com/bobbin-mr/bobbin/internal/compress"
	"github.com/bobbin-mr/bobbin/internal/conf"
)

// A Split is a part of a file that a task has at hand.
type Split interface {
	Stream() (io.Reader, error)
	ReaderAt() (io.ReaderAt, error)
	End() int64
}

// Open returns a reader of the split that starts at offset in a file of the given size.
// For an empty file it returns io.EOF.
func Open(split Split, offset, size int64) (*Reader, error) {
	stream, err := split.Stream()
	if err != nil {
		return nil, err
	}
	input := bufio.NewReaderSize(stream, 64<<10)
	start := input
	if offset > 0 {
		file, err := split.ReaderAt()
		if err != nil {
			return nil, err
		}
		start = bufio.NewReaderSize(io.NewSectionReader(file, 0, size), 512)
	}
	header, err := ReadHeader(start)
	if err != nil {
		return nil, err
	}
	return NewReader(input, header, offset, split.End()), nil
}

// Header returns the header of the reader's file.
func (r *Reader) Header() *Header { return r.header }

// Place names the current record, for a message.
func (r *Reader) Place() string {
	if r.header.Blocks {
		return fmt.Sprintf("the block at byte offset %d", r.Offset)
	}
	return fmt.Sprintf("byte offset %d", r.Offset)
}

// ForOutput returns a writer that compresses as a job's settings say.
func ForOutput(to io.Writer, settings conf.Values, key, value *Writable) *Writer {
	header := Header{KeyClass: key.Class, ValueClass: value.Class}
	if mode := conf.CompressionType.Get(settings); mode != "none" {
		header.Codec, header.Blocks = compress.ForOutput(settings), mode == "block"
	}
	return newWriter(to, header, conf.SequenceBlock.Get(settings))
}
