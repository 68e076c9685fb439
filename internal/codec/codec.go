// Package codec turns users' Go values into bytes and back, and into the text
// of an output file, with no code from the user.
//
// A type is walked once, when a job is defined, into a tree of closures over
// unsafe pointers. Records then pay for no reflection, except to build slices,
// maps and pointers. General serializers were turned down: none writes keys
// whose byte order is their order, and most drop unexported fields silently.
//
// The bytes live no longer than the job, and one build writes and reads them,
// so they carry no type information and decoding trusts them.
package codec

import (
	"encoding"
	"fmt"
	"reflect"
	"runtime"
	"time"
	"unsafe"

	"github.com/bobbin-mr/bobbin/internal/view"
)

// maxDepth is how deeply slices, maps and pointers may nest in one value. It
// turns a value that contains itself into an error.
const maxDepth = 10_000

// A coder converts the values of one type.
type coder struct {
	encode func(b []byte, p unsafe.Pointer, depth int) []byte
	// decode overwrites *p, and returns the bytes that follow the value.
	decode func(d *Decoder, b []byte, p unsafe.Pointer) []byte
}

// A Codec converts the keys, or the values, of one type.
type Codec struct {
	coder
	// IsString says that the type is a string, and that its encoding is itself.
	IsString bool
	// FlatSize bounds the encoding of a type without pointers. For others it is -1.
	FlatSize int

	writable writableSize
}

// Append appends the encoding of *p. It panics if nesting passes maxDepth.
func (c *Codec) Append(b []byte, p unsafe.Pointer) []byte { return c.encode(b, p, 0) }

// Decode overwrites *p with the value that b encodes. The value does not refer to b.
func (c *Codec) Decode(d *Decoder, b []byte, p unsafe.Pointer) { c.decode(d, b, p) }

// newCodec wraps the coder of a whole key or value. The engine knows where that
// ends, so a string or bytes needs no length and no escapes.
func newCodec(t reflect.Type, c coder) *Codec {
	codec := &Codec{coder: c, FlatSize: flatSize(t), writable: writableSizeOf(t), IsString: t.Kind() == reflect.String}
	if isText(t) {
		codec.coder = coder{
			encode: func(b []byte, p unsafe.Pointer, _ int) []byte { return append(b, textAt(p)...) },
			decode: func(d *Decoder, b []byte, p unsafe.Pointer) []byte {
				d.SetText(p, codec.IsString, b)
				return nil
			},
		}
	}
	return codec
}

// A Decoder holds the memory that decoded strings and bytes point into. It is
// for one goroutine.
type Decoder struct {
	slab    []byte
	scratch []byte
}

// slabSize trades allocations against what one kept string pins.
const slabSize = 8 << 10

// SetText stores a copy of b in the string or byte slice at p. The copy is in
// memory that is never reused, so users may keep it.
func (d *Decoder) SetText(p unsafe.Pointer, isString bool, b []byte) {
	if len(b) > len(d.slab) || d.slab == nil {
		d.slab = make([]byte, max(len(b), slabSize))
	}
	kept := d.slab[:len(b):len(b)]
	d.slab = d.slab[copy(kept, b):]
	if isString {
		*(*string)(p) = view.String(kept)
	} else {
		*(*[]byte)(p) = kept
	}
}

// textAt returns the string or byte slice at p; both start with a pointer and a length.
func textAt(p unsafe.Pointer) string { return *(*string)(p) }

