package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"

	"github.com/colinmarc/hdfs/v2"

	"github.com/bobbin-mr/bobbin/internal/conf"
)

var errErasureCoded = errors.New(`it is stored with erasure coding, which Bobbin can neither read nor write; ` +
	`use a folder on which "hdfs ec -setPolicy -replicate" has been run`)

// Open implements FS.
func (h *HDFS) Open(path string) (Reader, error) {
	var info Info
	err := h.call("open", path, func(c *hdfs.Client, name string) error {
		stat, err := c.Stat(name)
		if err != nil {
			return err
		}
		if info = h.infoOf(stat); stat.IsDir() {
			return refusal{syscall.EISDIR}
		}
		if stat.(*hdfs.FileInfo).IsErasureCoded() {
			return hdfs.ErrErasureCoded
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return h.OpenSection(path, info.Version, 0, info.Size)
}

// OpenSection implements FS. A datanode sends a block ahead of its reader.
func (h *HDFS) OpenSection(path string, listed Version, offset, length int64) (Reader, error) {
	fetch := func(_ context.Context, offset, _ int64) (io.ReadCloser, error) {
		body := &hdfsBody{fs: h}
		if err := h.try(func(c *hdfs.Client) error { return body.open(c, within(path), listed, offset) }); err != nil {
			return nil, err
		}
		return body, nil
	}
	r := &rangedReader{source: source{&h.link, listed.Size, fetch}, path: path, from: offset, to: offset + length, heads: &h.heads, tag: listed.Tag}
	return r.start(), nil
}

// An hdfsBody is a file from some offset on.
type hdfsBody struct {
	*hdfs.FileReader
	fs *HDFS
}

func (b *hdfsBody) open(c *hdfs.Client, name string, listed Version, offset int64) (err error) {
	if b.FileReader, err = c.Open(name); err == nil {
		_, err = b.FileReader.Read(nil) // which finds the blocks, by the file's name
	}
	if err == nil || errors.Is(err, io.EOF) { // only now does the version vouch for them
		var now fs.FileInfo
		if now, err = c.Stat(name); err == nil && b.fs.infoOf(now).Tag != listed.Tag {
			return refusal{fmt.Errorf("it %w: it was added to or replaced", ErrChanged)}
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return refusal{fmt.Errorf("it %w: it was removed", ErrChanged)}
	}
	if err == nil {
		_, err = b.Seek(offset, io.SeekStart)
	}
	return err
}

func (b *hdfsBody) Read(p []byte) (int, error) {
	n, err := b.FileReader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.fs.explain(err)
	}
	return n, err
}

// Put implements FS.
func (h *HDFS) Put(path string, replace bool) (Writer, error) {
	return putByRename(h, path, replace, func(from, to string) error { return h.rename(from, to, true) })
}

// Create implements FS.
func (h *HDFS) Create(path string) (Writer, error) {
	w := &hdfsWriter{fs: h, path: path}
	err := h.call("create", path, func(c *hdfs.Client, name string) (err error) {
		replication, blockSize := h.config.replication, h.config.blockSize
		if replication == conf.Auto {
			replication = h.defaults.Replication
		}
		if blockSize == conf.Auto {
			blockSize = h.defaults.BlockSize
		}
		w.file, err = c.CreateFile(name, replication, blockSize, 0o666&^h.config.umask)
		return err
	})
	if err != nil {
		return nil, err
	}
	return w, nil
}

// An hdfsWriter is not tried again: once a datanode has failed it, its task starts anew.
type hdfsWriter struct {
	fs     *HDFS
	path   string
	file   *hdfs.FileWriter
	failed error
	closed bool
}

func (w *hdfsWriter) Write(p []byte) (n int, err error) {
	if len(p) > 0 && w.failed == nil { // the library would start a block for nothing
		n, err = w.file.Write(p)
		w.failed = pathError("write", w.path, w.fs.explain(err))
	}
	return n, w.failed
}

// Sync has nothing to do: Close waits until every datanode has the bytes, which is HDFS's durability.
func (*hdfsWriter) Sync() error { return nil }

func (w *hdfsWriter) Close() error {
	err := w.failed
	if err == nil {
		err = w.fs.call("close", w.path, func(*hdfs.Client, string) error {
			err := w.file.Close()
			if err == nil || hdfs.IsErrReplicating(err) {
				return err
			}
			return refusal{errors.New(w.fs.explain(err).Error())}
		})
	}
	if err != nil {
		w.Abort()
	}
	w.closed = true
	return err
}

func (w *hdfsWriter) Abort() {
	if !w.closed {
		w.closed = true
		_ = w.file.Abandon() // it fails if there is no block to give up
		_ = w.fs.Remove(w.path)
	}
}
