package gossip

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"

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

func TestABlockedMemberIsCountedAndWarnedOfOnce(t *testing.T) {
	var log strings.Builder
	peer := &memberlist.Node{Name: "peer"}
	p := &Pool{config: Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}, peers: map[string]*memberlist.Node{"peer": peer}, blocked: map[string]bool{}}
	p.noteUDP(peer, true)
	p.noteUDP(peer, true)
	p.noteUDP(&memberlist.Node{Name: "gone"}, true)
	testkit.Equal(t, p.Blocked(), 1)
	testkit.Equal(t, strings.Count(log.String(), "UDP is blocked"), 1)
	p.noteUDP(peer, false)
	testkit.Equal(t, p.Blocked(), 0)
}
