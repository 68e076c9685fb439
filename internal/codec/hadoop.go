package codec

import (
	"hash/crc32"
	"math/bits"
	"reflect"
)

// Partition returns the partition, of n, for an encoded key or its leading
// fields. For a type that Hadoop has, it is HashPartitioner's choice.
func (k *Key) Partition(key []byte, n int) int { return int(k.hash(key) & 0x7fffffff % uint32(n)) }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// hashOf returns the hashCode of the Writable that matches t. Structs get a
// CRC, which for no key at all is 0, as NullWritable's hash is.
func hashOf(t reflect.Type) func(key []byte) uint32 {
	switch n, isNumber := numberOf(t); {
	case isText(t):
		return func(key []byte) uint32 {
			hash := int32(1)
			for _, c := range key {
				hash = 31*hash + int32(int8(c))
			}
			return uint32(hash)
		}
	case t.Kind() == reflect.Bool:
		return func(key []byte) uint32 { return uint32(key[0] ^ 1) }
	case n.signed:
		return func(key []byte) uint32 { return uint32(n.extend(n.fromKey(key))) }
	case isNumber:
		return func(key []byte) uint32 { return uint32(n.fromKey(key)) }
	}
	return func(key []byte) uint32 { return crc32.Checksum(key, castagnoli) }
}

// writableSize is how Hadoop would size a value when it counts map output bytes.
type writableSize struct {
	fixed  int // if not negative, the size of every value
	header int // otherwise, what precedes the encoding: bytes, or -1 for a vint
}

func writableSizeOf(t reflect.Type) writableSize {
	switch {
	case flatSize(t) >= 0:
		return writableSize{fixed: int(t.Size())}
	case t.Kind() == reflect.String:
		return writableSize{fixed: -1, header: -1}
	case isText(t):
		return writableSize{fixed: -1, header: 4}
	}
	return writableSize{fixed: -1}
}

// WritableSize returns the bytes that Hadoop would count for a value whose
// encoding here has the given length. Flat types ignore the length.
func (c *Codec) WritableSize(length int) int {
	switch w := c.writable; {
	case w.fixed >= 0:
		return w.fixed
	case w.header >= 0:
		return w.header + length
	}
	return textSize(length)
}

// WritableSizes returns the sum of WritableSize over encodings.
func (c *Codec) WritableSizes(encodings []string) (sum int) {
	if c.writable.fixed >= 0 {
		return c.writable.fixed * len(encodings)
	}
	if c.IsString { // the usual case, without a choice for each
		for _, s := range encodings {
			sum += textSize(len(s))
		}
		return sum
	}
	for _, s := range encodings {
		sum += c.WritableSize(len(s))
	}
	return sum
}

func textSize(length int) int {
	if length < 128 {
		return 1 + length
	}
	return 1 + (bits.Len(uint(length))+7)/8 + length
}
