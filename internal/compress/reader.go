package compress

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

// ErrDamaged is wrapped by a Reader's errors, but for those of its source.
var ErrDamaged = errors.New("damaged, cut short or not what its name says")

// A Reader unpacks streams that follow one another. No bytes at all are an
// empty stream. A stream that is cut off is an error, and never io.EOF, unless
// the cut falls between blocks of a framing that does not mark its end.
type Reader struct {
	codec    *Codec
	source   watched
	buffered *bufio.Reader
	decode   decoder
	text     io.Reader
	err      error
}

// NewReader returns a Reader of r. It reads nothing yet.
func (c *Codec) NewReader(r io.Reader) *Reader {
	reader := &Reader{codec: c, buffered: bufio.NewReaderSize(nil, 32<<10), decode: c.decoder()}
	reader.Reset(r)
	return reader
}

// Reset starts again on another source.
func (r *Reader) Reset(source io.Reader) {
	r.source, r.text, r.err = watched{Reader: source}, nil, nil
	r.buffered.Reset(&r.source)
}

func (r *Reader) Read(p []byte) (n int, err error) {
	if r.err != nil {
		return 0, r.err
	}
	if r.text == nil {
		if _, err = r.buffered.Peek(1); err == nil {
			r.text, err = r.decode(r.buffered)
			err = unexpected(err)
		}
	}
	if err == nil {
		n, err = r.text.Read(p)
	}
	switch {
	case err == nil:
	case r.source.err != nil:
		r.err = r.source.err
	case err == io.EOF: //nolint:errorlint // one that is wrapped is no clean end
		r.err = err
	case errors.Is(err, randomised):
		r.err = errors.New("the bzip2 data has a randomised block, which is not supported; Hadoop writes them for very repetitive data, so compress it again, with the bzip2 command or another codec")
	default:
		r.err = fmt.Errorf("the %s data is %w: %w", r.codec.Name, ErrDamaged, unexpected(err))
	}
	return n, r.err
}

// A watched reader keeps its failure, which a decoder may disguise or drop.
type watched struct {
	io.Reader
	err error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && err != io.EOF {
		w.err = err
	}
	return n, err
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
