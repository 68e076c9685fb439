package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"
	"unsafe"
)

// Keys are encoded so that the order of the bytes is the order of the keys:
//
//	integer, bool  big-endian; a signed one has its top bit flipped
//	float          big-endian; a positive one has its top bit flipped, a negative one all
//	string, bytes  00 as 00 ff, then 00 01; a whole key is just its bytes
//	time.Time      seconds since 1970 as an int64, then nanoseconds as a uint32
//	struct, array  each part in turn; every bit of a descending field is flipped
//
// No part's encoding starts another's, so leading fields are a prefix.

// A Key is the codec of a key type.
type Key struct {
	*Codec
	// Mutable says that a copy of a key may share memory that can change.
	Mutable bool

	hash   func(key []byte) uint32
	fields []keyCoder
}

type keyCoder struct {
	coder
	// length measures the encoding that starts b, whose bytes were XORed with flip.
	length func(b []byte, flip byte) int
}

// ForKey returns the codec for keys of type t, or says why there is none.
func ForKey(t reflect.Type) (*Key, error) {
	c, fields, err := keyCoderOf(t, t.String())
	if err != nil {
		return nil, err
	}
	return &Key{Codec: newCodec(t, c.coder), Mutable: mutable(t), hash: hashOf(t), fields: fields}, nil
}

func mutable(t reflect.Type) bool {
	switch {
	case isTime(t):
		return false
	case t.Kind() == reflect.Array:
		return mutable(t.Elem())
	case t.Kind() == reflect.Struct && !marshals(t):
		for f := range t.Fields() {
			if mutable(f.Type) {
				return true
			}
		}
		return false
	}
	return t.Kind() != reflect.String && flatSize(t) < 0
}

// Fields returns the number of encoded fields of a struct key, and 0 for others.
func (k *Key) Fields() int { return len(k.fields) }

// PrefixLen returns how many bytes of an encoded key its first n fields take.
func (k *Key) PrefixLen(key []byte, n int) int { return lengthOfAll(k.fields[:n], key, 0) }

func lengthOfAll(parts []keyCoder, b []byte, flip byte) (n int) {
	for i := range parts {
		n += parts[i].length(b[n:], flip)
	}
	return n
}

func keyCoderOf(t reflect.Type, path string) (c keyCoder, fields []keyCoder, err error) {
	if n, ok := numberOf(t); ok {
		return numberKey(n), nil, nil
	}
	switch kind := t.Kind(); {
	case isText(t):
		return textKey(kind == reflect.String), nil, nil
	case isTime(t):
		return timeKey, nil, nil
	case marshals(t):
		text := textKey(false)
		return keyCoder{marshalerCoder(t, text.coder), text.length}, nil, nil
	case kind == reflect.Struct:
		return structKey(t, path)
	case kind == reflect.Array:
		element, _, err := keyCoderOf(t.Elem(), path+"[]")
		return keyCoder{arrayCoder(t, &element.coder), func(b []byte, flip byte) (n int) {
			for range t.Len() {
				n += element.length(b[n:], flip)
			}
			return n
		}}, nil, err
	case kind == reflect.Slice || kind == reflect.Map || kind == reflect.Pointer:
		return c, nil, fmt.Errorf("%s is a %v, which has no order, so it can be in a value but not in a key", path, kind)
	}
	return c, nil, unsupported(t, path)
}

func structKey(t reflect.Type, path string) (keyCoder, []keyCoder, error) {
	fields, err := fieldsOf(t, path)
	if err != nil {
		return keyCoder{}, nil, err
	}
	parts, coders := make([]keyCoder, len(fields)), make([]coder, len(fields))
	for i, f := range fields {
		if parts[i], _, err = keyCoderOf(f.typ, f.name); err != nil {
			return keyCoder{}, nil, err
		}
		if f.descending {
			parts[i] = descending(parts[i])
		}
		coders[i] = parts[i].coder
	}
	length := func(b []byte, flip byte) int { return lengthOfAll(parts, b, flip) }
	return keyCoder{structCoder(fields, coders), length}, parts, nil
}

