package parquet

import (
	"encoding/binary"
	"math"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/bobbin-mr/bobbin/internal/view"
)

// A group is a struct's columns in the order of its fields, where the library's sorts them.
type group struct {
	pq.Group
	fields []pq.Field
}

func (g group) Fields() []pq.Field { return g.fields }

// nodeOf returns the schema of a shape. It takes the shape's columns from the front of a list.
func nodeOf(s *shape, columns *[]*column) (node pq.Node) {
	switch s.form {
	case aList:
		node = pq.List(nodeOf(s.parts[0], columns))
	case aMap:
		node = pq.Map(nodeOf(s.parts[0], columns), nodeOf(s.parts[1], columns))
	case aStruct:
		g := group{Group: pq.Group{}}
		for _, part := range s.parts {
			g.Group[part.name] = nodeOf(part, columns)
			g.fields = append(g.fields, pq.Group{part.name: g.Group[part.name]}.Fields()[0])
		}
		node = g
	default:
		// The library's default for strings is an encoding that some readers lack.
		if node = pq.Encoded(leafOf(s), &pq.Plain); s.form != aBool && (*columns)[0].repeats() {
			node = pq.Encoded(leafOf(s), &pq.RLEDictionary)
		}
		*columns = (*columns)[1:]
	}
	if s.pointer || s.optional {
		return pq.Optional(node)
	}
	return node
}

func leafOf(s *shape) pq.Node {
	switch {
	case s.form == aBool:
		return pq.Leaf(pq.BooleanType)
	case s.precision != 0:
		return pq.Decimal(s.scale, s.precision, pq.Int64Type)
	case s.form == anInt && s.signed():
		return pq.Int(s.typ.Bits())
	case s.form == anInt:
		return pq.Uint(s.typ.Bits())
	case s.form == aFloat && s.typ.Bits() == 32:
		return pq.Leaf(pq.FloatType)
	case s.form == aFloat:
		return pq.Leaf(pq.DoubleType)
	case s.form == aString:
		return pq.String()
	case s.form == someBytes:
		return pq.Leaf(pq.ByteArrayType)
	case s.form == fixedBytes:
		return pq.Leaf(pq.FixedLenByteArrayType(s.typ.Len()))
	case s.unit == day:
		return pq.Date()
	case s.unit == time.Millisecond:
		return pq.Timestamp(pq.Millisecond)
	case s.unit == time.Nanosecond:
		return pq.Timestamp(pq.Nanosecond)
	}
	return pq.Timestamp(pq.Microsecond)
}

// repeats reports whether the column's first values repeat enough to pay for a dictionary.
func (c *column) repeats() bool {
	const sample = 4096
	distinct, n := map[string]struct{}{}, 0
	for data := c.data; len(data) > 0 && n < sample; {
		var value []byte
		if _, value, data = c.cut(data); value != nil {
			distinct[view.String(value)] = struct{}{}
			n++
		}
	}
	return 2*len(distinct) < n
}

// writeTo gives the library the column's entries, in batches of whole rows.
func (c *column) writeTo(w *pq.ColumnWriter, index int) error {
	const batchValues, batchBytes = 1024, 256 << 10
	kind, batch, start := leafOf(c.shape).Type().Kind(), make([]pq.Value, 0, batchValues), len(c.data)
	for data := c.data; len(data) > 0; {
		at, value, rest := c.cut(data)
		if at.repetition == 0 && (len(batch) >= batchValues || start-len(data) > batchBytes) {
			if _, err := w.WriteRowValues(batch); err != nil {
				return err
			}
			batch, start = batch[:0], len(data)
		}
		batch, data = append(batch, valueOf(kind, value).Level(int(at.repetition), int(at.definition), index)), rest
	}
	if len(batch) == 0 {
		return nil
	}
	_, err := w.WriteRowValues(batch)
	return err
}

func valueOf(kind pq.Kind, b []byte) pq.Value {
	switch {
	case b == nil:
		return pq.NullValue()
	case kind == pq.ByteArray:
		return pq.ByteArrayValue(b)
	case kind == pq.FixedLenByteArray:
		return pq.FixedLenByteArrayValue(b)
	}
	switch n := binary.LittleEndian.Uint64(b); kind {
	case pq.Boolean:
		return pq.BooleanValue(n != 0)
	case pq.Int32:
		return pq.Int32Value(int32(n))
	case pq.Float:
		return pq.FloatValue(math.Float32frombits(uint32(n)))
	case pq.Double:
		return pq.DoubleValue(math.Float64frombits(n))
	default:
		return pq.Int64Value(int64(n))
	}
}
