package appmaster

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func equalSplits(n int, length int64) (splits []input.Split) {
	file := &input.File{Version: storage.Version{Size: length}}
	for i := range n {
		splits = append(splits, input.Split{File: file, Length: length, Index: i})
	}
	return splits
}

func TestPackKeepsEverySplitInOrderAndFeedsEveryWorker(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		n, workers := rapid.IntRange(0, 3000).Draw(t, "splits"), rapid.IntRange(1, 64).Draw(t, "workers")
		splits := equalSplits(n, rapid.SampledFrom([]int64{4 << 20, 32 << 20}).Draw(t, "length"))
		tasks := Pack(splits, workers)
		testkit.Equal(t, slices.Equal(slices.Concat(tasks...), splits), true)
		if len(tasks) < min(n, workers)*2/3 {
			t.Fatalf("%d tasks for %d workers", len(tasks), workers)
		}
	})
}

func TestSmallFilesShareAFewTasks(t *testing.T) {
	testkit.Equal(t, len(Pack(equalSplits(10_000, 1000), 2)), 2)
	testkit.Equal(t, len(Pack(equalSplits(20, 1000), 64)), 1)
}
