package parquet

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"
	"unsafe"
)

// A shredder takes rows apart into columns.
type shredder struct {
	columns []*column
	err     error
}

// A writer adds the value at p to its columns. The first entry in each gets the repetition level.
type writer func(p unsafe.Pointer, repetition byte)

// levels counts the lists around a value, and those plus the values that may be null.
type levels struct{ repetition, definition byte }

func (d *shredder) failf(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf(format, args...)
	}
}

func (d *shredder) bind(s *shape, outer levels) writer {
	if !s.pointer && !s.optional {
		return d.bindValue(s, outer)
	}
	start := len(d.columns)
	write := d.bindValue(s, levels{outer.repetition, outer.definition + 1})
	columns, isZero := d.columns[start:], zeroTest(s)
	return func(p unsafe.Pointer, repetition byte) {
		if s.pointer {
			p = *(*unsafe.Pointer)(p)
		} else if isZero(p) {
			p = nil
		}
		if p == nil {
			addNulls(columns, repetition, outer.definition)
		} else {
			write(p, repetition)
		}
	}
}

func addNulls(columns []*column, repetition, definition byte) {
	for _, c := range columns {
		c.addLevels(repetition, definition)
	}
}

func zeroTest(s *shape) func(unsafe.Pointer) bool {
	switch size := s.typ.Size(); s.form {
	case aBool, anInt, aFloat:
		return func(p unsafe.Pointer) bool { return load(p, size) == 0 }
	case aString, someBytes, aList: // each starts with a pointer and a length
		return func(p unsafe.Pointer) bool { return len(*(*string)(p)) == 0 }
	case aTime:
		return func(p unsafe.Pointer) bool { return (*time.Time)(p).IsZero() }
	case aMap:
		return func(p unsafe.Pointer) bool { return reflect.NewAt(s.typ, p).Elem().Len() == 0 }
	}
	return func(p unsafe.Pointer) bool { return reflect.NewAt(s.typ, p).Elem().IsZero() }
}

func (d *shredder) bindValue(s *shape, at levels) writer {
	if s.parts == nil {
		c := &column{shape: s, levels: at}
		d.columns = append(d.columns, c)
		add := d.leafAdder(c)
		return func(p unsafe.Pointer, repetition byte) {
			c.addLevels(repetition, at.definition)
			add(p)
		}
	}
	start, inner := len(d.columns), at
	if s.form != aStruct {
		inner = levels{at.repetition + 1, at.definition + 1}
	}
	var parts []writer
	for _, part := range s.parts {
		parts = append(parts, d.bind(part, inner))
	}
	switch columns := d.columns[start:]; s.form {
	case aList:
		size := int(s.typ.Elem().Size())
		return func(p unsafe.Pointer, repetition byte) {
			list := *(*slice)(p)
			if list.len == 0 {
				addNulls(columns, repetition, at.definition)
			}
			for i := range list.len {
				parts[0](unsafe.Add(list.data, i*size), repetition)
				repetition = inner.repetition
			}
		}
	case aMap:
		key, value := reflect.New(s.typ.Key()), reflect.New(s.typ.Elem())
		return func(p unsafe.Pointer, repetition byte) {
			m := reflect.NewAt(s.typ, p).Elem()
			if m.Len() == 0 {
				addNulls(columns, repetition, at.definition)
			}
			for _, k := range sortedKeys(m) {
				key.Elem().Set(k)
				value.Elem().Set(m.MapIndex(k))
				parts[0](key.UnsafePointer(), repetition)
				parts[1](value.UnsafePointer(), repetition)
				repetition = inner.repetition
			}
		}
	}
	return func(p unsafe.Pointer, repetition byte) {
		for i, write := range parts {
			write(unsafe.Add(p, s.parts[i].offset), repetition)
		}
	}
}

func sortedKeys(m reflect.Value) []reflect.Value {
	keys := m.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int {
		switch {
		case a.CanInt():
			return cmp.Compare(a.Int(), b.Int())
		case a.CanUint():
			return cmp.Compare(a.Uint(), b.Uint())
		}
		return cmp.Compare(a.String(), b.String())
	})
	return keys
}

