package shuffle

import (
	"fmt"
	"os"
	"sync/atomic"

	"github.com/bobbin-mr/bobbin/internal/offheap"
)

// chunkSize is the unit in which spools take memory: one huge page.
const chunkSize = 2 << 20

// A Store is the memory and disk that a process's spools share.
type Store struct {
	// Compress has blocks compressed where that pays. All of a job's stores must agree.
	Compress bool

	written    atomic.Int64
	createFile func() (*os.File, error)
	explain    func(error) error
	chunks     *offheap.Pool
}

// NewStore returns a store that holds up to memory bytes, and puts the rest in
// files from createFile, which must vanish when they are closed. Every failure
// of such a file passes through explain, which can say how to mend it.
// The caller must Close the store.
func NewStore(memory int64, createFile func() (*os.File, error), explain func(error) error) *Store {
	return &Store{createFile: createFile, explain: explain, chunks: offheap.NewPool(chunkSize, memory)}
}

// Close frees the memory of the outputs that have been released.
func (s *Store) Close() { s.chunks.Close() }

// Written returns how many bytes have been put in the store, ever.
func (s *Store) Written() int64 { return s.written.Load() }

// A spool is an append-only sequence of bytes. It starts in memory, and goes on
// in a file once the store has no more. Once written, many may read it at once.
type spool struct {
	store  *Store
	chunks [][]byte
	file   *os.File
	size   int64
}

func (s *spool) inMemory() int64 { return int64(len(s.chunks)) * chunkSize }

func (s *spool) append(p []byte) error {
	s.store.written.Add(int64(len(p)))
	for len(p) > 0 && s.file == nil {
		if s.size == s.inMemory() {
			if err := s.grow(); err != nil {
				return err
			}
			continue
		}
		n := copy(s.chunks[len(s.chunks)-1][s.size%chunkSize:], p)
		s.size += int64(n)
		p = p[n:]
	}
	if len(p) == 0 {
		return nil
	}
	if _, err := s.file.Write(p); err != nil {
		return s.store.explain(err)
	}
	s.size += int64(len(p))
	return nil
}

func (s *spool) grow() error {
	if chunk, err := s.store.chunks.Take(); err != nil {
		return err
	} else if chunk != nil {
		s.chunks = append(s.chunks, chunk)
		return nil
	}
	file, err := s.store.createFile()
	if err != nil {
		return s.store.explain(err)
	}
	s.file = file
	return nil
}

// lying returns up to n bytes from offset on that are side by side in memory, or nil.
func (s *spool) lying(offset, n int64) []byte {
	if offset >= s.inMemory() {
		return nil
	}
	b := s.chunks[offset/chunkSize][offset%chunkSize:]
	n = min(n, int64(len(b)))
	return b[:n:n]
}

// read fills p with the bytes from offset on.
func (s *spool) read(p []byte, offset int64) error {
	for len(p) > 0 && offset < s.inMemory() {
		n := copy(p, s.chunks[offset/chunkSize][offset%chunkSize:])
		offset += int64(n)
		p = p[n:]
	}
	if len(p) == 0 {
		return nil
	}
	if _, err := s.file.ReadAt(p, offset-s.inMemory()); err != nil {
		return s.store.explain(fmt.Errorf("reading spilled records: %w", err))
	}
	return nil
}

// release frees everything, and leaves the spool empty and ready for use.
func (s *spool) release() {
	s.store.chunks.Give(s.chunks...)
	if s.file != nil {
		_ = s.file.Close() // its contents are no longer wanted
	}
	*s = spool{store: s.store}
}
