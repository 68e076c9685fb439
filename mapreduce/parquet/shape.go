package parquet

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unsafe"
)

// A form is what a Go type is to Parquet.
type form int

const (
	aBool form = iota
	anInt
	aFloat
	aString
	someBytes
	fixedBytes
	aTime
	aStruct
	aList
	aMap
)

// A shape is a field, element, key or value, with what its tag says.
type shape struct {
	form form
	// typ is what a pointer points to, if the field is one.
	typ     reflect.Type
	pointer bool
	// name is the column's, and path is for messages.
	name, path string
	offset     uintptr
	// parts are a struct's fields, a list's element, or a map's key and value.
	parts               []*shape
	optional, ifPresent bool
	meaning
}

// A meaning is the options that pass from a list or map to what it holds.
type meaning struct {
	// unit is that of a time, and is day for a date.
	unit             time.Duration
	scale, precision int
}

const (
	day      = 24 * time.Hour
	maxDepth = 32
)

var timeUnits = map[string]time.Duration{
	"date": day, "timestamp": time.Microsecond,
	"timestamp(millisecond)": time.Millisecond, "timestamp(microsecond)": time.Microsecond, "timestamp(nanosecond)": time.Nanosecond,
}

func shapeOfRow[R any]() (*shape, error) {
	t := reflect.TypeFor[R]()
	row := &shape{name: "row", path: cmp.Or(t.Name(), "row")}
	if err := row.fill(t, 0); err != nil {
		return nil, err
	}
	if row.form != aStruct || row.pointer {
		return nil, fmt.Errorf("a row of Parquet is a struct, and not %s", t)
	}
	return row, nil
}

func (s *shape) fill(t reflect.Type, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("%.100s... nests over %d deep; Parquet cannot hold a type that contains itself", s.path, maxDepth)
	}
	if s.pointer = t.Kind() == reflect.Pointer; s.pointer {
		t = t.Elem()
	}
	s.typ = t
	switch kind := t.Kind(); {
	case kind == reflect.Bool:
		s.form = aBool
	case kind >= reflect.Int && kind <= reflect.Uint64:
		s.form = anInt
	case kind == reflect.Float32 || kind == reflect.Float64:
		s.form = aFloat
	case kind == reflect.String:
		s.form = aString
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		s.form = someBytes
	case kind == reflect.Array && t.Elem().Kind() == reflect.Uint8 && t.Len() > 0:
		s.form = fixedBytes
	case isTime(t):
		s.form = aTime
	case kind == reflect.Slice:
		s.form = aList
		return s.add(&shape{name: "element", path: s.path + "[]", meaning: s.meaning}, t.Elem(), depth)
	case kind == reflect.Map && (t.Key().Kind() == reflect.String || t.Key().Kind() >= reflect.Int && t.Key().Kind() <= reflect.Uint64):
		s.form = aMap
		return errors.Join(s.add(&shape{name: "key", path: s.path + "[key]"}, t.Key(), depth),
			s.add(&shape{name: "value", path: s.path + "[]", meaning: s.meaning}, t.Elem(), depth))
	case kind == reflect.Struct && !opaque(t):
		s.form = aStruct
		if err := s.addFields(t, 0, depth); err != nil {
			return err
		} else if len(s.parts) == 0 {
			return fmt.Errorf("%s has no fields to be columns", s.path)
		}
	default:
		return fmt.Errorf("%s is a %s, which Parquet has no column for; convert it, or tag it `parquet:\"-\"`", s.path, t)
	}
	if s.unit != 0 && s.form != aTime || s.precision != 0 && t.Kind() != reflect.Int64 {
		return fmt.Errorf("%s is a %s, but date and timestamp are for a time.Time, and decimal for an int64", s.path, t)
	}
	return nil
}

func isTime(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[time.Time]())
}

// opaque is true of a struct such as netip.Addr, whose fields are not its meaning.
func opaque(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextMarshaler]()) &&
		!slices.ContainsFunc(slices.Collect(t.Fields()), reflect.StructField.IsExported)
}

func (s *shape) add(part *shape, t reflect.Type, depth int) error {
	if slices.ContainsFunc(s.parts, func(p *shape) bool { return strings.EqualFold(p.name, part.name) }) {
		return fmt.Errorf("%s has two fields for the column %q", s.path, part.name)
	}
	s.parts = append(s.parts, part)
	return part.fill(t, depth+1)
}

func (s *shape) addFields(t reflect.Type, base uintptr, depth int) (err error) {
	for f := range t.Fields() {
		switch tag := f.Tag.Get("parquet"); {
		case tag == "-" || f.Name == "_":
		case f.Anonymous && tag == "" && f.Type.Kind() == reflect.Struct && !isTime(f.Type) && !opaque(f.Type):
			err = s.addFields(f.Type, base+f.Offset, depth)
		default:
			words := strings.Split(tag, ",")
			part := &shape{name: cmp.Or(words[0], f.Name), path: s.path + "." + f.Name, offset: base + f.Offset}
			if err = part.setOptions(words[1:]); err == nil {
				err = s.add(part, f.Type, depth)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *shape) setOptions(options []string) error {
	for _, option := range options {
		switch {
		case option == "optional":
			s.optional = true
		case option == "ifpresent":
			s.ifPresent = true
		case timeUnits[option] != 0:
			s.unit = timeUnits[option]
		case strings.HasPrefix(option, "decimal"):
			_, err := fmt.Sscanf(option, "decimal(%d:%d)", &s.scale, &s.precision)
			if err != nil || s.scale < 0 || s.precision < max(s.scale, 1) || s.precision > 18 {
				return fmt.Errorf("%s has the option %q; want decimal(SCALE:PRECISION), as in decimal(2:18), with a precision of up to 18", s.path, option)
			}
		default:
			return fmt.Errorf("%s has the option %q; want optional, ifpresent, date, timestamp(millisecond, microsecond or nanosecond) or decimal(SCALE:PRECISION)", s.path, option)
		}
	}
	return nil
}

// leaves counts the columns that hold values.
func (s *shape) leaves() (n int) {
	for _, part := range s.parts {
		n += part.leaves()
	}
	return max(n, 1)
}

func (s *shape) signed() bool { return s.typ.Kind() <= reflect.Int64 }

// load returns the number at p, which has size bytes, with zeros above them.
func load(p unsafe.Pointer, size uintptr) uint64 {
	switch size {
	case 1:
		return uint64(*(*uint8)(p))
	case 2:
		return uint64(*(*uint16)(p))
	case 4:
		return uint64(*(*uint32)(p))
	}
	return *(*uint64)(p)
}

func store(p unsafe.Pointer, size uintptr, n uint64) {
	switch size {
	case 1:
		*(*uint8)(p) = uint8(n)
	case 2:
		*(*uint16)(p) = uint16(n)
	case 4:
		*(*uint32)(p) = uint32(n)
	default:
		*(*uint64)(p) = n
	}
}

// A slice is any slice's header.
type slice struct {
	data     unsafe.Pointer
	len, cap int
}
