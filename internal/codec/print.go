package codec

import (
	"bytes"
	"encoding"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"unsafe"
)

// A Printer appends the text of the value at p. A struct's fields are joined by separator.
type Printer func(b []byte, p unsafe.Pointer, separator string, depth int) []byte

// ForText returns the printer for type t, or says why there is none. A struct
// with no fields prints nothing, not even a separator, and has a nil printer.
func ForText(t reflect.Type) (Printer, error) {
	if t.Kind() == reflect.Struct && t.NumField() == 0 {
		return nil, nil
	}
	p, err := printers{}.of(t, t.String())
	return *p, err
}

// printers holds the types seen, so that one may refer to itself.
type printers map[reflect.Type]*Printer

func (seen printers) of(t reflect.Type, path string) (p *Printer, err error) {
	if p = seen[t]; p == nil {
		p = new(Printer)
		seen[t] = p
		*p, err = seen.build(t, path)
	}
	return p, err
}

func (seen printers) build(t reflect.Type, path string) (Printer, error) {
	switch n, isNumber := numberOf(t); {
	// The String of time.Time itself is for debugging.
	case t != timeType && hasMethods[fmt.Stringer](t, func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("String") }):
		return func(b []byte, p unsafe.Pointer, _ string, _ int) []byte {
			return append(b, reflect.NewAt(t, p).Interface().(fmt.Stringer).String()...)
		}, nil
	case hasMethods[encoding.TextMarshaler](t, func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("MarshalText") }):
		return printByMarshaler(t), nil
	case isTime(t):
		return printByMarshaler(timeType), nil
	case isNumber:
		return printNumber(n, t.Kind() == reflect.Bool), nil
	case t.Kind() == reflect.String:
		return func(b []byte, p unsafe.Pointer, _ string, _ int) []byte { return append(b, textAt(p)...) }, nil
	case isText(t):
		return func(b []byte, p unsafe.Pointer, _ string, _ int) []byte { return fmt.Appendf(b, "% x", textAt(p)) }, nil
	}
	switch t.Kind() {
	case reflect.Struct:
		return seen.printStruct(t, path)
	case reflect.Pointer:
		target, err := seen.of(t.Elem(), path)
		return func(b []byte, p unsafe.Pointer, separator string, depth int) []byte {
			if to := *(*unsafe.Pointer)(p); to != nil {
				return (*target)(b, to, separator, deeper(depth))
			}
			return append(b, "null"...)
		}, err
	case reflect.Slice, reflect.Array:
		element, err := seen.of(t.Elem(), path+"[]")
		return printList(t, element), err
	case reflect.Map:
		key, err := seen.of(t.Key(), "the key of "+path)
		if err != nil {
			return nil, err
		}
		value, err := seen.of(t.Elem(), path+"[]")
		return printMap(t, key, value), err
	}
	return nil, unsupported(t, path)
}

func printByMarshaler(t reflect.Type) Printer {
	return func(b []byte, p unsafe.Pointer, _ string, _ int) []byte {
		text, err := reflect.NewAt(t, p).Interface().(encoding.TextMarshaler).MarshalText()
		if err != nil {
			panic(fmt.Errorf("printing a %v: %w", t, err))
		}
		return append(b, text...)
	}
}

func printNumber(n number, isBool bool) Printer {
	switch {
	case isBool:
		return func(b []byte, p unsafe.Pointer, _ string, _ int) []byte { return strconv.AppendBool(b, *(*bool)(p)) }
	case n.float && n.size == 4:
		return func(b []byte, p unsafe.Pointer, _ string, _ int) []byte {
			return appendFloat(b, float64(*(*float32)(p)), 32)
		}
	case n.float:
		return func(b []byte, p unsafe.Pointer, _ string, _ int) []byte { return appendFloat(b, *(*float64)(p), 64) }
	case n.signed:
		return func(b []byte, p unsafe.Pointer, _ string, _ int) []byte {
			return strconv.AppendInt(b, n.extend(n.load(p)), 10)
		}
	}
	return func(b []byte, p unsafe.Pointer, _ string, _ int) []byte { return strconv.AppendUint(b, n.load(p), 10) }
}

// appendFloat writes f as Java 19 and later do: the fewest digits that read
// back as f, but at least two, with an exponent outside 0.001 to ten million.
func appendFloat(b []byte, f float64, bitSize int) []byte {
	start := len(b)
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(b, "NaN"...)
	case math.IsInf(f, 1):
		return append(b, "Infinity"...)
	case math.IsInf(f, -1):
		return append(b, "-Infinity"...)
	case size == 0 || size >= 1e-3 && size < 1e7:
		if b = strconv.AppendFloat(b, f, 'f', -1, bitSize); bytes.IndexByte(b[start:], '.') < 0 {
			b = append(b, ".0"...)
		}
		return b
	}
	if b = strconv.AppendFloat(b, f, 'E', -1, bitSize); bytes.IndexByte(b[start:], '.') < 0 {
		b = strconv.AppendFloat(b[:start], f, 'E', 1, bitSize)
	}
	digits := bytes.LastIndexByte(b, 'E') + 1
	exponent, _ := strconv.Atoi(string(b[digits:]))
	return strconv.AppendInt(b[:digits], int64(exponent), 10)
}

// inList is the separator within a slice or map, where a struct also takes braces.
const inList = ""

func (seen printers) printStruct(t reflect.Type, path string) (Printer, error) {
	fields, err := fieldsOf(t, path)
	if err != nil {
		return nil, err
	}
	parts := make([]*Printer, len(fields))
	for i, f := range fields {
		if parts[i], err = seen.of(f.typ, f.name); err != nil {
			return nil, err
		}
	}
	return func(b []byte, p unsafe.Pointer, separator string, depth int) []byte {
		opening, between, closing := "", separator, ""
		if separator == inList && depth > 0 {
			opening, between, closing = "{", ",", "}"
		}
		b = append(b, opening...)
		for i, part := range parts {
			if i > 0 {
				b = append(b, between...)
			}
			b = (*part)(b, unsafe.Add(p, fields[i].offset), separator, depth)
		}
		return append(b, closing...)
	}, nil
}

func printList(t reflect.Type, element *Printer) Printer {
	return func(b []byte, p unsafe.Pointer, _ string, depth int) []byte {
		list := reflect.NewAt(t, p).Elem()
		b = append(b, '[')
		for i := range list.Len() {
			if i > 0 {
				b = append(b, ',')
			}
			b = (*element)(b, list.Index(i).Addr().UnsafePointer(), inList, deeper(depth))
		}
		return append(b, ']')
	}
}

func printMap(t reflect.Type, key, value *Printer) Printer {
	return func(b []byte, p unsafe.Pointer, _ string, depth int) []byte {
		var entries [][]byte
		eachEntry(reflect.NewAt(t, p).Elem(), func(k, v unsafe.Pointer) {
			entry := append((*key)(nil, k, inList, deeper(depth)), '=')
			entries = append(entries, (*value)(entry, v, inList, deeper(depth)))
		})
		slices.SortFunc(entries, bytes.Compare)
		return append(append(append(b, '{'), bytes.Join(entries, []byte{','})...), '}')
	}
}
