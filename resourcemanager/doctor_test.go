package resourcemanager

import (
	"strconv"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

func TestEveryPathIsTriedUpToABound(t *testing.T) {
	for size, want := range map[int]int{3: 3 * 2, 4: 4 * 3, 33: 33 * 32, 34: 34 * daemon.MaxPeers, 10_000: maxProbers * daemon.MaxPeers} {
		all, paths := make([]*wire.Patient, size), map[[2]*wire.Patient]bool{}
		for i := range all {
			all[i] = &wire.Patient{Id: strconv.Itoa(i)}
		}
		for i, from := range all {
			for _, to := range peersOf(all, 3, i) {
				testkit.Equal(t, to == from, false)
				paths[[2]*wire.Patient{from, to}] = true
			}
		}
		testkit.Equal(t, len(paths), want)
	}
}
