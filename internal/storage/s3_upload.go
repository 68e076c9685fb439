package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/minio/minio-go/v7"
)

// An Upload is a multipart upload. No reader sees it until it is completed, which
// any process that has this record of it can do.
type Upload struct {
	Path, Author, ID string
	// Tags are those of its pieces, in order.
	Tags []string
	Size int64
}

const (
	// A piece's size doubles after each growEvery, so that maxPieces hold the largest object.
	growEvery, maxPieces, maxPieceSize = 1000, 10_000, 5 << 30
	piecesAtOnce                       = 3
)

// An UploadWriter writes an upload. Each piece waits in a scratch file, so that
// it can be sent again, and so that an open writer takes next to no memory.
type UploadWriter struct {
	fs     *S3
	piece  *os.File // nil until it has a byte
	filled int64
	slots  chan struct{}
	ctx    context.Context
	// stop ends the sending of pieces, with the cause that the writer then reports.
	stop    context.CancelCauseFunc
	sending sync.WaitGroup

	mu     sync.Mutex // guards the elements of upload.Tags
	upload Upload
}

func (s *S3) newUploadWriter(path, author string) *UploadWriter {
	w := &UploadWriter{fs: s, upload: Upload{Path: path, Author: author}, slots: make(chan struct{}, piecesAtOnce)}
	w.ctx, w.stop = context.WithCancelCause(context.Background())
	return w
}

// StartUpload starts an upload, which must be finished or aborted.
func (s *S3) StartUpload(path, author string) (*UploadWriter, Upload, error) {
	w := s.newUploadWriter(path, author)
	err := w.begin()
	return w, w.upload, err
}

func (w *UploadWriter) begin() error {
	return w.fs.call("write", w.upload.Path, func(ctx context.Context, c minio.Core, key string) (err error) {
		w.upload.ID, err = c.NewMultipartUpload(ctx, w.fs.config.bucket, key, w.fs.putOptions(w.upload.Author))
		return err
	})
}

// Write implements io.Writer.
func (w *UploadWriter) Write(p []byte) (n int, err error) {
	for n < len(p) && w.ctx.Err() == nil {
		if room := min(w.fs.config.partSize<<(len(w.upload.Tags)/growEvery), maxPieceSize) - w.filled; room == 0 {
			err = w.send()
		} else {
			var spooled int
			spooled, err = w.spool(p[n:][:min(int64(len(p)-n), room)])
			n += spooled
		}
		if err != nil {
			w.stop(err)
		}
	}
	return n, context.Cause(w.ctx)
}

func (w *UploadWriter) spool(p []byte) (n int, err error) {
	dir := w.fs.config.spool
	if w.piece == nil {
		if err = os.MkdirAll(dir, 0o777); err == nil {
			w.piece, err = CreateScratch(dir)
		}
	}
	if err == nil {
		n, err = w.piece.Write(p)
	}
	if w.filled, w.upload.Size = w.filled+int64(n), w.upload.Size+int64(n); err != nil {
		return n, fmt.Errorf("the scratch folder %s, where uploads wait: %w; see mapreduce.cluster.local.dir", dir, Cause(err))
	}
	return n, nil
}

// takePiece returns what has been spooled, and how to free it.
func (w *UploadWriter) takePiece() (payload, func()) {
	file, size := w.piece, w.filled
	if w.piece, w.filled = nil, 0; file == nil {
		return strings.NewReader(""), func() {}
	}
	return io.NewSectionReader(file, 0, size), func() { _ = file.Close() }
}

