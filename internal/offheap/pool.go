package offheap

import "sync"

// A Pool lends blocks of one size. It keeps those that are given back, since fresh pages are dear.
type Pool struct {
	size int

	mu   sync.Mutex // guards what follows
	idle [][]byte
	left int64 // how many more blocks it may make
}

// NewPool returns a pool whose blocks take at most limit bytes together. The caller must Close it.
func NewPool(size int, limit int64) *Pool { return &Pool{size: size, left: limit / int64(size)} }

// Take returns a block, with whatever its last user left in it, or nil if all are lent.
func (p *Pool) Take() (block []byte, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch n := len(p.idle) - 1; {
	case n >= 0:
		block, p.idle = p.idle[n], p.idle[:n]
	case p.left > 0:
		p.left--
		block, err = Alloc(p.size)
	}
	return block, err
}

// Give takes blocks back.
func (p *Pool) Give(blocks ...[]byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, blocks...)
}

// Close frees the blocks that have been given back.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, block := range p.idle {
		Free(block)
	}
	p.idle = nil
}
