// Package sequence reads and writes Hadoop's SequenceFile, version 6, with keys
// and values as the bytes of their Writables. Numbers are big-endian.
//
//	header = "SEQ" 6 keyClass:string valueClass:string compressed:u8 blocks:u8
//	         [codecClass:string] pairs:u32 (string string)* marker:16
//	string = length:vint byte*
//	sync   = 0xffffffff marker
//
// The rest is records, with a sync every so often. If the file is compressed, each
// value is a stream of the codec's:
//
//	record = length:u32 keyLength:u32 key value
//
// Or it is blocks, in which the sections hold the keys' lengths as vints, the keys,
// the values' lengths and the values:
//
//	block   = sync records:vint section section section section
//	section = length:vint stream
//
// There is no footer, so a file that is cut between records looks whole.
package sequence

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/bobbin-mr/bobbin/internal/compress"
)

// Magic starts every file.
const Magic = "SEQ\x06"

const (
	escape     = "\xff\xff\xff\xff"
	markerSize = 16
	// maxRecord is the most bytes in a record, or in a section of a block, packed or not.
	maxRecord = 1 << 30
	maxHeader = 16 << 20
	maxClass  = 1 << 10
)

// A Header says what a file holds.
type Header struct {
	KeyClass, ValueClass string
	// Codec is nil for a file that is not compressed.
	Codec  *compress.Codec
	Blocks bool

	// Size is where the records start, in a header that was read.
	Size int64
	sync [len(escape) + markerSize]byte
}

// append leaves out the marker.
func (h *Header) append(b []byte) []byte {
	b = appendText(appendText(append(b, Magic...), h.KeyClass), h.ValueClass)
	if h.Codec == nil {
		b = append(b, 0, 0)
	} else {
		b = appendText(appendBool(append(b, 1), h.Blocks), h.Codec.Class)
	}
	return binary.BigEndian.AppendUint32(b, 0)
}

// ReadHeader reads the start of a file. For an empty one it returns io.EOF.
func ReadHeader(r *bufio.Reader) (*Header, error) {
	switch head, err := r.Peek(len(Magic)); {
	case err != nil && (len(head) == 0 || !errors.Is(err, io.EOF)):
		return nil, err
	case err == nil && string(head[:3]) == Magic[:3] && head[3] < ' ' && head[3] != Magic[3]:
		return nil, fmt.Errorf("it is a SequenceFile of version %d, and only version 6 can be read", head[3])
	case string(head) != Magic:
		return nil, fmt.Errorf("it is not a SequenceFile: it starts with %q, where one has %q", head, Magic)
	}
	in := source{Reader: r}
	in.take(len(Magic))
	h := &Header{KeyClass: in.text(maxClass), ValueClass: in.text(maxClass)}
	compressed, blocks := in.byte() != 0, in.byte() != 0
	if compressed {
		if class := in.text(maxClass); in.err == nil {
			h.Codec, in.err = compress.Named(class)
		}
		h.Blocks = blocks
	}
	for n := 2 * int64(in.uint32()); n > 0 && in.err == nil; n-- {
		in.text(maxHeader - int(in.position) - maxVInt) // metadata, which nothing uses
	}
	copy(h.sync[copy(h.sync[:], escape):], in.take(markerSize))
	if h.Size = in.position; in.err != nil {
		return nil, fmt.Errorf("in the SequenceFile's header: %w", in.err)
	}
	return h, nil
}
