package sequence

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

var errCutShort = errors.New("the file is cut short")

// A source reads fields. It keeps the first error, and returns zeros after it.
type source struct {
	*bufio.Reader
	position int64
	long     bytes.Buffer
	err      error
}

func (s *source) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// take returns the next n bytes, until the next call. It makes room only for
// bytes that come, so a false length costs nothing.
func (s *source) take(n int) (b []byte) {
	if s.err != nil {
		return nil
	}
	if n <= s.Size() {
		b, s.err = s.Peek(n)
		_, _ = s.Discard(len(b)) // they are in the buffer
	} else {
		s.long.Reset()
		_, s.err = io.CopyN(&s.long, s.Reader, int64(n))
		b = s.long.Bytes()
	}
	if s.position += int64(len(b)); s.err == nil {
		return b
	}
	if errors.Is(s.err, io.EOF) {
		s.err = errCutShort
	}
	return nil
}

// ended reports whether the file has no more, or has failed.
func (s *source) ended() bool {
	if s.err != nil {
		return true
	}
	_, err := s.Peek(1)
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return err != nil
}

func (s *source) byte() byte {
	if b := s.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (s *source) uint32() uint32 {
	if b := s.take(4); b != nil {
		return binary.BigEndian.Uint32(b)
	}
	return 0
}

// length reads a vint that may not be over most.
func (s *source) length(most int) int {
	field := [maxVInt]byte{s.byte()}
	copy(field[1:], s.take(vintSize(field[0])-1))
	n, _ := readVInt(field[:])
	return s.check(n, most)
}

func (s *source) check(length int64, most int) int {
	if length < 0 || length > int64(most) {
		s.fail(fmt.Errorf("the file is damaged, or past a limit: it gives a length of %d, where %d is the most", length, most))
		return 0
	}
	return int(length)
}

func (s *source) text(most int) string { return string(s.take(s.length(most))) }
