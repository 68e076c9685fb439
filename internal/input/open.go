package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/bobbin-mr/bobbin/internal/storage"
)

// An opened split is its text, as UTF-8, from the split's offset to the end of the file.
type opened struct {
	text io.Reader
	// limit is the last offset at which a line of the split may start.
	limit      int64
	transcoded bool
}

// open opens the text of the split at hand, unless that has been done.
func (r *Reader) open() {
	if r.source.text == nil && r.err == nil {
		if err := r.openText(&r.source); err != nil {
			r.fail(err)
		}
	}
}

// seekable reports whether offsets in the open text are those of its file.
func (r *Reader) seekable() bool { return r.err == nil && r.split.splittable() && !r.source.transcoded }

func (r *Reader) openText(o *opened) (err error) {
	o.limit = math.MaxInt64
	if o.text, err = r.Stream(); err != nil {
		return err
	}
	if r.split.splittable() {
		return r.openPlain(o)
	}
	buffered := bufio.NewReaderSize(o.text, 16)
	head, err := buffered.Peek(maxMark)
	if o.text = buffered; err != nil { // Peek has taken the error, so do not read on
		o.text = bytes.NewReader(head)
	}
	r.transcode(head, o)
	return ignoreEOF(err)
}

func (r *Reader) openPlain(o *opened) error {
	head, err := r.peek(0, min(r.split.Size, maxMark))
	if err != nil {
		return err
	}
	if r.encodingOf(head) == nil {
		if o.limit = r.End(); r.delimiter != "" {
			r.position, err = r.outsideDelimiter(r.split.Offset)
			o.text = r.section(r.position)
		}
		return err
	}
	// Only a reader from the start knows where characters begin, so the first
	// split takes the whole file.
	if r.split.Offset > 0 {
		o.text = bytes.NewReader(nil)
	}
	r.transcode(head, o)
	return nil
}

const (
	utf8Mark = "\xef\xbb\xbf"
	maxMark  = 4 // bytes in any byte-order mark
)

// encodingOf returns the encoding of text that starts with head, or nil for
// UTF-8. A byte-order mark outranks the setting.
func (r *Reader) encodingOf(head []byte) encoding.Encoding {
	switch mark := string(head); {
	case strings.HasPrefix(mark, utf8Mark):
		return nil
	case mark == "\xff\xfe\x00\x00" || mark == "\x00\x00\xfe\xff":
		return utf32.UTF32(utf32.BigEndian, utf32.UseBOM)
	case strings.HasPrefix(mark, "\xff\xfe") || strings.HasPrefix(mark, "\xfe\xff"):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return r.Encoding
}

func (r *Reader) transcode(head []byte, o *opened) {
	if e := r.encodingOf(head); e != nil {
		o.text, o.transcoded = e.NewDecoder().Reader(o.text), true
	}
}

// verify returns an error if the file is not the one that was listed. An empty
// one is exempt: files under /proc have no size, and a new time at each look.
// So is a remote one, of which no other version can be read.
func (f *File) verify() error {
	if f.Stream || f.Size == 0 || f.Tag != "" {
		return nil
	}
	now, err := f.FS.Stat(f.Path)
	switch {
	case err != nil:
		return fmt.Errorf("input %s %w: %w", f.Name, storage.ErrChanged, storage.Cause(err))
	case now.Size != f.Size:
		return fmt.Errorf("input %s %w: it had %d bytes and now has %d; run the job on a copy that stays as it is", f.Name, storage.ErrChanged, f.Size, now.Size)
	case now.Modified != f.Modified || f.ID != 0 && now.ID != f.ID: // an ID is left out where nodes may not agree on it
		return fmt.Errorf("input %s %w: it was rewritten or replaced; run the job on a copy that stays as it is", f.Name, storage.ErrChanged)
	}
	return nil
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