// send starts to send the piece, once there is a slot for it.
func (w *UploadWriter) send() error {
	if w.upload.ID == "" {
		if err := w.begin(); err != nil {
			return err
		}
	}
	if len(w.upload.Tags) == maxPieces {
		return pathError("write", w.upload.Path, syscall.EFBIG)
	}
	w.slots <- struct{}{}
	w.mu.Lock()
	w.upload.Tags = append(w.upload.Tags, "")
	w.mu.Unlock()
	piece, free := w.takePiece()
	s, path, id, number := w.fs, w.upload.Path, w.upload.ID, len(w.upload.Tags)
	w.sending.Go(func() {
		defer func() { <-w.slots }()
		defer free()
		var sent minio.ObjectPart
		err := s.link.persist(w.ctx, func() error {
			return s.try(func(c minio.Core) error {
				digest, err := digestOf(piece)
				if err == nil {
					sent, err = c.PutObjectPart(w.ctx, s.config.bucket, keyOf(path), id, number, contentsOf(piece), piece.Size(),
						minio.PutObjectPartOptions{Md5Base64: digest, DisableContentSha256: true})
				}
				return err
			})
		})
		if err != nil {
			w.stop(pathError("write", path, err))
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.upload.Tags[number-1] = sent.ETag
	})
	return nil
}

// Finish sends the last piece, and returns the upload, which is then ready to be completed.
func (w *UploadWriter) Finish() (Upload, error) {
	if w.ctx.Err() == nil {
		if err := w.send(); err != nil {
			w.stop(err)
		}
	}
	w.sending.Wait()
	return w.upload, context.Cause(w.ctx)
}

// Abort gives the upload up.
func (w *UploadWriter) Abort() error {
	w.stop(fs.ErrClosed)
	w.sending.Wait()
	_, free := w.takePiece()
	if free(); w.upload.ID == "" {
		return nil
	}
	return w.fs.AbortUpload(w.upload)
}

// AbortUpload frees what an upload has stored, unless it has been completed or aborted.
func (s *S3) AbortUpload(u Upload) error {
	err := s.call("abort the upload of", u.Path, func(ctx context.Context, c minio.Core, key string) error {
		return c.AbortMultipartUpload(ctx, s.config.bucket, key, u.ID)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// EmptyUploads returns the uploads to a path that have no piece yet.
func (s *S3) EmptyUploads(path string) (empty []Upload, err error) {
	err = s.call("list the uploads of", path, func(ctx context.Context, c minio.Core, key string) error {
		pending, err := c.ListMultipartUploads(ctx, s.config.bucket, key, "", "", "", pageSize)
		empty = nil
		for _, upload := range pending.Uploads {
			if upload.Key != key {
				continue
			}
			if listed, err := c.ListObjectParts(ctx, s.config.bucket, key, upload.UploadID, 0, 1); err == nil && len(listed.ObjectParts) == 0 {
				empty = append(empty, Upload{Path: path, ID: upload.UploadID})
			}
		}
		return err
	})
	return empty, err
}

// CompleteUpload makes an upload the object at its path, unless it is that already.
// One that has been aborted is fs.ErrNotExist.
func (s *S3) CompleteUpload(u Upload) error { return s.complete(u, false) }

func (s *S3) complete(u Upload, exclusive bool) error {
	pieces := make([]minio.CompletePart, len(u.Tags))
	for i, tag := range u.Tags {
		pieces[i] = minio.CompletePart{PartNumber: i + 1, ETag: tag}
	}
	return s.settle(u.Path, u.Author, exclusive, func(ctx context.Context, c minio.Core, key string, options minio.PutObjectOptions) error {
		options.UserMetadata, options.ServerSideEncryption = nil, nil // they were given at the start
		_, err := c.CompleteMultipartUpload(ctx, s.config.bucket, key, u.ID, pieces, options)
		return err
	})
}

// Create implements FS. The file appears when it is closed.
func (s *S3) Create(path string) (Writer, error) { return s.Put(path, false) }

// Put implements FS.
func (s *S3) Put(path string, replace bool) (Writer, error) {
	switch info, err := s.Stat(path); {
	case err == nil && (!replace || info.Mode.IsDir()):
		return nil, pathError("create", path, syscall.EEXIST)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, err
	}
	return &s3Writer{UploadWriter: s.newUploadWriter(path, rand.Text()), exclusive: !replace}, nil
}

// An s3Writer completes its upload as it is closed. A file of one piece takes one request.
type s3Writer struct {
	*UploadWriter
	exclusive, closed bool
}

func (*s3Writer) Sync() error { return nil }

func (w *s3Writer) Close() (err error) {
	if w.upload.ID == "" && w.ctx.Err() == nil {
		piece, free := w.takePiece()
		defer free()
		err = w.fs.write(w.upload.Path, w.upload.Author, piece, w.exclusive)
	} else if _, err = w.Finish(); err == nil {
		err = w.fs.complete(w.upload, w.exclusive)
	}
	if err != nil {
		w.Abort()
	}
	w.closed = true
	w.stop(fs.ErrClosed)
	return err
}

func (w *s3Writer) Abort() {
	if !w.closed {
		w.closed = true
		_ = w.UploadWriter.Abort() // the caller has an error of its own to report
	}
}
