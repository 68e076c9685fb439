package columns

import (
	"encoding"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/bobbin-mr/bobbin/internal/view"
)

// A parser sets the value at p, which is zero. It is for one goroutine.
type parser func(text string, p unsafe.Pointer) error

var (
	timeType    = reflect.TypeFor[time.Time]()
	unmarshaler = reflect.TypeFor[encoding.TextUnmarshaler]()
	marshaler   = reflect.TypeFor[encoding.TextMarshaler]()
)

// isCell reports whether a value of type t is one field of a record.
func isCell(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return isBasic(t) || reflect.PointerTo(t).Implements(unmarshaler) || reflect.PointerTo(t).Implements(marshaler)
}

func isBasic(t reflect.Type) bool {
	zero := reflect.Zero(t)
	return t.Kind() == reflect.String || t.Kind() == reflect.Bool || zero.CanInt() || zero.CanUint() || zero.CanFloat()
}

var errEmpty = errors.New("want a value; if it may be missing, make the field a pointer, or tag it `csv:\",optional\"`")

// parserFor adds to the parser of a column's values what it does with spaces and with a missing one.
func (t *Table) parserFor(c column) (parser, error) {
	typ, pointer := c.typ, c.typ.Kind() == reflect.Pointer
	if pointer {
		typ = typ.Elem()
	}
	parse, err := t.valueParser(typ, c.layout)
	if pointer {
		parse = allocating(typ, parse)
	}
	isString, hasMethod := typ.Kind() == reflect.String, typ != timeType && reflect.PointerTo(typ).Implements(unmarshaler)
	trim, null := t.TrimSpaces || !isString, t.Null
	return func(text string, p unsafe.Pointer) error {
		if trim && text != "" && (text[0]-'!' > '~'-'!' || text[len(text)-1]-'!' > '~'-'!') {
			text = strings.TrimSpace(text)
		}
		switch {
		case text != "" && text != null:
			return parse(text, p)
		case pointer && isString && text != null: // with a word for null, an empty string is a value
			return parse(text, p)
		case pointer || c.optional:
			return nil
		case isString || hasMethod:
			return parse("", p)
		}
		return errEmpty
	}, err
}

// allocating parses into a new value, and stores its address. Values are allocated many at a time.
func allocating(t reflect.Type, parse parser) parser {
	const batch = 64
	var values unsafe.Pointer
	used, size, slice := uintptr(batch), t.Size(), reflect.SliceOf(t)
	return func(text string, p unsafe.Pointer) error {
		if used == batch {
			values, used = reflect.MakeSlice(slice, batch, batch).UnsafePointer(), 0
		}
		value := unsafe.Add(values, used*size)
		*(*unsafe.Pointer)(p), used = value, used+1
		return parse(text, value)
	}
}

func (t *Table) valueParser(typ reflect.Type, layout string) (parser, error) {
	switch zero := reflect.Zero(typ); {
	case typ == timeType:
		return timeParser(layout), nil
	case reflect.PointerTo(typ).Implements(unmarshaler):
		return func(text string, p unsafe.Pointer) error {
			return reflect.NewAt(typ, p).Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
		}, nil
	case typ.Kind() == reflect.String:
		return func(text string, p unsafe.Pointer) error {
			*(*string)(p) = text
			return nil
		}, nil
	case typ.Kind() == reflect.Bool:
		return parseBool, nil
	case zero.CanFloat():
		return floatParser(typ.Bits(), t.DecimalComma), nil
	case zero.CanInt() || zero.CanUint():
		return integerParser(typ.Bits(), zero.CanInt()), nil
	}
	return nil, fmt.Errorf("a %v cannot be read, since it has no UnmarshalText", typ)
}

func parseBool(text string, p unsafe.Pointer) error {
	for i, word := range [...]string{"false", "true", "0", "1", "f", "t", "no", "yes", "n", "y"} {
		if len(text) == len(word) && strings.EqualFold(text, word) {
			*(*bool)(p) = i%2 == 1
			return nil
		}
	}
	return errors.New("want true or false")
}

// digits returns the number that the digits at the start of text make with those of n, and how many there are.
func digits(n uint64, text string) (uint64, int) {
	i := 0
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		n = n*10 + uint64(text[i]-'0')
	}
	return n, i
}

