package parquet

import (
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/bobbin-mr/bobbin/internal/codec"
)

// maxElements bounds the elements of one row's lists and maps, since a few bytes can stand for billions.
const maxElements = 1 << 24

// An assembler puts one file's rows together.
type assembler struct {
	row     reader
	cursors []*cursor
	text    codec.Decoder
	// bad is what is wrong with the current row, and err what is wrong with the file.
	bad, err error
	elements int
}

// A reader takes one value of a shape from its cursors, and stores it at p, which is zero.
type reader func(p unsafe.Pointer)

func (a *assembler) fail(err error) {
	if a.err == nil {
		a.err = err
	}
}

// bind returns the reader of a shape from a column. Listed says that the
// column, if it is repeated, is taken as one element.
func (a *assembler) bind(s *shape, c *pq.Column, listed bool) (_ reader, err error) {
	var read reader
	start := len(a.cursors)
	switch bare := c.Repeated() && !listed; {
	case bare && s.form == aList:
		read, err = a.bindList(s, c, c)
	case bare:
		err = mismatch(s, c, "a list")
	case c.Leaf():
		read, err = a.bindLeaf(s, c)
	default:
		read, err = a.bindGroup(s, c)
	}
	if err != nil {
		return nil, err
	}
	if s.pointer {
		pointee, values := read, slab{of: s.typ}
		read = func(p unsafe.Pointer) {
			*(*unsafe.Pointer)(p) = values.add()
			values.finish()
			pointee(*(*unsafe.Pointer)(p))
		}
	}
	if !c.Optional() || c.Depth() == 0 {
		return read, nil
	}
	var null error
	if !s.pointer && !s.optional && s.form != someBytes && s.form != aList && s.form != aMap {
		null = fmt.Errorf("%s is null, which %s cannot hold; make it a pointer, or tag it optional to read null as zero", nameOf(c), s.path)
	}
	cursors, level := a.cursors[start:], c.MaxDefinitionLevel()
	return func(p unsafe.Pointer) {
		if defined(cursors, level) {
			read(p)
		} else if a.bad == nil {
			a.bad = null
		}
	}, nil
}

// defined reports whether the next value reaches a definition level, and skips it if not.
func defined(cursors []*cursor, level int) bool {
	if cursors[0].peek().DefinitionLevel() >= level {
		return true
	}
	for _, c := range cursors {
		if c.next().DefinitionLevel() >= level {
			c.damaged()
		}
	}
	return false
}

func mismatch(s *shape, c *pq.Column, is string) error {
	return fmt.Errorf("%s is %s, which cannot be read into %s, of type %s", nameOf(c), is, s.path, s.typ)
}

func logicalType(c *pq.Column) format.LogicalTypeValue {
	if t := c.Type().LogicalType(); t != nil {
		return t.Value
	}
	return nil
}

func (a *assembler) bindGroup(s *shape, c *pq.Column) (reader, error) {
	var repeated *pq.Column
	if inner := c.Columns(); len(inner) == 1 && inner[0].Repeated() {
		repeated = inner[0]
	}
	switch logicalType(c).(type) {
	case *format.ListType:
		if s.form != aList || repeated == nil {
			return nil, mismatch(s, c, "a list")
		}
		// The format's rules for older writers, whose repeated column is the element.
		inner := repeated.Columns()
		if len(inner) != 1 || inner[0].Repeated() || repeated.Name() == "array" || repeated.Name() == c.Name()+"_tuple" {
			return a.bindList(s, repeated, repeated)
		}
		return a.bindList(s, repeated, inner[0])
	case *format.MapType:
		if s.form != aMap {
			return nil, mismatch(s, c, "a map")
		}
	}
	switch {
	case s.form == aMap && repeated != nil && len(repeated.Columns()) == 2:
		return a.bindMap(s, repeated)
	case s.form == aStruct:
		return a.bindStruct(s, c)
	}
	return nil, mismatch(s, c, "a struct")
}