func descending(c keyCoder) keyCoder {
	flipAll := func(b []byte) {
		for i := range b {
			b[i] = ^b[i]
		}
	}
	return keyCoder{
		coder{
			encode: func(b []byte, p unsafe.Pointer, depth int) []byte {
				start := len(b)
				b = c.encode(b, p, depth)
				flipAll(b[start:])
				return b
			},
			decode: func(d *Decoder, b []byte, p unsafe.Pointer) []byte {
				n, start := c.length(b, 0xff), len(d.scratch)
				d.scratch = append(d.scratch, b[:n]...)
				flipAll(d.scratch[start:])
				c.decode(d, d.scratch[start:], p)
				d.scratch = d.scratch[:start]
				return b[n:]
			},
		},
		func(b []byte, flip byte) int { return c.length(b, ^flip) },
	}
}

const topBit = 1 << 63

func numberKey(n number) keyCoder {
	return keyCoder{
		coder{
			encode: func(b []byte, p unsafe.Pointer, _ int) []byte {
				return binary.BigEndian.AppendUint64(b, n.ordered(n.load(p)))[:len(b)+n.size]
			},
			decode: func(_ *Decoder, b []byte, p unsafe.Pointer) []byte {
				n.store(p, n.fromKey(b))
				return b[n.size:]
			},
		},
		func([]byte, byte) int { return n.size },
	}
}

// ordered returns the key's bytes for a number's bits, at the top of the result.
func (n number) ordered(bits uint64) uint64 {
	if n.float { // as in Java, there is one NaN, and it comes last
		if n.size == 8 && math.IsNaN(math.Float64frombits(bits)) {
			bits = 0x7ff8000000000000
		} else if n.size == 4 && math.IsNaN(float64(math.Float32frombits(uint32(bits)))) {
			bits = 0x7fc00000
		}
	}
	bits <<= n.unused()
	switch {
	case n.float && bits >= topBit:
		return ^bits
	case n.float || n.signed:
		return bits ^ topBit
	}
	return bits
}

// fromKey returns the bits of the number whose key bytes start b.
func (n number) fromKey(b []byte) (bits uint64) {
	if len(b) >= 8 {
		bits = binary.BigEndian.Uint64(b)
	} else {
		for i, c := range b {
			bits |= uint64(c) << (56 - 8*i)
		}
	}
	switch {
	case n.float && bits < topBit:
		bits = ^bits
	case n.float || n.signed:
		bits ^= topBit
	}
	return bits >> n.unused()
}

func textKey(isString bool) keyCoder {
	length := func(b []byte, flip byte) (n int) {
		for n == 0 || b[n-1]^flip != 0x01 {
			n += bytes.IndexByte(b[n:], flip) + 2
		}
		return n
	}
	return keyCoder{
		coder{
			encode: func(b []byte, p unsafe.Pointer, _ int) []byte {
				s := textAt(p)
				if strings.IndexByte(s, 0) >= 0 {
					s = strings.ReplaceAll(s, "\x00", "\x00\xff")
				}
				return append(append(b, s...), 0x00, 0x01)
			},
			decode: func(d *Decoder, b []byte, p unsafe.Pointer) []byte {
				n := bytes.IndexByte(b, 0) + 2
				text := b[:n-2]
				if b[n-1] != 0x01 {
					n = length(b, 0)
					text = bytes.ReplaceAll(b[:n-2], []byte{0x00, 0xff}, []byte{0x00})
				}
				d.SetText(p, isString, text)
				return b[n:]
			},
		},
		length,
	}
}

// timeKey keeps only the instant, so that equal times are one key.
var timeKey = keyCoder{
	coder{
		encode: func(b []byte, p unsafe.Pointer, _ int) []byte {
			t := (*time.Time)(p)
			return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(b, uint64(t.Unix())^topBit), uint32(t.Nanosecond()))
		},
		decode: func(_ *Decoder, b []byte, p unsafe.Pointer) []byte {
			*(*time.Time)(p) = time.Unix(int64(binary.BigEndian.Uint64(b)^topBit), int64(binary.BigEndian.Uint32(b[8:]))).UTC()
			return b[12:]
		},
	},
	func([]byte, byte) int { return 12 },
}
