package resourcemanager

import (
	"testing"
	"time"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestOnlyALeaderThatStaysBusyWithManyMastersRests(t *testing.T) {
	after := func(turns, commands, masters int) (interval time.Duration) {
		var p pace
		for turn := range turns {
			interval = p.interval(time.Unix(0, 0).Add(time.Duration(turn)*10*time.Millisecond), commands, masters)
		}
		return interval
	}
	testkit.Equal(t, after(1000, 60, 1000), 0)
	testkit.Equal(t, after(2, maxCommands, 1000), 0)
	testkit.Equal(t, after(1000, 600, 1), perMaster)
	testkit.Equal(t, after(1000, 600, 10_000), longestInterval)
}
