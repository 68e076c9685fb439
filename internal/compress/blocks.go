package compress

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/pierrec/lz4/v4"
)

// Hadoop frames Snappy and LZ4 in its own way, with big-endian lengths:
//
//	stream = block*
//	block  = size:u32 chunk*       chunks follow until they unpack to size bytes
//	chunk  = length:u32 byte*      one raw Snappy or LZ4 block
//
// There is no magic number, checksum or end mark. The standard framings start
// with magic numbers, so the readers take those too.

const (
	// blockSize keeps a packed chunk within the 256 KiB that Hadoop's readers have room for.
	blockSize = 128 << 10
	// maxChunk bounds a chunk, packed and unpacked.
	maxChunk = 64 << 20
)

func startsWith(r *bufio.Reader, magic string) bool {
	head, _ := r.Peek(len(magic))
	return string(head) == magic
}

func snappyDecoder() decoder {
	blocks := blockReader{unpack: func(dst, src []byte, most int) ([]byte, error) {
		// Nothing in Snappy stands for more than 22 times its own length.
		if size, err := s2.DecodedLen(src); err != nil || size > min(most, 32*len(src)) {
			return nil, s2.ErrCorrupt
		}
		return s2.Decode(dst[:cap(dst)], src)
	}}
	return func(r *bufio.Reader) (io.Reader, error) {
		switch {
		case startsWith(r, "\xff\x06\x00\x00"):
			return s2.NewReader(r), nil
		case startsWith(r, "\x82SNAPPY\x00"):
			return nil, errors.New("it has snappy-java's framing, where Hadoop's or the standard one is needed")
		}
		return blocks.reset(r), nil
	}
}

func lz4Decoder() decoder {
	blocks := blockReader{unpack: func(dst, src []byte, most int) ([]byte, error) {
		most = min(most, 255*len(src)) // LZ4's greatest ratio
		dst = slices.Grow(dst[:0], most)[:most]
		n, err := lz4.UncompressBlock(src, dst)
		return dst[:max(n, 0)], err
	}}
	return func(r *bufio.Reader) (io.Reader, error) {
		const standard, legacy = "\x04\x22\x4d\x18", "\x02\x21\x4c\x18"
		if startsWith(r, standard) || startsWith(r, legacy) {
			return lz4.NewReader(r), nil
		}
		return blocks.reset(r), nil
	}
}

type blockReader struct {
	// unpack returns up to most bytes, in dst if there is room.
	unpack func(dst, src []byte, most int) ([]byte, error)
	source io.LimitedReader
	packed bytes.Buffer
	chunk  []byte
	unread []byte
	// owed is how much of the block is still to be unpacked.
	owed int64
}

func (b *blockReader) reset(source io.Reader) *blockReader {
	b.source.R, b.unread, b.owed = source, nil, 0
	return b
}

func (b *blockReader) Read(p []byte) (n int, err error) {
	for len(b.unread) == 0 {
		if b.owed == 0 {
			if b.owed, err = b.length(); err != nil {
				return 0, err
			}
		} else if err := b.nextChunk(); err != nil {
			return 0, fmt.Errorf("in Hadoop's framing: %w", unexpected(err))
		}
	}
	n = copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

// take reads n bytes, and makes room only for those that come.
func (b *blockReader) take(n int64) ([]byte, error) {
	b.packed.Reset()
	b.source.N = n
	got, err := b.packed.ReadFrom(&b.source)
	switch {
	case err != nil || got == n:
		return b.packed.Bytes(), err
	case got == 0:
		return nil, io.EOF
	}
	return nil, io.ErrUnexpectedEOF
}

func (b *blockReader) length() (int64, error) {
	field, err := b.take(4)
	if err != nil {
		return 0, err
	}
	return int64(binary.BigEndian.Uint32(field)), nil
}

func (b *blockReader) nextChunk() error {
	length, err := b.length()
	if err != nil {
		return err
	}
	if length == 0 || length > maxChunk {
		return fmt.Errorf("a chunk claims %d bytes, and may have 1 to %d", length, maxChunk)
	}
	packed, err := b.take(length)
	if err != nil {
		return err
	}
	if b.chunk, err = b.unpack(b.chunk, packed, int(min(b.owed, maxChunk))); err != nil {
		return err
	}
	b.unread, b.owed = b.chunk, b.owed-int64(len(b.chunk))
	return nil
}

func snappyEncoder() Writer {
	return &blockWriter{bound: s2.MaxEncodedLen, pack: func(src, dst []byte) (int, error) {
		return len(s2.EncodeSnappy(dst, src)), nil
	}}
}

func lz4Encoder() Writer {
	return &blockWriter{bound: lz4.CompressBlockBound, pack: new(lz4.Compressor).CompressBlock}
}

type blockWriter struct {
	// pack needs a dst of bound(len(src)) bytes.
	pack          func(src, dst []byte) (int, error)
	bound         func(int) int
	to            io.Writer
	plain, packed []byte
	started       bool
	err           error
}

func (b *blockWriter) Reset(w io.Writer) {
	b.to, b.plain, b.started, b.err = w, b.plain[:0], false, nil
}

func (b *blockWriter) Write(p []byte) (n int, _ error) {
	for n < len(p) && b.err == nil {
		more := min(len(p)-n, blockSize-len(b.plain))
		b.plain = append(b.plain, p[n:n+more]...)
		if n += more; len(b.plain) == blockSize {
			b.err = b.flush()
		}
	}
	return n, b.err
}

func (b *blockWriter) Close() error {
	if b.err == nil && (len(b.plain) > 0 || !b.started) {
		b.err = b.flush()
	}
	return b.err
}

// flush writes a block of one chunk, or of none if it is empty.
func (b *blockWriter) flush() error {
	room := 8 + b.bound(len(b.plain))
	b.packed = binary.BigEndian.AppendUint32(slices.Grow(b.packed[:0], room), uint32(len(b.plain)))
	if len(b.plain) > 0 {
		n, err := b.pack(b.plain, b.packed[8:room])
		if err != nil {
			return err
		}
		b.packed = binary.BigEndian.AppendUint32(b.packed, uint32(n))[:8+n]
	}
	b.plain, b.started = b.plain[:0], true
	_, err := b.to.Write(b.packed)
	return err
}
