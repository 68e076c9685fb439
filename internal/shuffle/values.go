package shuffle

import (
	"encoding/binary"
	"math/bits"
)

// Values that share a key travel as a list, from a Sorter through runs and merges
// to Groups, so that only the ends of that way do any work for each one.
//
//	values: (value | valueRepeats | how often it comes (1 byte, not 0) | value)...
//	value:  firstLength plus its length (uvarint) | bytes
//
// The numbers below valueRepeats end a list in a Sorter's arena.
const (
	valuesEnd = iota
	valuesGoOn
	valueRepeats
	firstLength

	repeatsSize = 2
)

func appendValue(b []byte, value string) []byte {
	return append(binary.AppendUvarint(b, uint64(firstLength+len(value))), value...)
}

// valueSize returns what a value takes in a list.
func valueSize(value string) int { return (bits.Len(uint(firstLength+len(value)))+6)/7 + len(value) }

// measure returns the bytes and the number of the whole values that b starts with.
func measure(b []byte) (size, count int) {
	for size < len(b) {
		at, times := size, 1
		if b[at] == valueRepeats && at+repeatsSize < len(b) {
			at, times = at+repeatsSize, int(b[at+1])
		}
		length, header := uint64(b[at]), 1
		if length >= 0x80 {
			length, header = binary.Uvarint(b[at:])
		}
		if length < firstLength || length-firstLength > uint64(len(b)-at-header) || times == 0 {
			break
		}
		size, count = at+header+int(length-firstLength), count+times
	}
	return size, count
}

// cutValue returns the first value of a list that has been measured, how often it comes again, and the others.
func cutValue(values []byte) (first []byte, again int, others []byte) {
	if values[0] == valueRepeats {
		again, values = int(values[1])-1, values[repeatsSize:]
	}
	length, header := binary.Uvarint(values)
	end := header + int(length-firstLength)
	return values[header:end], again, values[end:]
}
