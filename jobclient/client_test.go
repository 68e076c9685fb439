package jobclient

import (
	"testing"
	"time"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestAShortTimeIsNotTakenForNone(t *testing.T) {
	for d, want := range map[time.Duration]int64{0: 0, time.Millisecond: 1, time.Second: 1, 1500 * time.Millisecond: 2} {
		testkit.Equal(t, wholeSeconds(d), want)
	}
}
