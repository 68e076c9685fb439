package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"syscall"
	"time"

	"github.com/minio/minio-go/v7"
)

// Open implements FS.
func (s *S3) Open(path string) (Reader, error) {
	info, err := s.Stat(path)
	if err == nil && info.Mode.IsDir() {
		err = pathError("open", path, syscall.EISDIR)
	}
	if err != nil {
		return nil, err
	}
	return s.OpenSection(path, info.Version, 0, info.Size)
}

// OpenSection implements FS.
func (s *S3) OpenSection(path string, listed Version, offset, length int64) (Reader, error) {
	fetch := func(ctx context.Context, offset, end int64) (body io.ReadCloser, err error) {
		var options minio.GetObjectOptions
		_, _ = options.SetRange(offset, end-1), options.SetMatchETag(listed.Tag) // the range is not empty, and the reply's tag is checked too
		err = s.try(func(c minio.Core) error {
			raw, object, header, err := c.GetObject(ctx, s.config.bucket, keyOf(path), options)
			switch {
			case err != nil:
				return err
			case objectInfo(object).Tag != listed.Tag:
				err = errPrecondition
			case object.Size != listed.Size && !strings.HasPrefix(header.Get("Content-Range"), fmt.Sprintf("bytes %d-", offset)),
				object.Size == listed.Size && offset > 0:
				err = errors.New("the server does not honour a request for a range")
			default:
				body = &s3Body{raw, end - offset}
				return nil
			}
			_ = raw.Close() // nothing was written
			return refusal{err}
		})
		if errors.Is(err, errPrecondition) || errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("it %w: it was replaced or removed", ErrChanged)
		}
		return body, err
	}
	r := &rangedReader{source: source{&s.link, listed.Size, fetch}, path: path, from: offset, to: offset + length, ahead: &s.ahead, heads: &s.heads, tag: listed.Tag}
	return r.start(), nil
}

type s3Body struct {
	io.ReadCloser
	left int64
}

// Close reads a short rest, if it is at hand, so that the connection can be used again.
func (b *s3Body) Close() error {
	if 0 < b.left && b.left <= slack+window {
		done := make(chan struct{})
		go func() {
			defer close(done)
			_, _ = io.Copy(io.Discard, b.ReadCloser)
			_ = b.ReadCloser.Close() // nothing was written
		}()
		select {
		case <-done:
		case <-time.After(20 * time.Millisecond):
		}
		return nil
	}
	return b.ReadCloser.Close()
}

func (b *s3Body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.left -= int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		err = transient{err}
	}
	return n, err
}
