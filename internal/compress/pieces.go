package compress

import (
	"bytes"
	"encoding/binary"
	"hash"
	"hash/adler32"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
)

// A framing is what a format puts around a deflate stream.
type framing struct {
	header  string
	newSum  func() hash.Hash32
	trailer func(sum, size uint32) []byte
}

var (
	gzipFraming = &framing{"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff", crc32.NewIEEE, func(sum, size uint32) []byte {
		return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, sum), size)
	}}
	zlibFraming = &framing{"\x78\x9c", adler32.New, func(sum, _ uint32) []byte { return binary.BigEndian.AppendUint32(nil, sum) }}
)

const (
	pieceSize = 256 << 10
	window    = 32 << 10
)

// A piecewise writer deflates pieces of a fixed size side by side, each with the
// end of the one before as its dictionary, so the bytes do not depend on the cores.
//
// The result is one stream. Streams one after another would be simpler, but some
// readers stop after the first and say nothing. The library pgzip has no zlib
// framing, which is Hadoop's default, and leaks a goroutine if it is dropped.
type piecewise struct {
	*framing
	to     io.Writer
	pieces []piece // a ring
	turn   int     // of the one that is being filled
	sum    hash.Hash32
	size   uint32
	closed bool
	err    error
}

type piece struct {
	text   []byte
	known  int // how much of the text is the dictionary
	packer *flate.Writer
	packed bytes.Buffer
	done   chan struct{} // not nil from when it is full until it is written
}

func newPiecewise(f *framing, to io.Writer, cores int) *piecewise {
	w := &piecewise{framing: f, to: to, pieces: make([]piece, cores), sum: f.newSum()}
	w.pieces[0].packed.WriteString(f.header)
	return w
}

func (w *piecewise) Write(text []byte) (n int, _ error) {
	for n < len(text) && w.err == nil {
		p := &w.pieces[w.turn]
		more := min(len(text)-n, p.known+pieceSize-len(p.text))
		p.text = append(p.text, text[n:n+more]...)
		if n += more; len(p.text) == p.known+pieceSize {
			next := w.pass((*flate.Writer).Flush)
			next.text, next.known = append(next.text[:0], p.text[len(p.text)-window:]...), window
		}
	}
	return n, w.err
}

// pass starts to pack the current piece, and returns the next once that is free.
func (w *piecewise) pass(end func(*flate.Writer) error) *piece {
	p := &w.pieces[w.turn]
	p.done = make(chan struct{})
	go func() {
		defer close(p.done)
		if p.packer == nil {
			p.packer, _ = flate.NewWriter(nil, flate.DefaultCompression) // which is a valid level
		}
		p.packer.ResetDict(&p.packed, p.text[:p.known])
		_, _ = p.packer.Write(p.text[p.known:]) // a buffer takes anything
		_ = end(p.packer)
	}()
	w.sum.Write(p.text[p.known:])
	w.size += uint32(len(p.text) - p.known)
	return w.next()
}

// next turns to the oldest piece, and writes that if it is full.
func (w *piecewise) next() *piece {
	w.turn = (w.turn + 1) % len(w.pieces)
	p := &w.pieces[w.turn]
	if p.done != nil {
		if <-p.done; w.err == nil {
			_, w.err = p.packed.WriteTo(w.to)
		}
		p.done = nil
	}
	return p
}

func (w *piecewise) Close() error {
	if w.closed {
		return w.err
	}
	w.closed = true
	w.pass((*flate.Writer).Close)
	for range w.pieces {
		w.next()
	}
	if w.err == nil {
		_, w.err = w.to.Write(w.trailer(w.sum.Sum32(), w.size))
	}
	return w.err
}
