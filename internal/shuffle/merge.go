package shuffle

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"math/bits"
)

const (
	// Each segment of a merge is read through a buffer between these sizes.
	minReadBuffer = 2 * blockSize
	maxReadBuffer = 128 << 10

	maxFanIn = 1024

	// tickBytes is how much a merge yields between looks at its context.
	tickBytes = 256 << 10
)

// buffer returns the least memory that reading a segment with such a block takes.
func (s *Store) buffer(widest int) int { return max(widest, minReadBuffer) + s.unpackRoom() }

func (s *Store) unpackRoom() int {
	if s.Compress {
		return maxPacked
	}
	return 0
}

func (s Segment) buffer() int { return s.spool.store.buffer(s.widest) }

// fanIn returns how many of the first segments one merge can read within memory
// bytes. It is two even if they do not fit, and then take the rest from the heap.
func fanIn(segments []Segment, memory int) (n int) {
	for ; n < min(len(segments), maxFanIn); n++ {
		if memory -= segments[n].buffer(); memory < 0 && n >= 2 {
			break
		}
	}
	return n
}

// Widest returns the size of the segments' largest block, which is about that of their largest record.
func Widest(segments []Segment) (widest int) {
	for _, s := range segments {
		widest = max(widest, s.widest)
	}
	return widest
}

// A Merge yields the records of several segments in key order. Of equal keys,
// the earlier segment's come first.
//
// It is a tree of losers over eight bytes of each key, which settle most matches
// without touching the keys. They are those after what all keys of the span start with.
type Merge struct {
	// Progress, if set, is told of the [Weight] of what is yielded, some thousands of bytes at a time.
	Progress func(bytes int64)

	ctx     context.Context
	cursors []cursor
	ended   []bool
	tree    []contender // the winner, then the loser at each inner node
	span    Span
	shared  int // how many bytes that is
	started bool
	unsaid  int
	err     error
}

type contender struct {
	head   uint64
	cursor int
}

// NewMerge merges the records that lie within span, of no more segments than
// fanIn allows. It ends early if ctx does.
func NewMerge(ctx context.Context, segments []Segment, span Span, memory []byte) *Merge {
	n := len(segments)
	m := &Merge{ctx: ctx, span: span, cursors: make([]cursor, n), ended: make([]bool, n), tree: make([]contender, n)}
	for m.shared < min(len(span.from), len(span.to)) && span.from[m.shared] == span.to[m.shared] {
		m.shared++
	}
	spare := len(memory)
	for _, s := range segments {
		spare -= s.buffer()
	}
	for i, s := range segments {
		size := min(s.buffer()+min(max(spare, 0)/n, maxReadBuffer-minReadBuffer), len(memory))
		start, end := span.within(s)
		c, room := cursor{spool: s.spool, offset: start, end: end, buffer: memory[:size:size]}, s.spool.store.unpackRoom()
		if room <= size {
			c.unpacked, c.buffer = c.buffer[:room:room], c.buffer[room:]
		} else {
			c.unpacked = make([]byte, room)
		}
		m.cursors[i] = c
		memory = memory[size:]
	}
	return m
}

// next implements Records. When it reports no record, see Err.
func (m *Merge) next() (key, values []byte, ok bool) {
	var winner contender
	switch {
	case m.started:
		// Equal keys of other segments wait for all of this one's.
		if winner = m.advance(m.tree[0].cursor); m.cursors[winner.cursor].repeats && !m.ended[winner.cursor] {
			break
		}
		for node := (winner.cursor + len(m.tree)) / 2; node > 0; node /= 2 {
			// Who wins is a toss-up, so the two change places by a mask and not a branch.
			other := &m.tree[node]
			_, less := bits.Sub64(other.head, winner.head, 0)
			if other.head == winner.head && m.before(other.cursor, winner.cursor) {
				less = 1
			}
			heads, cursors := (other.head^winner.head)&-less, (other.cursor^winner.cursor)&-int(less)
			*other, winner = contender{other.head ^ heads, other.cursor ^ cursors}, contender{winner.head ^ heads, winner.cursor ^ cursors}
		}
	case len(m.tree) == 0:
		return nil, nil, false
	default:
		winner, m.started = m.play(1), true
	}
	m.tree[0] = winner
	c := &m.cursors[winner.cursor]
	if m.err != nil || m.ended[winner.cursor] {
		m.tick()
		m.tree, m.started = nil, false
		return nil, nil, false
	}
	if m.unsaid += 2 + len(c.key) + len(c.values) + recordWeight*c.count; m.unsaid >= tickBytes {
		m.tick()
	}
	return c.key, c.values, true
}

// Err returns the reason that the merge ended early, if it did.
func (m *Merge) Err() error { return m.err }

func (m *Merge) tick() {
	if m.Progress != nil {
		m.Progress(int64(m.unsaid))
	}
	m.unsaid = 0
	if m.err == nil {
		m.err = context.Cause(m.ctx)
	}
}

// play fills the tree below node with each cursor's first record in the span,
// and returns the winner there.
func (m *Merge) play(node int) contender {
	if i := node - len(m.tree); i >= 0 {
		first := m.advance(i)
		for !m.ended[i] && string(m.cursors[i].key) < m.span.from {
			first = m.advance(i)
		}
		return first
	}
	winner, loser := m.play(2*node), m.play(2*node+1)
	if m.before(loser.cursor, winner.cursor) {
		winner, loser = loser, winner
	}
	m.tree[node] = loser
	return winner
}

func (m *Merge) advance(i int) contender {
	c := &m.cursors[i]
	ok, err := c.next()
	if !ok || m.span.endsBefore(c.key) {
		if err != nil {
			m.err = err
		}
		m.ended[i] = true
		return contender{math.MaxUint64, i}
	}
	return contender{head(c.key[min(m.shared, len(c.key)):]), i}
}

// before reports whether cursor a's record goes before cursor b's.
func (m *Merge) before(a, b int) bool {
	if m.ended[a] || m.ended[b] {
		return m.ended[b]
	}
	order := bytes.Compare(m.cursors[a].key, m.cursors[b].key)
	return order < 0 || order == 0 && a < b
}

// head returns the first eight bytes of key, padded with zeros, as a number.
func head(key []byte) uint64 {
	if cap(key) >= 8 {
		return binary.BigEndian.Uint64(key[:8]) &^ (math.MaxUint64 >> (8 * uint(min(len(key), 8))))
	}
	var padded [8]byte
	copy(padded[:], key)
	return binary.BigEndian.Uint64(padded[:])
}
