package resourcemanager

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestANewLeaderWaitsWhileNodesAreStillArriving(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes := newSilences().nodes
		for i := range 20 {
			nodes.expect(strconv.Itoa(i), true)
		}
		nodes.inherit()
		lost := func() (n int) {
			for _, entry := range nodes.silentFor(nodeLost) {
				if !nodes.onItsWay(entry) {
					n++
				}
			}
			return n
		}
		for second := 1; second <= 28; second++ {
			time.Sleep(time.Second)
			if second == 3 { // the leader has stalled
				nodes.pardon()
			}
			for i := range min(second, 19) { // one more comes each second, and the last never does
				nodes.hear(strconv.Itoa(i))
			}
			testkit.Equal(t, lost(), map[bool]int{true: 1}[second >= 25])
		}
	})
}
