package input

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/bobbin-mr/bobbin/internal/storage"
)

const (
	// maxFetches is how many files a task fetches ahead.
	maxFetches = 16
	// A file over maxSmall bytes takes longer to arrive than to ask for.
	maxSmall = 1 << 20
)

// smallFiles fetches a task's small remote files ahead of their turn. One after
// another, each would cost a round trip, which is many times as long as mapping it.
type smallFiles struct {
	ctx      context.Context
	coming   []Split // those that have not been asked for
	fetches  []*fetch
	room     int64 // bytes that more fetches may hold
	largest  int64
	fetchers sync.WaitGroup
}

// A fetch is a whole file that is on its way into memory.
type fetch struct {
	split Split
	done  chan struct{} // closed once the rest may be read
	data  []byte
	err   error
}

// Expect tells the reader of the splits that it will read, in order, so that it can fetch some
// ahead, within memory bytes. The caller must call stop once it has read what it is going to.
func (r *Reader) Expect(splits []Split, memory int64) (stop func()) {
	ctx, cancel := context.WithCancel(r.Context)
	r.small = &smallFiles{ctx: ctx, coming: splits, room: memory, largest: min(maxSmall, memory/2)}
	return func() {
		cancel()
		r.small.fetchers.Wait()
	}
}

// open opens a split's file, in memory if it has been fetched.
func (s *smallFiles) open(split Split) (storage.Reader, error) {
	if s == nil {
		return split.Open()
	}
	s.fill()
	i := slices.IndexFunc(s.fetches, func(f *fetch) bool { return f.split.Path == split.Path && f.split.Version == split.Version })
	if i < 0 {
		return split.Open()
	}
	f := s.fetches[i]
	for _, passed := range s.fetches[:i+1] { // a mapper need not open its file
		s.room += passed.split.Size
	}
	s.fetches = slices.Delete(s.fetches, 0, i+1)
	s.fill()
	<-f.done
	return fetched{bytes.NewReader(f.data)}, f.err
}

func (s *smallFiles) fill() {
	for ; len(s.coming) > 0 && len(s.fetches) < maxFetches; s.coming = s.coming[1:] {
		split := s.coming[0]
		if split.Tag == "" || split.Length < split.Size || split.Size > s.largest {
			continue
		}
		if split.Size > s.room {
			return
		}
		f := &fetch{split: split, done: make(chan struct{})}
		s.fetches, s.room = append(s.fetches, f), s.room-split.Size
		s.fetchers.Go(func() {
			defer close(f.done)
			f.data, f.err = readWhole(s.ctx, split)
		})
	}
}

func readWhole(ctx context.Context, split Split) ([]byte, error) {
	file, err := split.Open()
	if err != nil {
		return nil, err
	}
	hangUp := func() { _ = file.Close() } // nothing was written
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)() // which ends the read
	data := make([]byte, split.Size)
	_, err = io.ReadFull(file, data)
	return data, err
}

type fetched struct{ *bytes.Reader }

func (fetched) Close() error { return nil }
