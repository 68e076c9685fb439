package text

import (
	"encoding/binary"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// Lower is [strings.ToLower], except that it is faster, and keeps bytes that are not
// UTF-8, which that function would merge into U+FFFD. A line at a time is fastest.
func Lower(s string) string {
	var upper, all uint64
	for i := 0; i < len(s); i += 8 {
		x := eight(s[i:])
		upper, all = upper|capitals(x), all|x
	}
	switch {
	case all&tops != 0:
		return lowerWide(s)
	case upper == 0:
		return s
	}
	b := make([]byte, (len(s)+7)&^7)
	for i := 0; i < len(s); i += 8 {
		x := eight(s[i:])
		binary.LittleEndian.PutUint64(b[i:], x|capitals(x)>>2)
	}
	return unsafe.String(&b[0], len(s))
}

const ones, tops = 0x0101010101010101, 0x8080808080808080

// eight returns the first eight bytes of s, padded with zeros.
func eight(s string) (x uint64) {
	if len(s) >= 8 {
		return binary.LittleEndian.Uint64(unsafe.Slice(unsafe.StringData(s), 8))
	}
	for i := range len(s) {
		x |= uint64(s[i]) << (8 * i)
	}
	return x
}

// capitals returns the top bit of each of eight ASCII bytes that is a capital.
func capitals(x uint64) uint64 { return (x + (0x80-'A')*ones) &^ (x + (0x7f-'Z')*ones) & tops }

func lowerWide(s string) string {
	lower := strings.ToLower(s)
	if lower == s || utf8.ValidString(s) {
		return lower
	}
	var b strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError {
			b.WriteString(s[:size])
		} else {
			b.WriteString(strings.ToLower(s[:size]))
		}
		s = s[size:]
	}
	return b.String()
}
