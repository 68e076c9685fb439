//go:build unix

package shuffle

import (
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestLocateEqualsItsTwinAndStaysInThePage(t *testing.T) {
	random, page := rand.New(rand.NewPCG(3, 4)), testkit.FencedPage(t)
	for i := range page {
		page[i] = byte(random.Uint32())
	}
	keys := []string{""}
	for length := 1; length < 70; length++ {
		for gap := range 18 {
			keys = append(keys, unsafe.String(&page[gap], length), unsafe.String(&page[len(page)-length-gap], length))
		}
	}
	slots := make([]slot[int64], 1000)
	l := layout{base: unsafe.Pointer(&slots[0]), slots: 1000, slotSize: 24, seeds: [2]uint64{random.Uint64(), random.Uint64()}}
	got, want := make([]probe, len(keys)), make([]probe, len(keys))
	locate(&l, keys, got)
	locateGeneric(&l, keys, want)
	if !slices.Equal(got, want) {
		t.Error("the assembly and its twin differ")
	}
}
