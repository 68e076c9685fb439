package state

import (
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func FuzzUnmarshal(f *testing.F) {
	s := founded(f)
	for _, commands := range [][]*Command{
		{node("a", "1", 0), submit(1, "u", "k")},
		{submit(2, "v", ""), grant(1, "a", 0), grant(1, "a", 1), grant(2, "a", 0), kill(2)},
	} {
		apply(f, s, commands...)
		data, err := s.Marshal()
		testkit.Must(f, err)
		f.Add(data)
		f.Add(data[:len(data)-1])
	}
	f.Add([]byte("\b\x012\aB\x0500000"))
	f.Fuzz(func(t *testing.T, data []byte) {
		first, err := Unmarshal(data)
		if err != nil {
			return
		}
		want, err := first.Marshal()
		testkit.Must(t, err)
		second, err := Unmarshal(want)
		testkit.Must(t, err)
		got, err := second.Marshal()
		testkit.Must(t, err)
		testkit.Equal(t, got, want)
	})
}
