package storage

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"syscall"

	"github.com/minio/minio-go/v7"
)

// authorKey is the metadata that says who wrote an object. By it a writer whose
// answer was lost, or its successor, tells its own work from another's.
const authorKey = "Bobbin-Author"

// A payload can be sent any number of times.
type payload interface {
	io.ReaderAt
	Size() int64
}

func contentsOf(p payload) *io.SectionReader { return io.NewSectionReader(p, 0, p.Size()) }

// digestOf returns the Content-MD5 by which the server checks what it gets.
func digestOf(p payload) (string, error) {
	hash := md5.New()
	if _, err := io.Copy(hash, contentsOf(p)); err != nil {
		return "", refusal{err}
	}
	return base64.StdEncoding.EncodeToString(hash.Sum(nil)), nil
}

func (s *S3) putOptions(author string) minio.PutObjectOptions {
	options := minio.PutObjectOptions{DisableContentSha256: true, ServerSideEncryption: s.encryption}
	if author != "" {
		options.UserMetadata = map[string]string{authorKey: author}
	}
	return options
}

func (s *S3) put(ctx context.Context, c minio.Core, key string, p payload, options minio.PutObjectOptions) error {
	digest, err := digestOf(p)
	if err == nil {
		_, err = c.PutObject(ctx, s.config.bucket, key, contentsOf(p), p.Size(), digest, "", options)
	}
	return err
}

// Author returns the author that an object was written with, which is empty for another program's.
func (s *S3) Author(path string) (string, error) {
	object, err := s.head(path)
	return object.UserMetadata[authorKey], err
}

// settle makes the request that brings an object into being. If it is exclusive and
// another author's object is there, that is fs.ErrExist.
func (s *S3) settle(path, author string, exclusive bool, request func(context.Context, minio.Core, string, minio.PutObjectOptions) error) error {
	send := func(conditional bool) error {
		return s.call("write", path, func(ctx context.Context, c minio.Core, key string) error {
			options := s.putOptions(author)
			if conditional {
				options.SetMatchETagExcept("*")
			}
			return request(ctx, c, key, options)
		})
	}
	err := send(exclusive)
	if exclusive && errors.Is(err, errors.ErrUnsupported) { // the best that is left on such a server
		if _, err = s.head(path); errors.Is(err, fs.ErrNotExist) {
			return send(false)
		} else if err == nil {
			err = errPrecondition
		}
	}
	if taken := errors.Is(err, errPrecondition); taken || errors.Is(err, fs.ErrNotExist) {
		switch there, headErr := s.Author(path); {
		case headErr == nil && there == author:
			return nil
		case headErr != nil && !errors.Is(headErr, fs.ErrNotExist):
			return headErr
		case taken:
			return pathError("write", path, syscall.EEXIST)
		}
	}
	return err
}

// WriteObject writes a small object. If it is exclusive, it replaces none, and
// another author's is fs.ErrExist.
func (s *S3) WriteObject(path, author string, data []byte, exclusive bool) error {
	return s.write(path, author, bytes.NewReader(data), exclusive)
}

func (s *S3) write(path, author string, p payload, exclusive bool) error {
	return s.settle(path, author, exclusive, func(ctx context.Context, c minio.Core, key string, options minio.PutObjectOptions) error {
		return s.put(ctx, c, key, p, options)
	})
}

// ReadObject reads an object of up to limit bytes.
func (s *S3) ReadObject(path string, limit int64) (data []byte, err error) {
	err = s.call("read", path, func(ctx context.Context, c minio.Core, key string) error {
		body, object, _, err := c.GetObject(ctx, s.config.bucket, key, minio.GetObjectOptions{})
		if err != nil {
			return err
		}
		defer func() { _ = body.Close() }() // nothing was written
		if object.Size > limit {
			return refusal{syscall.EFBIG}
		}
		data, err = io.ReadAll(io.LimitReader(body, limit))
		return err
	})
	return data, err
}
