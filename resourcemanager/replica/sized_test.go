package replica

import (
	"testing"

	"github.com/hashicorp/raft"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestSnapshotsAreSpacedByTheSizesOfEntriesAndState(t *testing.T) {
	between := func(state, entry uint64) uint64 {
		n, _ := (&sizedLog{most: 8192, bulk: func() uint64 { return state }}).counts(entry)
		return n
	}
	testkit.Equal(t, between(0, 384), 8192)
	testkit.Equal(t, between(31<<20, 384), 60<<20/512)
	testkit.Equal(t, between(31<<20, 1<<20), 65)
}

type deletions struct {
	raft.LogStore
	ranges [][2]uint64
}

func (*deletions) LastIndex() (uint64, error) { return 5000, nil }

func (d *deletions) DeleteRange(from, to uint64) error {
	d.ranges = append(d.ranges, [2]uint64{from, to})
	return nil
}

func TestOldEntriesGoByStepsAndTheLatestAtOnce(t *testing.T) {
	var store deletions
	log := &sizedLog{LogStore: &store}
	testkit.Must(t, log.DeleteRange(1, 2049))
	testkit.Must(t, log.DeleteRange(2050, 5000))
	testkit.Equal(t, store.ranges, [][2]uint64{{1, 1024}, {1025, 2048}, {2049, 2049}, {2050, 5000}})
}
