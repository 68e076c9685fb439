package storage

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// A fakeServer serves one file, and ends each reply early, without a word, after cutAfter bytes.
type fakeServer struct {
	data           []byte
	cutAfter       int64
	delay          time.Duration
	requests, open atomic.Int64
	asked          atomic.Int64
	heads          heads
}

type fakeBody struct {
	io.Reader
	open *atomic.Int64
}

func (b fakeBody) Close() error {
	b.open.Add(-1)
	return nil
}

func newFakeServer(size int) *fakeServer {
	s := &fakeServer{data: make([]byte, size), cutAfter: int64(size)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(s.data)
	return s
}

func (s *fakeServer) reader(from, to int64, ahead *prefetcher) Reader {
	fetch := func(_ context.Context, offset, end int64) (io.ReadCloser, error) {
		s.requests.Add(1)
		s.open.Add(1)
		s.asked.Add(end - offset)
		time.Sleep(s.delay)
		return fakeBody{bytes.NewReader(s.data[offset:min(end, offset+s.cutAfter)]), &s.open}, nil
	}
	r := &rangedReader{source: source{&link{stranger: time.Second}, int64(len(s.data)), fetch}, from: from, to: to, ahead: ahead, heads: &s.heads}
	return r.start()
}

func TestAnyReadsGiveTheFilesBytes(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		size := rapid.IntRange(0, 200_000).Draw(t, "size")
		server, ahead := newFakeServer(size), &prefetcher{size: rapid.Int64Range(5000, 50_000).Draw(t, "range"), count: 3}
		ahead.waited.Store(rapid.SampledFrom([]int64{-1 << 50, 1 << 50}).Draw(t, "waited"))
		server.cutAfter = rapid.Int64Range(1000, 300_000).Draw(t, "cut")
		from := rapid.IntRange(0, size).Draw(t, "from")
		to, next := rapid.IntRange(from, size).Draw(t, "to"), from
		rapid.SyncTest(t, func(t *rapid.T) {
			file := server.reader(int64(from), int64(to), ahead)
			for range 20 {
				offset := rapid.OneOf(rapid.Just(next), rapid.Just(0), rapid.IntRange(max(next-100, 0), size+next)).Draw(t, "offset")
				p := make([]byte, rapid.IntRange(1, 3*window).Draw(t, "length"))
				n, err := file.ReadAt(p, int64(offset))
				want := server.data[min(offset, size):min(offset+len(p), size)]
				if next = offset + n; !bytes.Equal(p[:n], want) || errors.Is(err, io.EOF) != (n < len(p)) || (err != nil) != (n < len(p)) {
					t.Fatalf("got %d bytes and %v, want %d", n, err, len(want))
				}
			}
			testkit.Must(t, file.Close())
		})
		testkit.Equal(t, server.open.Load(), 0)
	})
}

func TestASplitTakesOneRequest(t *testing.T) {
	server := newFakeServer(3 << 20)
	for from := int64(0); from < 3<<20; from += 1 << 20 {
		file := server.reader(from, from+1<<20, nil)
		_, err := file.ReadAt(make([]byte, 4), 0)
		testkit.Must(t, err)
		_, err = io.Copy(io.Discard, io.NewSectionReader(file, from, 1<<20+4096))
		testkit.Must(t, err)
		testkit.Must(t, file.Close())
	}
	testkit.Equal(t, server.requests.Load(), 3+1) // and one for the start of the file
}

func TestASlowServerIsReadAheadWithinTheBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, ahead := newFakeServer(4<<20), &prefetcher{size: 64 << 10, count: 4}
		server.delay = time.Second
		file, p := server.reader(0, 4<<20, ahead), make([]byte, 32<<10)
		_, err := file.Read(p)
		testkit.Must(t, err)
		server.asked.Store(0)
		_, err = file.Read(p)
		testkit.Must(t, err)
		time.Sleep(time.Minute)
		testkit.Equal(t, server.asked.Load(), 4*64<<10)
		rest, err := io.ReadAll(file)
		testkit.Equal(t, []any{bytes.Equal(rest, server.data[64<<10:]), err, file.Close()}, []any{true, nil, nil})
	})
}
