package columns

import (
	"bytes"
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

// A Style says how an encoder joins and quotes fields.
type Style struct {
	Separator, Comment  string
	Quotes, Backslashes bool
}

// An Encoder writes rows as lines. It is for one goroutine.
type Encoder struct {
	Style
	table    *Table
	printers []printer
	special  [256]bool // the bytes that a field is quoted for
	scratch  []byte
}

// A printer appends the text of the value at p.
type printer func(b []byte, p unsafe.Pointer) ([]byte, error)

// NewEncoder returns an encoder, or says why a column cannot be written.
func (t *Table) NewEncoder(style Style) (*Encoder, error) {
	e := &Encoder{Style: style, table: t}
	for _, c := range []byte("\r\n" + style.Separator[:1]) {
		e.special[c] = true
	}
	e.special['"'] = style.Quotes
	for _, c := range t.columns {
		show, err := t.printerFor(c.typ, c.layout)
		if err != nil {
			return nil, fmt.Errorf("the column %s: %w", c.name, err)
		}
		e.printers = append(e.printers, show)
	}
	return e, nil
}

// Append appends the row at p, and a line end.
func (e *Encoder) Append(b []byte, p unsafe.Pointer) (_ []byte, err error) {
	if e.printers == nil {
		return e.AppendList(b, *(*[]string)(p))
	}
	line := len(b)
	for i, show := range e.printers {
		if i > 0 {
			b = append(b, e.Separator...)
		}
		c, start := &e.table.columns[i], len(b)
		if b, err = show(b, unsafe.Add(p, c.offset)); err == nil {
			b, err = e.protect(b, start, i == 0)
		}
		if err != nil {
			return nil, fmt.Errorf("writing the column %s: %w", c.name, err)
		}
	}
	return e.end(b, line)
}

// AppendList is Append for fields that are text already.
func (e *Encoder) AppendList(b []byte, fields []string) (_ []byte, err error) {
	line := len(b)
	for i, field := range fields {
		if i > 0 {
			b = append(b, e.Separator...)
		}
		if b, err = e.protect(append(b, field...), len(b), i == 0); err != nil {
			return nil, fmt.Errorf("writing column %d: %w", i+1, err)
		}
	}
	return e.end(b, line)
}

// protect quotes the field from b[start] on, if it would not be read back as it is.
func (e *Encoder) protect(b []byte, start int, first bool) ([]byte, error) {
	field, special := b[start:], false
	for _, c := range field {
		special = special || e.special[c]
	}
	switch misleads := first && e.misleads(field); {
	case !special && !misleads:
		return b, nil
	case e.Quotes:
		return e.quote(b, start, len(b)), nil
	case !misleads && !bytes.ContainsAny(field, "\r\n") && bytes.Index(append(field, e.Separator...), []byte(e.Separator)) == len(field):
		return b, nil // it has only some of a long separator
	}
	return nil, fmt.Errorf("%.100q needs quotes, and the format's Dialect has NoQuotes", field)
}

// misleads reports whether a line that starts with field could pass for a comment, a byte-order mark or Excel's sep= line.
func (e *Encoder) misleads(field []byte) bool {
	return e.Comment != "" && bytes.HasPrefix(field, []byte(e.Comment)) || bytes.HasPrefix(field, []byte("\ufeff")) ||
		len(field) >= 4 && field[3] == '=' && bytes.EqualFold(field[:3], []byte("sep"))
}

// quote quotes b[start:end].
func (e *Encoder) quote(b []byte, start, end int) []byte {
	e.scratch = append(e.scratch[:0], b[start:]...)
	b = append(b[:start], '"')
	for _, c := range e.scratch[:end-start] {
		if e.Backslashes && (c == '"' || c == '\\') {
			b = append(b, '\\')
		} else if c == '"' {
			b = append(b, '"')
		}
		b = append(b, c)
	}
	return append(append(b, '"'), e.scratch[end-start:]...)
}

// end ends the line from b[start] on. One that would pass for a blank row has its first field quoted.
func (e *Encoder) end(b []byte, start int) ([]byte, error) {
	for _, c := range b[start:] {
		if c != ' ' && c != '\t' && c != 0x1a && strings.IndexByte(e.Separator, c) < 0 {
			return append(b, '\n'), nil
		}
	}
	if !e.Quotes {
		return nil, errors.New("a row that is all blank needs quotes, and the format's Dialect has NoQuotes")
	}
	first, _, _ := bytes.Cut(b[start:], []byte(e.Separator))
	return append(e.quote(b, start, start+len(first)), '\n'), nil
}

func (t *Table) printerFor(typ reflect.Type, layout string) (printer, error) {
	if typ == nil {
		return func(b []byte, _ unsafe.Pointer) ([]byte, error) { return b, nil }, nil
	}
	switch zero := reflect.Zero(typ); {
	case typ.Kind() == reflect.Pointer:
		target, err := t.printerFor(typ.Elem(), layout)
		return func(b []byte, p unsafe.Pointer) ([]byte, error) {
			if to := *(*unsafe.Pointer)(p); to != nil {
				return target(b, to)
			}
			return append(b, t.Null...), nil
		}, err
	case typ == timeType:
		layout = cmp.Or(layout, time.RFC3339Nano)
		return func(b []byte, p unsafe.Pointer) ([]byte, error) { return (*time.Time)(p).AppendFormat(b, layout), nil }, nil
	case reflect.PointerTo(typ).Implements(marshaler):
		return func(b []byte, p unsafe.Pointer) ([]byte, error) {
			text, err := reflect.NewAt(typ, p).Interface().(encoding.TextMarshaler).MarshalText()
			return append(b, text...), err
		}, nil
	case typ.Kind() == reflect.String:
		return func(b []byte, p unsafe.Pointer) ([]byte, error) { return append(b, *(*string)(p)...), nil }, nil
	case typ.Kind() == reflect.Bool:
		return func(b []byte, p unsafe.Pointer) ([]byte, error) { return strconv.AppendBool(b, *(*bool)(p)), nil }, nil
	case zero.CanFloat():
		return floatPrinter(typ.Bits(), t.DecimalComma), nil
	case zero.CanInt() || zero.CanUint():
		return integerPrinter(typ.Bits(), zero.CanInt()), nil
	}
	return nil, fmt.Errorf("a %v cannot be written, since it has no MarshalText", typ)
}

func integerPrinter(bits int, signed bool) printer {
	return func(b []byte, p unsafe.Pointer) ([]byte, error) {
		var n uint64
		switch bits {
		case 64:
			n = *(*uint64)(p)
		case 32:
			n = uint64(*(*uint32)(p))
		case 16:
			n = uint64(*(*uint16)(p))
		default:
			n = uint64(*(*uint8)(p))
		}
		if signed {
			return strconv.AppendInt(b, int64(n<<(64-bits))>>(64-bits), 10), nil
		}
		return strconv.AppendUint(b, n, 10), nil
	}
}

// floatPrinter writes the fewest digits that read back the same, with an exponent only for the very large or small.
func floatPrinter(bits int, comma bool) printer {
	return func(b []byte, p unsafe.Pointer) ([]byte, error) {
		var f float64
		if bits == 64 {
			f = *(*float64)(p)
		} else {
			f = float64(*(*float32)(p))
		}
		start, form := len(b), byte('f')
		if size := math.Abs(f); size != 0 && size < 1e-6 || size >= 1e21 {
			form = 'e'
		}
		if b = strconv.AppendFloat(b, f, form, -1, bits); comma {
			if i := bytes.IndexByte(b[start:], '.'); i >= 0 {
				b[start+i] = ','
			}
		}
		return b, nil
	}
}