// fewDigits reads a number of one to eight digits. From four on it takes no branch on their count, which a loop would mispredict.
func fewDigits(text string) (n uint64, ok bool) {
	b, length := view.Bytes(text), uint(len(text))
	if length < 4 || length > 8 {
		n, found := digits(0, text[:min(length, 4)])
		return n, found == len(text) && found > 0
	}
	const zeros, high = 0x3030303030303030, 0xf0f0f0f0f0f0f0f0
	n = uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint32(b[length-4:]))<<(8*(length-4)&63)
	n = (n ^ zeros) << (8 * (8 - length) & 63) // a digit in each byte, after leading zeros
	ok = (n|(n+0x0606060606060606))&high == 0
	n = (n*10 + n>>8) & 0x00ff00ff00ff00ff
	n = (n*100 + n>>16) & 0x0000ffff0000ffff
	return (n*10000 + n>>32) & 0xffffffff, ok
}

func integerParser(bits int, signed bool) parser {
	most := ^uint64(0) >> (64 - bits)
	if signed {
		most >>= 1
	}
	return func(text string, p unsafe.Pointer) (err error) {
		n, length := digits(0, text)
		switch {
		case length == len(text) && length < 20 && n <= most:
		case signed:
			var i int64
			if i, err = strconv.ParseInt(withoutFraction(text), 10, bits); err != nil {
				return fmt.Errorf("want a whole number from %d to %d", -int64(most)-1, most)
			}
			n = uint64(i)
		default:
			if n, err = strconv.ParseUint(strings.TrimPrefix(withoutFraction(text), "+"), 10, bits); err != nil {
				return fmt.Errorf("want a whole number from 0 to %d", most)
			}
		}
		switch bits {
		case 64:
			*(*uint64)(p) = n
		case 32:
			*(*uint32)(p) = uint32(n)
		case 16:
			*(*uint16)(p) = uint16(n)
		default:
			*(*uint8)(p) = uint8(n)
		}
		return nil
	}
}

// withoutFraction drops what pandas adds to the whole numbers of a column that has gaps. More zeros might be thousands.
func withoutFraction(text string) string { return strings.TrimSuffix(text, ".0") }

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14}

func floatParser(bits int, comma bool) parser {
	point, wrong, refusal := ".", ",_", errors.New("want a number such as 1234.5; for a decimal comma, set DecimalComma in the format's Dialect")
	if comma {
		point, wrong, refusal = ",", "._", errors.New("want a number such as 1234,5")
	}
	return func(text string, p unsafe.Pointer) error {
		// Up to 15 digits and their power of ten are exact, so their quotient is rounded as it should be.
		n, whole := digits(0, text)
		length, places := whole, 0
		if whole < len(text) && text[whole] == point[0] {
			n, places = digits(n, text[whole+1:])
			length += 1 + places
		}
		if bits == 64 && length == len(text) && whole > 0 && whole+places <= len(powersOfTen) {
			*(*float64)(p) = float64(n) / powersOfTen[places]
			return nil
		}
		f, err := strconv.ParseFloat(strings.Replace(text, point, ".", 1), bits)
		switch {
		case errors.Is(err, strconv.ErrRange):
			return fmt.Errorf("want a number that a float%d holds", bits)
		case err != nil || strings.IndexByte(text, wrong[0]) >= 0 || strings.IndexByte(text, wrong[1]) >= 0:
			return refusal
		case bits == 64:
			*(*float64)(p) = f
		default:
			*(*float32)(p) = float32(f)
		}
		return nil
	}
}

// timeLayouts cannot be taken for one another. Each with seconds takes a fraction too.
var timeLayouts = []string{
	time.RFC3339, time.DateTime, time.DateOnly, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", "2006/01/02", "2006/01/02 15:04:05",
	"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z07", "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05 Z0700", "2006-01-02 15:04:05 UTC",
}

func timeParser(layout string) parser {
	layouts, last := timeLayouts, 0
	refusal := errors.New("want a time such as 2027-01-31 or 2027-01-31T23:59:00Z; for another form, tag the field as in `layout:\"02/01/2006\"`")
	if layout != "" {
		layouts, refusal = []string{layout}, fmt.Errorf("want a time in the layout %q", layout)
	}
	return func(text string, p unsafe.Pointer) error {
		for range layouts {
			// Parse would give some offsets the machine's own zone.
			if t, err := time.ParseInLocation(layouts[last], text, time.UTC); err == nil {
				*(*time.Time)(p) = t
				return nil
			}
			last = (last + 1) % len(layouts)
		}
		return refusal
	}
}
