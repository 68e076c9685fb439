package driver

import (
	"testing"
	"time"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestBarShowsRateAndTimeLeftOfThePhase(t *testing.T) {
	start := time.Unix(0, 0)
	b := bar{start: start}
	at := func(seconds time.Duration, width int, s Status) string {
		return b.render(s, start.Add(seconds*time.Second), width)
	}
	testkit.Equal(t, at(2, 76, Status{Reduces: 1, Map: 0.3, BytesRead: 600e6}), "[======              ] map 30% reduce 0%  300 MB/s  5s left in map")
	testkit.Equal(t, at(8, 40, Status{Reduces: 1, Map: 1, BytesRead: 2e9}), " map 100% reduce 0%  250 MB/s")
	testkit.Equal(t, at(9, 60, Status{Reduces: 1, Map: 1, Reduce: 0.1, BytesRead: 2e9}), " map 100% reduce 10%  250 MB/s  10s left in reduce")
	testkit.Equal(t, at(9, 9, Status{Reduces: 1, Map: 1}), " map 100%")
}
