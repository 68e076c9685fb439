package sequence

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"reflect"
	"strings"
	"unsafe"

	"github.com/bobbin-mr/bobbin/internal/codec"
)

// A Writable converts between one of Hadoop's classes and a Go type. Its pointers
// are to that type, or to one that is defined as it.
type Writable struct {
	Class string
	Type  reflect.Type
	// Append appends the value at p.
	Append func(b []byte, p unsafe.Pointer) []byte
	// decode reports whether b was exactly one value.
	decode func(d *codec.Decoder, b []byte, p unsafe.Pointer) bool
}

// ClassPrefix starts the names of Hadoop's own Writables.
const ClassPrefix = "org.apache.hadoop.io."

// Writables are those that can be read. Of two for one type, the first is the usual one.
var Writables = []*Writable{
	writable("Text", appendText[string], func(d *codec.Decoder, b []byte, s *string) bool {
		n, size := readVInt(b)
		d.SetText(unsafe.Pointer(s), true, b[size:])
		return size > 0 && n == int64(len(b)-size)
	}),
	writable("BytesWritable", func(b, data []byte) []byte {
		return append(binary.BigEndian.AppendUint32(b, uint32(len(data))), data...)
	}, func(d *codec.Decoder, b []byte, data *[]byte) bool {
		if len(b) < 4 || int(binary.BigEndian.Uint32(b)) != len(b)-4 {
			return false
		}
		d.SetText(unsafe.Pointer(data), false, b[4:])
		return true
	}),
	fixed[int32]("IntWritable", binary.BigEndian.AppendUint32, binary.BigEndian.Uint32),
	fixed[int64]("LongWritable", binary.BigEndian.AppendUint64, binary.BigEndian.Uint64),
	variable[int32]("VIntWritable"),
	variable[int64]("VLongWritable"),
	fixed[float32]("FloatWritable", binary.BigEndian.AppendUint32, binary.BigEndian.Uint32),
	fixed[float64]("DoubleWritable", binary.BigEndian.AppendUint64, binary.BigEndian.Uint64),
	writable("BooleanWritable", appendBool, func(_ *codec.Decoder, b []byte, v *bool) bool {
		*v = len(b) == 1 && b[0] != 0
		return len(b) == 1
	}),
	writable("NullWritable", func(b []byte, _ struct{}) []byte { return b }, func(_ *codec.Decoder, b []byte, _ *struct{}) bool { return len(b) == 0 }),
}

func writable[T any](name string, encode func([]byte, T) []byte, decode func(*codec.Decoder, []byte, *T) bool) *Writable {
	return &Writable{
		Class: ClassPrefix + name, Type: reflect.TypeFor[T](),
		Append: func(b []byte, p unsafe.Pointer) []byte { return encode(b, *(*T)(p)) },
		decode: func(d *codec.Decoder, b []byte, p unsafe.Pointer) bool { return decode(d, b, (*T)(p)) },
	}
}

// fixed is for a type T that is stored as its bits.
func fixed[T, Bits any](name string, encode func([]byte, Bits) []byte, decode func([]byte) Bits) *Writable {
	w := writable(name, encode, func(_ *codec.Decoder, b []byte, v *Bits) bool {
		if len(b) != int(unsafe.Sizeof(*v)) {
			return false
		}
		*v = decode(b)
		return true
	})
	w.Type = reflect.TypeFor[T]()
	return w
}

func variable[T int32 | int64](name string) *Writable {
	return writable(name, func(b []byte, v T) []byte { return appendVInt(b, int64(v)) }, func(_ *codec.Decoder, b []byte, v *T) bool {
		n, size := readVInt(b)
		*v = T(n)
		return size > 0 && size == len(b) && int64(*v) == n
	})
}

// WritableOf returns the Writable of a class.
func WritableOf(class string) (*Writable, error) {
	var known []string
	for _, w := range Writables {
		if w.Class == class {
			return w, nil
		}
		known = append(known, strings.TrimPrefix(w.Class, ClassPrefix))
	}
	return nil, fmt.Errorf("the class %q cannot be read; those that can are %s", class, strings.Join(known, ", "))
}

// Decode stores the value that b holds at p. What it stores does not point into b.
func (w *Writable) Decode(d *codec.Decoder, b []byte, p unsafe.Pointer) error {
	if !w.decode(d, b, p) {
		return fmt.Errorf("the file is damaged: the %d bytes that start %.16x are no %s", len(b), b, w.Class)
	}
	return nil
}

// Printer returns a function that gives a reader's current record as Hadoop
// prints it, in memory that its next call reuses.
func (h *Header) Printer() (func(*Reader) (key, value []byte, err error), error) {
	keys, keyErr := WritableOf(h.KeyClass)
	values, valueErr := WritableOf(h.ValueClass)
	if err := errors.Join(keyErr, valueErr); err != nil {
		return nil, err
	}
	printKey, printValue := keys.printer(), values.printer()
	var key, value []byte
	return func(r *Reader) (_, _ []byte, err error) {
		if key, err = printKey(key[:0], r.Key); err == nil {
			value, err = printValue(value[:0], r.Value)
		}
		return key, value, err
	}, nil
}

func (w *Writable) printer() func(text, value []byte) ([]byte, error) {
	var decoder codec.Decoder
	p := reflect.New(w.Type).UnsafePointer()
	printer, _ := codec.ForText(w.Type) // each of the types has a text
	return func(text, value []byte) ([]byte, error) {
		if err := w.Decode(&decoder, value, p); err != nil {
			return text, err
		}
		if printer == nil {
			return append(text, "(null)"...), nil
		}
		return printer(text, p, "", 0), nil
	}
}

func appendText[T string | []byte](b []byte, text T) []byte {
	return append(appendVInt(b, int64(len(text))), text...)
}

func appendBool(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

// A vint from -112 to 127 is one byte. Any other is 0x90-n and then n bytes, or
// if it is negative 0x88-n and then n bytes of its complement.
const maxVInt = 9

func appendVInt(b []byte, v int64) []byte {
	if v >= -112 && v <= 127 {
		return append(b, byte(v))
	}
	mark := 0x90
	if v < 0 {
		v, mark = ^v, 0x88
	}
	n := (bits.Len64(uint64(v)) + 7) / 8
	for b = append(b, byte(mark-n)); n > 0; n-- {
		b = append(b, byte(v>>(8*(n-1))))
	}
	return b
}

func vintSize(first byte) int {
	if int8(first) >= -112 {
		return 1
	}
	return maxVInt - int(first&7)
}

// readVInt returns a size of 0 if b is too short.
func readVInt(b []byte) (v int64, size int) {
	if len(b) == 0 || len(b) < vintSize(b[0]) {
		return 0, 0
	}
	if size = vintSize(b[0]); size == 1 {
		return int64(int8(b[0])), 1
	}
	for _, c := range b[1:size] {
		v = v<<8 | int64(c)
	}
	if b[0] < 0x88 {
		v = ^v
	}
	return v, size
}
