package codec

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"slices"
	"time"
	"unsafe"
)

// Values are encoded to be small:
//
//	integer, bool  a varint
//	float          its bits, little-endian
//	string, bytes  as a slice of bytes; a whole value is just its bytes
//	slice, map     0 for nil, or else the length plus one; then the elements, a map's sorted
//	pointer        0 for nil, or else 1 and what it points to
//	time.Time      seconds since 1970, nanoseconds and the zone's offset, each a varint
//	struct, array  each part in turn

// ForValue returns the codec for values of type t, or says why there is none.
func ForValue(t reflect.Type) (*Codec, error) {
	c, err := valueCoders{}.of(t, t.String())
	if err != nil {
		return nil, err
	}
	return newCodec(t, *c), nil
}

// valueCoders holds the types seen, so that one may refer to itself.
type valueCoders map[reflect.Type]*coder

func (seen valueCoders) of(t reflect.Type, path string) (c *coder, err error) {
	if c = seen[t]; c == nil {
		c = new(coder)
		seen[t] = c
		*c, err = seen.build(t, path)
	}
	return c, err
}

func (seen valueCoders) build(t reflect.Type, path string) (coder, error) {
	if n, ok := numberOf(t); ok {
		return numberValue(n), nil
	}
	switch kind := t.Kind(); {
	case isText(t):
		return textValue(kind == reflect.String), nil
	case isTime(t):
		return timeValue, nil
	case marshals(t):
		return marshalerCoder(t, textValue(false)), nil
	case kind == reflect.Struct:
		return seen.structValue(t, path)
	case kind == reflect.Pointer:
		target, err := seen.of(t.Elem(), path)
		return pointerValue(t, target), err
	case kind == reflect.Array:
		element, err := seen.of(t.Elem(), path+"[]")
		return arrayCoder(t, element), err
	case kind == reflect.Slice:
		element, err := seen.of(t.Elem(), path+"[]")
		return sliceValue(t, element), err
	case kind == reflect.Map:
		key, err := seen.of(t.Key(), "the key of "+path)
		if err != nil {
			return coder{}, err
		}
		value, err := seen.of(t.Elem(), path+"[]")
		return mapValue(t, key, value), err
	}
	return coder{}, unsupported(t, path)
}

func (seen valueCoders) structValue(t reflect.Type, path string) (coder, error) {
	fields, err := fieldsOf(t, path)
	if err != nil {
		return coder{}, err
	}
	coders := make([]coder, len(fields))
	for i, f := range fields {
		c, err := seen.of(f.typ, f.name)
		if err != nil {
			return coder{}, err
		}
		coders[i] = *c
		if c.encode == nil { // the field's type leads back to t, and is not built yet
			coders[i] = coder{
				encode: func(b []byte, p unsafe.Pointer, depth int) []byte { return c.encode(b, p, depth) },
				decode: func(d *Decoder, b []byte, p unsafe.Pointer) []byte { return c.decode(d, b, p) },
			}
		}
	}
	return structCoder(fields, coders), nil
}

func numberValue(n number) coder {
	switch {
	case n.float:
		return coder{
			encode: func(b []byte, p unsafe.Pointer, _ int) []byte {
				return binary.LittleEndian.AppendUint64(b, n.load(p))[:len(b)+n.size]
			},
			decode: func(_ *Decoder, b []byte, p unsafe.Pointer) []byte {
				var bits [8]byte
				copy(bits[:], b[:n.size])
				n.store(p, binary.LittleEndian.Uint64(bits[:]))
				return b[n.size:]
			},
		}
	case n.signed:
		return coder{
			encode: func(b []byte, p unsafe.Pointer, _ int) []byte { return binary.AppendVarint(b, n.extend(n.load(p))) },
			decode: func(_ *Decoder, b []byte, p unsafe.Pointer) []byte {
				v, size := binary.Varint(b)
				n.store(p, uint64(v))
				return b[size:]
			},
		}
	}
	return coder{
		encode: func(b []byte, p unsafe.Pointer, _ int) []byte { return binary.AppendUvarint(b, n.load(p)) },
		decode: func(_ *Decoder, b []byte, p unsafe.Pointer) []byte {
			v, size := binary.Uvarint(b)
			n.store(p, v)
			return b[size:]
		},
	}
}

func appendLength(b []byte, n int, isNil bool) []byte {
	if isNil {
		return append(b, 0)
	}
	return binary.AppendUvarint(b, uint64(n)+1)
}

// readLength returns -1 for nil.
func readLength(b []byte) (n int, rest []byte) {
	v, size := binary.Uvarint(b)
	return int(v) - 1, b[size:]
}

