package storage

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// A prefetcher fetches ranges side by side, ahead of their reader, from a server
// that one connection cannot read fast enough. That costs a copy of each byte, so
// until a server has shown itself to be such a one, the socket's buffer reads ahead.
type prefetcher struct {
	size    int64
	count   int
	buffers sync.Pool
	// waited is how long readers of one connection have waited, less what is fair for the bytes that they got.
	waited atomic.Int64
}

const (
	// fairWait for each byte makes 200 MB a second.
	fairWait  = 5 * time.Nanosecond
	tolerated = 100 * time.Millisecond
)

func (p *prefetcher) observe(bytes int, wait time.Duration) {
	p.waited.Add(int64(wait - time.Duration(bytes)*fairWait))
}

func (p *prefetcher) pays(length int64) bool {
	return p != nil && length > p.size && time.Duration(p.waited.Load()) > tolerated
}

// A chunk is a range that is being fetched.
type chunk struct {
	buffer *[]byte
	done   chan struct{} // closed once the rest may be read
	unread []byte
	err    error
}

// An aheadReader reads a range of a source through a prefetcher.
type aheadReader struct {
	*prefetcher
	source    *source
	ctx       context.Context
	cancel    func()
	next, end int64
	chunks    []*chunk
}

func (p *prefetcher) open(ctx context.Context, s *source, offset, end int64) *aheadReader {
	r := &aheadReader{prefetcher: p, source: s, next: offset, end: end}
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r
}

func (r *aheadReader) fill() {
	for len(r.chunks) < r.count && r.next < r.end {
		buffer, ok := r.buffers.Get().(*[]byte)
		if !ok {
			buffer = new(make([]byte, r.size))
		}
		s := &stream{source: r.source, ctx: r.ctx, offset: r.next, end: min(r.next+r.size, r.end)}
		c := &chunk{buffer: buffer, done: make(chan struct{}), unread: (*buffer)[:s.end-s.offset]}
		r.chunks, r.next = append(r.chunks, c), s.end
		go func() {
			defer close(c.done)
			defer s.hangUp()
			_, c.err = io.ReadFull(s, c.unread)
		}()
	}
}

func (r *aheadReader) Read(p []byte) (int, error) {
	if r.fill(); len(r.chunks) == 0 {
		return 0, io.EOF
	}
	c := r.chunks[0]
	if <-c.done; c.err != nil {
		return 0, c.err
	}
	n := copy(p, c.unread)
	if c.unread = c.unread[n:]; len(c.unread) == 0 {
		r.buffers.Put(c.buffer)
		r.chunks = r.chunks[1:]
		r.fill()
	}
	return n, nil
}

func (r *aheadReader) Close() error {
	r.cancel()
	for _, c := range r.chunks {
		<-c.done
		r.buffers.Put(c.buffer)
	}
	r.chunks = nil
	return nil
}
