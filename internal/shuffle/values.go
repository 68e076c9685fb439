package shuffle

import (
	"encoding/binary"
	"math/bits"
)

// Values that share a key travel as a list, from a Sorter through runs and merges
// to Groups, so that only the ends of that way do any work for each one.
//
//	values: value...
//	value:  firstLength plus its length (uvarint) | bytes
//
// The numbers below firstLength end a list in a Sorter's arena.
const (
	valuesEnd = iota
	valuesGoOn
	firstLength
)

func appendValue(b []byte, value string) []byte {
	return append(binary.AppendUvarint(b, uint64(firstLength+len(value))), value...)
}

// valueSize returns what a value takes in a list.
func valueSize(value string) int { return (bits.Len(uint(firstLength+len(value)))+6)/7 + len(value) }

// measure returns the bytes and the number of the whole values that b starts with.
func measure(b []byte) (size, count int) {
	for size < len(b) {
		length, header := uint64(b[size]), 1
		if length >= 0x80 {
			length, header = binary.Uvarint(b[size:])
		}
		if length < firstLength || length-firstLength > uint64(len(b)-size-header) {
			break
		}
		size, count = size+header+int(length-firstLength), count+1
	}
	return size, count
}

// cutValue returns the first value of a list that has been measured, and the others.
func cutValue(values []byte) (first, others []byte) {
	length, header := binary.Uvarint(values)
	end := header + int(length-firstLength)
	return values[header:end], values[end:]
}
