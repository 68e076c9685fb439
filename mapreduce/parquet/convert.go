package parquet

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"time"
	"unsafe"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// A setter stores a column's value at p, and reports whether it fits.
type setter func(p unsafe.Pointer, v *pq.Value) bool

func (a *assembler) bindLeaf(s *shape, c *pq.Column) (reader, error) {
	set := a.setterFor(s, c)
	if set == nil {
		err := mismatch(s, c, c.Type().String())
		if d, ok := logicalType(c).(*format.DecimalType); ok {
			err = fmt.Errorf("%w; use a string, a float64, or an int64 tagged decimal(%d:18)", err, d.Scale)
		}
		return nil, err
	}
	values, level := &cursor{column: c, rows: a}, c.MaxDefinitionLevel()
	a.cursors = append(a.cursors, values)
	return func(p unsafe.Pointer) {
		switch v := values.next(); {
		case v.IsNull() || v.DefinitionLevel() != level:
			values.damaged()
		case !set(p, v) && a.bad == nil:
			a.bad = errors.New(nameOf(c) + " has a value that does not fit in " + s.path + ", of type " + s.typ.String())
		}
	}, nil
}

// setterFor returns nil unless the column's type means what the field's does.
func (a *assembler) setterFor(s *shape, c *pq.Column) setter {
	if _, onlyNulls := logicalType(c).(*format.NullType); onlyNulls && s.parts == nil {
		return func(unsafe.Pointer, *pq.Value) bool { return false }
	}
	switch t := logicalType(c).(type) {
	case *format.DecimalType:
		return a.decimalSetter(s, c.Type().Kind(), int(t.Scale))
	case *format.DateType:
		return timeSetter(s, func(v *pq.Value) time.Time { return time.Unix(int64(v.Int32())*86400, 0) })
	case *format.TimestampType:
		perSecond := int64(time.Second / t.Unit.Value.Duration())
		return timeSetter(s, func(v *pq.Value) time.Time {
			return time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*(1e9/perSecond))
		})
	case *format.TimeType:
		if s.typ != reflect.TypeFor[time.Duration]() {
			return nil
		}
		unit := t.Unit.Value.Duration()
		return func(p unsafe.Pointer, v *pq.Value) bool {
			*(*time.Duration)(p) = time.Duration(signed(v)) * unit
			return true
		}
	case *format.IntType:
		return intSetter(s, t.IsSigned)
	case *format.UUIDType:
		if s.form == aString {
			return a.setUUID
		}
	}
	return a.plainSetter(s, c.Type())
}

func (a *assembler) plainSetter(s *shape, t pq.Type) setter {
	var set func(p unsafe.Pointer, v *pq.Value)
	switch kind := t.Kind(); {
	case kind == pq.Int32 || kind == pq.Int64:
		return intSetter(s, true)
	case kind == pq.Int96: // Hive's and Spark's timestamp: nanoseconds, and a Julian day
		return timeSetter(s, func(v *pq.Value) time.Time {
			n := v.Int96()
			return time.Unix((int64(n[2])-2440588)*86400, int64(n[1])<<32|int64(n[0]))
		})
	case kind == pq.Boolean && s.form == aBool:
		set = func(p unsafe.Pointer, v *pq.Value) { *(*bool)(p) = v.Boolean() }
	case kind == pq.Float && s.typ.Kind() == reflect.Float32:
		set = func(p unsafe.Pointer, v *pq.Value) { *(*float32)(p) = v.Float() }
	case kind == pq.Float && s.form == aFloat:
		set = func(p unsafe.Pointer, v *pq.Value) { *(*float64)(p) = float64(v.Float()) }
	case kind == pq.Double && s.typ.Kind() == reflect.Float64:
		set = func(p unsafe.Pointer, v *pq.Value) { *(*float64)(p) = v.Double() }
	case kind == pq.ByteArray && (s.form == aString || s.form == someBytes), kind == pq.FixedLenByteArray && s.form == someBytes:
		set = func(p unsafe.Pointer, v *pq.Value) { a.text.SetText(p, s.form == aString, v.ByteArray()) }
	case kind == pq.FixedLenByteArray && s.form == fixedBytes && t.Length() == s.typ.Len():
		size := t.Length()
		set = func(p unsafe.Pointer, v *pq.Value) { copy(unsafe.Slice((*byte)(p), size), v.ByteArray()) }
	default:
		return nil
	}
	return func(p unsafe.Pointer, v *pq.Value) bool {
		set(p, v)
		return true
	}
}

func signed(v *pq.Value) int64 {
	if v.Kind() == pq.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func intSetter(s *shape, isSigned bool) setter {
	if s.form != anInt || s.precision != 0 {
		return nil
	}
	size, least, most := s.typ.Size(), int64(0), uint64(math.MaxUint64)>>(64-s.typ.Bits())
	if s.signed() {
		most >>= 1
		least = -int64(most) - 1
	}
	return func(p unsafe.Pointer, v *pq.Value) bool {
		n := signed(v)
		if !isSigned && v.Kind() == pq.Int32 {
			n = int64(uint32(n))
		}
		if store(p, size, uint64(n)); isSigned && n < 0 {
			return n >= least
		}
		return uint64(n) <= most
	}
}

func timeSetter(s *shape, convert func(*pq.Value) time.Time) setter {
	if s.form != aTime {
		return nil
	}
	return func(p unsafe.Pointer, v *pq.Value) bool {
		*(*time.Time)(p) = convert(v).UTC()
		return true
	}
}

func (a *assembler) setUUID(p unsafe.Pointer, v *pq.Value) bool {
	id := v.ByteArray()
	if len(id) != 16 {
		return false
	}
	text := make([]byte, 0, 37)
	for _, n := range [...]int{4, 2, 2, 2, 6} {
		text, id = append(hex.AppendEncode(text, id[:n]), '-'), id[n:]
	}
	a.text.SetText(p, true, text[:36])
	return true
}

func (a *assembler) decimalSetter(s *shape, kind pq.Kind, scale int) setter {
	const maxScale, maxBytes = 76, 32 // those of Arrow's widest decimal
	if scale < 0 || scale > maxScale {
		return nil
	}
	var n, wrap big.Int
	var exact big.Rat
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	var set func(p unsafe.Pointer) bool
	switch {
	case s.precision != 0 && s.scale == scale, s.precision == 0 && s.typ.Kind() == reflect.Int64 && scale == 0:
		set = func(p unsafe.Pointer) bool {
			*(*int64)(p) = n.Int64()
			return n.IsInt64()
		}
	case s.typ.Kind() == reflect.Float64:
		set = func(p unsafe.Pointer) bool {
			if n.BitLen() <= 53 && scale <= 22 { // both are exact as floats, so the quotient is the nearest
				*(*float64)(p) = float64(n.Int64()) / math.Pow10(scale)
			} else {
				*(*float64)(p), _ = exact.SetFrac(&n, divisor).Float64()
			}
			return true
		}
	case s.form == aString:
		set = func(p unsafe.Pointer) bool {
			*(*string)(p) = exact.SetFrac(&n, divisor).FloatString(scale)
			return true
		}
	default:
		return nil
	}
	one := big.NewInt(1)
	return func(p unsafe.Pointer, v *pq.Value) bool {
		if kind == pq.Int32 || kind == pq.Int64 {
			n.SetInt64(signed(v))
			return set(p)
		}
		b := v.ByteArray() // in two's complement
		if n.SetBytes(b); len(b) > 0 && b[0] >= 0x80 {
			n.Sub(&n, wrap.Lsh(one, uint(8*len(b))))
		}
		return len(b) <= maxBytes && set(p)
	}
}