func textValue(isString bool) coder {
	return coder{
		encode: func(b []byte, p unsafe.Pointer, _ int) []byte {
			s := textAt(p)
			return append(appendLength(b, len(s), !isString && *(*[]byte)(p) == nil), s...)
		},
		decode: func(d *Decoder, b []byte, p unsafe.Pointer) []byte {
			n, b := readLength(b)
			if n < 0 {
				*(*[]byte)(p) = nil
				return b
			}
			d.SetText(p, isString, b[:n])
			return b[n:]
		},
	}
}

var timeValue = coder{
	encode: func(b []byte, p unsafe.Pointer, _ int) []byte {
		t := (*time.Time)(p)
		_, offset := t.Zone()
		return binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(b, t.Unix()), int64(t.Nanosecond())), int64(offset))
	},
	decode: func(_ *Decoder, b []byte, p unsafe.Pointer) []byte {
		var parts [3]int64
		for i := range parts {
			v, size := binary.Varint(b)
			parts[i], b = v, b[size:]
		}
		zone := time.UTC
		if parts[2] != 0 {
			zone = time.FixedZone("", int(parts[2]))
		}
		*(*time.Time)(p) = time.Unix(parts[0], parts[1]).In(zone)
		return b
	},
}

func pointerValue(t reflect.Type, target *coder) coder {
	return coder{
		encode: func(b []byte, p unsafe.Pointer, depth int) []byte {
			if to := *(*unsafe.Pointer)(p); to != nil {
				return target.encode(append(b, 1), to, deeper(depth))
			}
			return append(b, 0)
		},
		decode: func(d *Decoder, b []byte, p unsafe.Pointer) []byte {
			if b[0] == 0 {
				*(*unsafe.Pointer)(p) = nil
				return b[1:]
			}
			to := reflect.New(t.Elem()).UnsafePointer()
			*(*unsafe.Pointer)(p) = to
			return target.decode(d, b[1:], to)
		},
	}
}

func sliceValue(t reflect.Type, element *coder) coder {
	e := elements{element, t.Elem().Size()}
	return coder{
		encode: func(b []byte, p unsafe.Pointer, depth int) []byte {
			slice := reflect.NewAt(t, p).Elem()
			return e.encode(appendLength(b, slice.Len(), slice.IsNil()), slice.UnsafePointer(), slice.Len(), deeper(depth))
		},
		decode: func(d *Decoder, b []byte, p unsafe.Pointer) []byte {
			slice := reflect.NewAt(t, p).Elem()
			n, b := readLength(b)
			if n < 0 {
				slice.SetZero()
				return b
			}
			slice.Set(reflect.MakeSlice(t, n, n))
			return e.decode(d, b, slice.UnsafePointer(), n)
		},
	}
}

// mapValue sorts the entries, so that equal maps have equal bytes.
func mapValue(t reflect.Type, key, value *coder) coder {
	return coder{
		encode: func(b []byte, p unsafe.Pointer, depth int) []byte {
			m, depth := reflect.NewAt(t, p).Elem(), deeper(depth)
			var entries [][]byte
			var all []byte
			eachEntry(m, func(k, v unsafe.Pointer) {
				start := len(all)
				all = value.encode(key.encode(all, k, depth), v, depth)
				entries = append(entries, all[start:])
			})
			slices.SortFunc(entries, bytes.Compare)
			b = appendLength(b, len(entries), m.IsNil())
			for _, entry := range entries {
				b = append(b, entry...)
			}
			return b
		},
		decode: func(d *Decoder, b []byte, p unsafe.Pointer) []byte {
			m := reflect.NewAt(t, p).Elem()
			n, b := readLength(b)
			if n < 0 {
				m.SetZero()
				return b
			}
			m.Set(reflect.MakeMapWithSize(t, n))
			k, v := reflect.New(t.Key()), reflect.New(t.Elem())
			for range n {
				b = value.decode(d, key.decode(d, b, k.UnsafePointer()), v.UnsafePointer())
				m.SetMapIndex(k.Elem(), v.Elem())
			}
			return b
		},
	}
}

// eachEntry calls visit with pointers, valid for that call, to each key and value of m.
func eachEntry(m reflect.Value, visit func(key, value unsafe.Pointer)) {
	k, v := reflect.New(m.Type().Key()), reflect.New(m.Type().Elem())
	for entry := m.MapRange(); entry.Next(); {
		k.Elem().SetIterKey(entry)
		v.Elem().SetIterValue(entry)
		visit(k.UnsafePointer(), v.UnsafePointer())
	}
}

// flatSize bounds the encoding of a type that holds no pointers, and is -1 for others.
func flatSize(t reflect.Type) (size int) {
	if n, ok := numberOf(t); ok {
		return (8*n.size + 6) / 7
	}
	switch {
	case t.Kind() == reflect.Array && flatSize(t.Elem()) >= 0:
		return t.Len() * flatSize(t.Elem())
	case t.Kind() == reflect.Struct && !marshals(t):
		for f := range t.Fields() {
			part := flatSize(f.Type)
			if part < 0 {
				return -1
			}
			size += part
		}
		return size
	}
	return -1
}
