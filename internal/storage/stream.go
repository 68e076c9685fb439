package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// A source is one version of a remote file.
type source struct {
	*link
	size int64
	// fetch makes one try at opening the bytes from offset to end. Its errors, and
	// those of what it returns, are transient where another try may do better.
	fetch func(ctx context.Context, offset, end int64) (io.ReadCloser, error)
}

// A stream reads a range of a source. After a cut it goes on where it was, and
// it returns io.EOF only once it has given every byte.
type stream struct {
	*source
	ctx         context.Context
	offset, end int64
	body        io.ReadCloser
}

func (s *stream) Read(p []byte) (n int, err error) {
	if s.offset >= s.end {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), s.end-s.offset)]
	err = s.persist(s.ctx, func() (err error) {
		if s.body == nil {
			if s.body, err = s.fetch(s.ctx, s.offset, s.end); err != nil {
				return err
			}
		}
		if n, err = s.body.Read(p); err != nil {
			s.hangUp()
		}
		switch {
		case n > 0:
			return nil
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
			return transient{fmt.Errorf("the connection was cut at byte %d of %d", s.offset, s.size)}
		}
		return err
	})
	s.offset += int64(n)
	return n, err
}

func (s *stream) hangUp() {
	if s.body != nil {
		_ = s.body.Close() // nothing was written
		s.body = nil
	}
}

func (s *stream) Close() error {
	s.hangUp()
	return nil
}