func (a *assembler) bindStruct(s *shape, group *pq.Column) (reader, error) {
	type field struct {
		offset uintptr
		read   reader
	}
	var fields []field
	for i, part := range s.parts {
		c, found := find(group, part.name)
		switch {
		case found > 1:
			return nil, fmt.Errorf("%s could be any of %d columns; give it a tag with the exact name. %s", part.path, found, listing(group))
		case found == 1:
			read, err := a.bind(part, c, false)
			if err != nil {
				return nil, err
			}
			fields = append(fields, field{part.offset, read})
		case !part.ifPresent || len(fields) == 0 && i == len(s.parts)-1:
			return nil, fmt.Errorf("%s has no column %q for %s. %s", nameOf(group), part.name, part.path, listing(group))
		}
	}
	return func(p unsafe.Pointer) {
		for _, f := range fields {
			f.read(unsafe.Add(p, f.offset))
		}
	}, nil
}

func find(group *pq.Column, name string) (c *pq.Column, found int) {
	if exact := group.Column(name); exact != nil {
		return exact, 1
	}
	for _, other := range group.Columns() {
		if strings.EqualFold(strings.ReplaceAll(other.Name(), "_", ""), strings.ReplaceAll(name, "_", "")) {
			c, found = other, found+1
		}
	}
	return c, found
}

func listing(group *pq.Column) string {
	var names []string
	for _, c := range group.Columns() {
		names = append(names, c.Name())
	}
	return fmt.Sprintf("Its columns are %.1000s", strings.Join(names, ", "))
}

// continues reports whether the list at a repetition level has another element.
func (a *assembler) continues(c *cursor, level int) bool {
	if a.elements++; a.elements > maxElements {
		a.fail(fmt.Errorf("a row has over %d elements in its lists and maps, which is the most", maxElements))
	}
	return a.err == nil && c.peek().RepetitionLevel() >= level
}

func (a *assembler) bindList(s *shape, repeated, element *pq.Column) (reader, error) {
	start := len(a.cursors)
	read, err := a.bind(s.parts[0], element, element == repeated)
	cursors, elements := a.cursors[start:], slab{of: s.typ.Elem()}
	return func(p unsafe.Pointer) {
		for more := defined(cursors, repeated.MaxDefinitionLevel()); more; more = a.continues(cursors[0], repeated.MaxRepetitionLevel()) {
			read(elements.add())
		}
		*(*slice)(p) = elements.finish()
	}, err
}

func (a *assembler) bindMap(s *shape, repeated *pq.Column) (reader, error) {
	start := len(a.cursors)
	readKey, err := a.bind(s.parts[0], repeated.Columns()[0], false)
	if err != nil {
		return nil, err
	}
	readValue, err := a.bind(s.parts[1], repeated.Columns()[1], false)
	cursors, key, value := a.cursors[start:], reflect.New(s.typ.Key()), reflect.New(s.typ.Elem())
	return func(p unsafe.Pointer) {
		m := reflect.MakeMap(s.typ)
		for more := defined(cursors, repeated.MaxDefinitionLevel()); more; more = a.continues(cursors[0], repeated.MaxRepetitionLevel()) {
			value.Elem().SetZero()
			readKey(key.UnsafePointer())
			readValue(value.UnsafePointer())
			m.SetMapIndex(key.Elem(), value.Elem())
		}
		*(*unsafe.Pointer)(p) = m.UnsafePointer()
	}, err
}

// A slab hands out zero values, in runs, from memory that is never reused.
type slab struct {
	of    reflect.Type
	block reflect.Value
	// The current run is block[start:end].
	start, end, room int
	base             unsafe.Pointer
	size             int
}

// add lengthens the run, which may move it, and returns its last value.
func (s *slab) add() unsafe.Pointer {
	if s.end == s.room {
		s.size = int(s.of.Size())
		s.room = max(2*(s.end-s.start), 1+4096/s.size)
		block := reflect.MakeSlice(reflect.SliceOf(s.of), s.room, s.room)
		if s.end > s.start {
			reflect.Copy(block, s.block.Slice(s.start, s.end))
		}
		s.block, s.base, s.start, s.end = block, block.UnsafePointer(), 0, s.end-s.start
	}
	s.end++
	return unsafe.Add(s.base, (s.end-1)*s.size)
}

// finish returns the run, which is not nil even if it is empty, and starts another.
func (s *slab) finish() slice {
	n := s.end - s.start
	if s.start = s.end; n == 0 {
		return slice{data: unsafe.Pointer(&nothing)}
	}
	return slice{unsafe.Add(s.base, (s.end-n)*s.size), n, n}
}

var nothing uint64
