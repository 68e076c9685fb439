package gossip

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestSeedsAreJoinedAsOftenInAnyLargePool(t *testing.T) {
	const pause, rounds = 20 * time.Second, 100
	for members, want := range map[int]int{3: 3 * rounds, 500: 20 * rounds, 10_000: 20 * rounds} {
		joins := 0
		for range members * rounds {
			if due(members, pause) {
				joins++
			}
		}
		if joins < want*3/4 || joins > want*5/4 { // over ten standard deviations
			t.Errorf("%d members joined %d times, want about %d", members, joins, want)
		}
	}
}

func TestEachMemberIsRememberedByAsManyAsAnyOther(t *testing.T) {
	var all []string
	for n := range 100 {
		all = append(all, fmt.Sprintf("192.0.2.%d:8040", n))
	}
	times := map[string]int{}
	for i, own := range all {
		for _, address := range following(own, slices.Delete(slices.Clone(all), i, i+1)) {
			times[address]++
		}
	}
	for _, address := range all {
		testkit.Equal(t, times[address], remembered)
	}
}