func (d *shredder) leafAdder(c *column) func(unsafe.Pointer) {
	s, size := c.shape, c.shape.typ.Size()
	switch {
	case s.form == aString || s.form == someBytes:
		return func(p unsafe.Pointer) {
			text := *(*string)(p)
			if len(text) > maxValue {
				d.failf("%s has %d bytes, and a value in Parquet may have %d", s.path, len(text), maxValue)
				return
			} else if s.form == aString && !utf8.ValidString(text) { // other readers would refuse the whole file
				d.failf("%s is %.60q, which is not UTF-8, as Parquet's strings must be; make it a []byte, or use strings.ToValidUTF8", s.path, text)
			}
			c.addBytes(text)
		}
	case s.form == fixedBytes:
		return func(p unsafe.Pointer) { c.addBytes(unsafe.String((*byte)(p), size)) }
	case s.form == aTime:
		return d.timeAdder(c)
	case s.precision != 0:
		limit := int64(math.Pow10(s.precision))
		return func(p unsafe.Pointer) {
			if n := *(*int64)(p); n <= -limit || n >= limit {
				d.failf("%s is %d, which has more than the %d digits of its tag", s.path, n, s.precision)
			}
			c.addNumber(load(p, size))
		}
	case s.form == anInt && s.signed():
		shift := 64 - 8*size
		return func(p unsafe.Pointer) { c.addNumber(uint64(int64(load(p, size)<<shift) >> shift)) }
	}
	return func(p unsafe.Pointer) { c.addNumber(load(p, size)) }
}

func (d *shredder) timeAdder(c *column) func(unsafe.Pointer) {
	unit := cmp.Or(c.shape.unit, time.Microsecond)
	perSecond, limit := int64(time.Second/unit), int64(math.MaxInt32)*86400
	if unit != day {
		limit = math.MaxInt64 / perSecond
	}
	return func(p unsafe.Pointer) {
		t := *(*time.Time)(p)
		if unit == day { // the date where it is, and not in UTC
			year, month, date := t.Date()
			t = time.Date(year, month, date, 0, 0, 0, 0, time.UTC)
		}
		switch seconds := t.Unix(); {
		case seconds <= -limit || seconds >= limit:
			d.failf("%s is %s, which is too far from 1970 for its unit", c.shape.path, t)
		case unit == day:
			c.addNumber(uint64(seconds / 86400))
		default:
			c.addNumber(uint64(seconds*perSecond + int64(t.Nanosecond())/int64(unit)))
		}
	}
}

// maxValue keeps a page within the 2 GiB that its header can state.
const maxValue = 1 << 30

// A column holds the entries of a row group until it is written:
//
//	entry = [repetition:u8 definition:u8] [value]   levels if it can have any, a value unless it is null
//	value = number:u64 | length:u32 byte*
type column struct {
	shape *shape
	levels
	data    []byte
	longest int
}

func (c *column) addLevels(repetition, definition byte) {
	if c.definition > 0 {
		c.data = append(c.data, repetition, definition)
	}
}

func (c *column) addNumber(n uint64) { c.data = binary.LittleEndian.AppendUint64(c.data, n) }

func (c *column) addBytes(b string) {
	c.data = append(binary.LittleEndian.AppendUint32(c.data, uint32(len(b))), b...)
	c.longest = max(c.longest, len(b))
}

// cut returns the first entry of data, with a nil value if it is null, and the rest.
func (c *column) cut(data []byte) (at levels, value, rest []byte) {
	if c.definition > 0 {
		if at, data = (levels{data[0], data[1]}), data[2:]; at.definition < c.definition {
			return at, nil, data
		}
	}
	size := 8
	if form := c.shape.form; form == aString || form == someBytes || form == fixedBytes {
		size, data = int(binary.LittleEndian.Uint32(data)), data[4:]
	}
	return at, data[:size], data[size:]
}
