package scan

import (
	"strings"
	"testing"
)

func FuzzTwins(f *testing.F) {
	f.Add([]byte("\r\n"), strings.Repeat("warp\r\n\x8a", 20))
	f.Add([]byte{0, 127}, strings.Repeat("\x00", Width)+"\xff\x7f")
	f.Fuzz(func(t *testing.T, members []byte, s string) {
		ascii := make([]byte, len(members))
		for i, c := range members {
			ascii[i] = c & 127
		}
		check(t, string(ascii), s)
	})
}