func isText(t reflect.Type) bool {
	return t.Kind() == reflect.String || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

var timeType = reflect.TypeFor[time.Time]()

// isTime is true of time.Time, and of a type that is defined as it.
func isTime(t reflect.Type) bool { return t.Kind() == reflect.Struct && t.ConvertibleTo(timeType) }

// A field is a part of a struct, or an element of an array.
type field struct {
	typ        reflect.Type
	name       string
	offset     uintptr
	descending bool
}

// fieldsOf lists what is encoded of a struct. Its path names it in errors.
func fieldsOf(t reflect.Type, path string) (fields []field, err error) {
	for f := range t.Fields() {
		switch tag := f.Tag.Get("mapreduce"); {
		case tag == "-" || f.Name == "_":
		case tag == "" || tag == "desc":
			fields = append(fields, field{f.Type, path + "." + f.Name, f.Offset, tag == "desc"})
		default:
			return nil, fmt.Errorf(`%s.%s has the tag mapreduce:%q, which is neither "desc" nor "-"`, path, f.Name, tag)
		}
	}
	return fields, nil
}

// structCoder converts fields one after another.
func structCoder(fields []field, coders []coder) coder {
	return coder{
		encode: func(b []byte, p unsafe.Pointer, depth int) []byte {
			for i := range coders {
				b = coders[i].encode(b, unsafe.Add(p, fields[i].offset), depth)
			}
			return b
		},
		decode: func(d *Decoder, b []byte, p unsafe.Pointer) []byte {
			for i := range coders {
				b = coders[i].decode(d, b, unsafe.Add(p, fields[i].offset))
			}
			return b
		},
	}
}

// elements converts n values that lie side by side.
type elements struct {
	coder *coder
	size  uintptr
}

func (e elements) encode(b []byte, first unsafe.Pointer, n, depth int) []byte {
	for i := range uintptr(n) {
		b = e.coder.encode(b, unsafe.Add(first, i*e.size), depth)
	}
	return b
}

func (e elements) decode(d *Decoder, b []byte, first unsafe.Pointer, n int) []byte {
	for i := range uintptr(n) {
		b = e.coder.decode(d, b, unsafe.Add(first, i*e.size))
	}
	return b
}

func arrayCoder(t reflect.Type, element *coder) coder {
	e, n := elements{element, t.Elem().Size()}, t.Len()
	return coder{
		encode: func(b []byte, p unsafe.Pointer, depth int) []byte { return e.encode(b, p, n, depth) },
		decode: func(d *Decoder, b []byte, p unsafe.Pointer) []byte { return e.decode(d, b, p, n) },
	}
}

// hasMethods reports whether *t implements I. A struct that merely embeds an
// implementation does not count: the method would see only that field. Method
// looks up one of I's, by a constant name, which lets the linker drop others.
func hasMethods[I any](t reflect.Type, method func(reflect.Type) (reflect.Method, bool)) bool {
	implements := func(t reflect.Type) bool {
		return t.Implements(reflect.TypeFor[I]()) || reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
	}
	declares := func(t reflect.Type) bool {
		m, ok := method(t)
		if !ok {
			return false
		}
		f := runtime.FuncForPC(m.Func.Pointer())
		file, _ := f.FileLine(f.Entry())
		return file != "<autogenerated>"
	}
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Interface || !implements(t) {
		return false
	}
	if t.Kind() == reflect.Struct {
		for f := range t.Fields() {
			if f.Anonymous && implements(f.Type) {
				return declares(t) || declares(reflect.PointerTo(t))
			}
		}
	}
	return true
}

type binaryMethods interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// marshals reports whether a struct converts itself. Types such as netip.Addr
// must, since a copy of their fields is not an equal value.
func marshals(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && hasMethods[binaryMethods](t, func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("MarshalBinary") })
}

// marshalerCoder converts a type by its own methods, framed as text would be.
func marshalerCoder(t reflect.Type, bytes coder) coder {
	return coder{
		encode: func(b []byte, p unsafe.Pointer, depth int) []byte {
			data, err := reflect.NewAt(t, p).Interface().(binaryMethods).MarshalBinary()
			if err != nil {
				panic(fmt.Errorf("encoding a %v: %w", t, err))
			}
			return bytes.encode(b, unsafe.Pointer(&data), depth)
		},
		decode: func(d *Decoder, b []byte, p unsafe.Pointer) []byte {
			var data []byte
			b = bytes.decode(d, b, unsafe.Pointer(&data))
			target := reflect.NewAt(t, p)
			target.Elem().SetZero()
			if err := target.Interface().(binaryMethods).UnmarshalBinary(data); err != nil {
				panic(fmt.Errorf("decoding a %v: %w", t, err))
			}
			return b
		},
	}
}

func deeper(depth int) int {
	if depth >= maxDepth {
		panic(fmt.Errorf("a value nests over %d deep; does it contain itself?", maxDepth))
	}
	return depth + 1
}

func unsupported(t reflect.Type, path string) error {
	kind := t.Kind().String()
	if t.Kind() == reflect.Interface {
		kind = "interface, whose concrete type is not known"
	}
	return fmt.Errorf(`%s cannot be encoded (%s); use a concrete data type, or tag a field mapreduce:"-" to leave it out`, path, kind)
}
