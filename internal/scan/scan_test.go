package scan

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// check holds both twins to the definition.
func check(t *testing.T, members, s string) {
	t.Helper()
	set := NewSet(members)
	var mask uint64
	var want []uint32
	for i := range len(s) {
		if strings.IndexByte(members, s[i]) >= 0 {
			want = append(want, uint32(i))
		} else if i < Width {
			mask |= 1 << i
		}
	}
	if got, twin := Outside(&set, s), outsideGeneric(&set, s, 0); got != mask || twin != mask {
		t.Fatalf("Outside(%q, %q) = %x, its twin %x, want %x", members, s, got, twin, mask)
	}
	high := []byte(s)
	for i := range high {
		high[i] ^= 0x80
	}
	if got, twin := OutsideHigh(&set, string(high)), outsideGeneric(&set, string(high), 0x80); got != mask || twin != mask {
		t.Fatalf("OutsideHigh(%q, %q) = %x, its twin %x, want %x", members, high, got, twin, mask)
	}
	found := make([]uint32, len(s)+Width)
	if got := found[:Find(&set, s, found)]; !slices.Equal(got, want) {
		t.Fatalf("Find(%q, %q) = %v, want %v", members, s, got, want)
	}
	if got := found[:findGeneric(&set, s, 0, found)]; !slices.Equal(got, want) {
		t.Fatalf("findGeneric(%q, %q) = %v, want %v", members, s, got, want)
	}
}

func TestRandomSetsAndText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		members := make([]byte, 1+random.IntN(6))
		for i := range members {
			members[i] = byte(random.IntN(128))
		}
		text, density := make([]byte, random.IntN(300)), random.Float64()*1.2
		for i := range text {
			if text[i] = byte(random.Uint32()); random.Float64() < density {
				text[i] = members[random.IntN(len(members))]
			}
		}
		check(t, string(members), string(text))
	}
}
