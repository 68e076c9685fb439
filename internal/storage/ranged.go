package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"sync"
	"time"
)

const (
	// A read of less than a window is rounded up to one, and the rest kept.
	window = 16 << 10
	// slack is asked for past a section, for the record that straddles its end.
	slack = 64 << 10
	// Reads that go on where the last ended are served by ranges that grow up to maxSpan.
	maxSpan = 256 << 20
	// maxCursors is how many such runs of reads may take turns, as a columnar format's do.
	maxCursors = 16
)

// A rangedReader is a remote file. It turns ReadAt into few requests.
type rangedReader struct {
	source
	path string
	// from and to are the section that will be read in order.
	from, to int64
	ahead    *prefetcher // may be nil
	heads    *heads
	tag      string

	ctx    context.Context
	cancel func()
	offset int64 // of Read

	mu   sync.Mutex // guards idle
	idle []*cursor  // the least recently used first
}

// A cursor is a run of reads. It belongs to the call that has taken it.
type cursor struct {
	// body is open from offset to end, unless it is nil.
	body        io.ReadCloser
	offset, end int64
	span        int64
	// kept is the bytes just before offset.
	kept []byte
}

func (c *cursor) close() {
	if c.body != nil {
		_ = c.body.Close() // nothing was written
		c.body = nil
	}
}

func (r *rangedReader) start() Reader {
	r.ctx, r.cancel = context.WithCancel(context.Background())
	return r
}

func (r *rangedReader) Read(p []byte) (int, error) {
	n, err := r.ReadAt(p, r.offset)
	if r.offset += int64(n); n > 0 && errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

func (r *rangedReader) ReadAt(p []byte, offset int64) (n int, err error) {
	switch {
	case r.ctx.Err() != nil:
		return 0, &fs.PathError{Op: "read", Path: r.path, Err: fs.ErrClosed}
	case offset < 0:
		return 0, &fs.PathError{Op: "read", Path: r.path, Err: fs.ErrInvalid}
	}
	wanted := p[:max(min(int64(len(p)), r.size-offset), 0)]
	if offset == 0 && r.from > 0 && len(wanted) <= window {
		n, err = r.readHead(wanted)
	} else {
		n, err = r.read(wanted, offset)
	}
	if err != nil {
		return n, &fs.PathError{Op: "read", Path: r.path, Err: err}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// read fills p, which lies within the file.
func (r *rangedReader) read(p []byte, offset int64) (n int, err error) {
	if len(p) == 0 {
		return 0, nil
	}
	c := r.take(offset)
	for n < len(p) && err == nil {
		var got int
		switch behind, rest := c.offset-offset-int64(n), p[n:]; {
		case behind > 0:
			n += copy(rest, c.kept[int64(len(c.kept))-behind:])
		case len(rest) >= window:
			got, err = r.advance(c, rest)
			n, c.kept = n+got, c.kept[:0]
		default:
			c.kept = slices.Grow(c.kept[:0], window)[:min(window, r.size-c.offset)]
			got, err = r.advance(c, c.kept)
			c.kept = c.kept[:got]
		}
	}
	if err != nil {
		c.close()
		return n, err
	}
	r.give(c)
	return n, nil
}

// advance reads the cursor's next bytes, asking the server for more if need be.
func (r *rangedReader) advance(c *cursor, p []byte) (int, error) {
	if c.body == nil {
		c.span = min(max(4*c.span, int64(len(p))), maxSpan)
		if c.end = c.offset + c.span; r.from-window <= c.offset && c.offset <= r.from+window && c.end < r.to {
			c.end = r.to + slack
		}
		c.end = min(c.end, r.size)
		c.body = &stream{source: &r.source, ctx: r.ctx, offset: c.offset, end: c.end}
	}
	_, direct := c.body.(*stream)
	if direct && r.ahead.pays(c.end-c.offset) {
		c.close()
		c.body, direct = r.ahead.open(r.ctx, &r.source, c.offset, c.end), false
	}
	began := time.Now()
	n, err := c.body.Read(p)
	if direct && r.ahead != nil {
		r.ahead.observe(n, time.Since(began))
	}
	if c.offset += int64(n); c.offset == c.end {
		c.close()
	}
	return n, err
}

// take returns a cursor that can serve a read at offset.
func (r *rangedReader) take(offset int64) *cursor {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, c := range slices.Backward(r.idle) {
		if c.offset-int64(len(c.kept)) <= offset && offset <= c.offset {
			r.idle = slices.Delete(r.idle, i, i+1)
			return c
		}
	}
	return &cursor{offset: offset}
}

func (r *rangedReader) give(c *cursor) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		c.close()
		return
	}
	if _, prefetches := c.body.(*aheadReader); prefetches { // only one may, which bounds the memory
		for _, other := range r.idle {
			if _, too := other.body.(*aheadReader); too {
				other.close()
				other.span = 0
			}
		}
	}
	if r.idle = append(r.idle, c); len(r.idle) > maxCursors {
		r.idle[0].close()
		r.idle = slices.Delete(r.idle, 0, 1)
	}
}

// Close also ends the reads that are under way.
func (r *rangedReader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.idle {
		c.close()
	}
	r.idle = nil
	r.cancel()
	return nil
}

// heads keeps the starts of files, which each of a file's splits reads, for a
// byte-order mark or a header.
type heads struct {
	mu    sync.Mutex
	known map[[2]string][]byte // by path and tag
}

const maxHeads = 64

func (r *rangedReader) readHead(p []byte) (int, error) {
	h, key := r.heads, [2]string{r.path, r.tag}
	h.mu.Lock()
	head := h.known[key]
	h.mu.Unlock()
	if head == nil {
		head = make([]byte, min(window, r.size))
		if _, err := r.read(head, 0); err != nil {
			return 0, err
		}
		h.mu.Lock()
		if len(h.known) == 0 || len(h.known) == maxHeads {
			h.known = map[[2]string][]byte{}
		}
		h.known[key] = head
		h.mu.Unlock()
	}
	return copy(p, head), nil
}
