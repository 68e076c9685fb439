package codec

import (
	"reflect"
	"unsafe"
)

// A number reads and writes the bits of a bool, integer or float of one type.
type number struct {
	size          int
	signed, float bool
}

func numberOf(t reflect.Type) (n number, ok bool) {
	zero := reflect.Zero(t)
	n = number{size: int(t.Size()), signed: zero.CanInt(), float: zero.CanFloat()}
	return n, n.signed || n.float || zero.CanUint() || t.Kind() == reflect.Bool
}

// load returns the bits at p, extended with zeros.
func (n number) load(p unsafe.Pointer) uint64 {
	switch n.size {
	case 8:
		return *(*uint64)(p)
	case 4:
		return uint64(*(*uint32)(p))
	case 2:
		return uint64(*(*uint16)(p))
	}
	return uint64(*(*uint8)(p))
}

func (n number) store(p unsafe.Pointer, bits uint64) {
	switch n.size {
	case 8:
		*(*uint64)(p) = bits
	case 4:
		*(*uint32)(p) = uint32(bits)
	case 2:
		*(*uint16)(p) = uint16(bits)
	default:
		*(*uint8)(p) = uint8(bits)
	}
}

// unused is how many of 64 bits the number lacks.
func (n number) unused() uint { return uint(64-8*n.size) & 63 }

// extend returns the signed integer that has the given bits.
func (n number) extend(bits uint64) int64 { return int64(bits<<n.unused()) >> n.unused() }
