package input

import (
	"io"
	"strings"
)

// minShared bytes of a compressed file are worth a second core.
const minShared = 1 << 20

// Packed reports whether a split is a large compressed file, which only one core can unpack.
func (s Split) Packed() bool { return s.Length >= minShared && s.codec() != nil }

// A Piece is consecutive lines of a file that one reader has unpacked for another to map.
type Piece struct {
	split  Split
	blocks []string
	offset int64
	// before is how many lines precede it.
	before int64
	source opened
}

// Pieces cuts the text of the split at hand into pieces of about size bytes. They count as no records of r's.
func (r *Reader) Pieces(size int, yield func(Piece) bool) {
	for !r.done && r.err == nil {
		piece := Piece{split: r.split, before: r.Lines - r.numbering.base}
		for held := 0; held < size; {
			block, offset := r.nextBlock()
			if block == "" {
				break
			}
			if held == 0 {
				piece.offset, piece.source = offset, r.source
			}
			n := r.lineEnds(block)
			piece.blocks, held, r.Lines, r.Extra = append(piece.blocks, block), held+len(block), r.Lines+n, r.Extra-n
		}
		if r.err != nil || len(piece.blocks) > 0 && !yield(piece) {
			return
		}
	}
}

func (r *Reader) lineEnds(block string) int64 {
	if r.delimiter != "" {
		return int64(strings.Count(block, r.delimiter))
	}
	n := strings.Count(block, "\n")
	if strings.IndexByte(block, '\r') >= 0 {
		n += strings.Count(block, "\r") - strings.Count(block, "\r\n")
	}
	return int64(n)
}

// ReadPiece is Read for a piece, whose format must be made of Lines.
func (r *Reader) ReadPiece(piece Piece, use func() error) error {
	r.begin(piece.split)
	r.piece, r.source, r.done, r.Offset, r.numbering = &piece, piece.source, true, piece.offset, numbering{r.Lines - piece.before, -1}
	if err := use(); r.err == nil {
		return err
	}
	return r.err
}

func (r *Reader) nextOfPiece() (block string, offset int64) {
	p := r.piece
	if r.err == nil {
		r.err = r.BetweenBlocks()
	}
	if r.err != nil || len(p.blocks) == 0 {
		return "", 0
	}
	r.block, r.blockOffset = p.blocks[0], p.offset
	p.blocks[0], p.blocks, p.offset = "", p.blocks[1:], p.offset+int64(len(r.block))
	return r.block, r.blockOffset
}

// An unpackAhead reads a stream on another core than the one that uses it.
type unpackAhead struct {
	full, empty chan []byte
	quit, ended chan struct{}
	taken, rest []byte
	err         error // is set before full is closed
}

func newUnpackAhead(from io.Reader) *unpackAhead {
	const buffers = 8
	u := &unpackAhead{full: make(chan []byte, buffers), empty: make(chan []byte, buffers), quit: make(chan struct{}), ended: make(chan struct{})}
	for range buffers {
		u.empty <- make([]byte, blockSize)
	}
	go func() {
		defer close(u.ended)
		defer close(u.full)
		for u.err == nil {
			select {
			case <-u.quit:
				u.err = io.ErrClosedPipe
			case b := <-u.empty:
				var n, read int
				for ; n < len(b) && u.err == nil; n += read {
					read, u.err = from.Read(b[n:])
				}
				u.full <- b[:n]
			}
		}
	}()
	return u
}

func (u *unpackAhead) Read(p []byte) (int, error) {
	for len(u.rest) == 0 {
		if u.taken != nil {
			u.empty <- u.taken[:cap(u.taken)]
		}
		var ok bool
		if u.taken, ok = <-u.full; !ok {
			return 0, u.err
		}
		u.rest = u.taken
	}
	n := copy(p, u.rest)
	u.rest = u.rest[n:]
	return n, nil
}

func (u *unpackAhead) stop() {
	close(u.quit)
	<-u.ended
}
