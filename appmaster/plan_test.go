package appmaster

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func equalSplits(n int, length int64) (splits []input.Split) {
	file := &input.File{Size: length}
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

func TestATaskEndsWhereNoHostHoldsAllOfIt(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		// Four splits to a block, and two copies of each among five hosts.
		blocks := rapid.SliceOfN(rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c", "d", "e"}), 2, 2, rapid.ID), 1, 40).Draw(t, "blocks")
		splits, hostsOf := equalSplits(4*len(blocks), 32<<20), func(s input.Split) []string { return blocks[s.Index/4] }
		tasks, hosts := PackNear(splits, rapid.IntRange(1, 8).Draw(t, "workers"), hostsOf)
		testkit.Equal(t, slices.Equal(slices.Concat(tasks...), splits), true)
		for i, task := range tasks {
			for _, split := range task {
				testkit.Equal(t, slices.Contains(hostsOf(split), hosts[i][0]), true)
			}
		}
	})
}

func TestSmallFilesShareTasksWhereverTheyAre(t *testing.T) {
	tasks, _ := PackNear(equalSplits(10_000, 1000), 2, func(s input.Split) []string { return []string{"ab"[s.Index%2:][:1]} })
	testkit.Equal(t, len(tasks), 2)
	_, hosts := PackNear(equalSplits(10, 1000), 2, func(input.Split) []string { return nil })
	testkit.Equal(t, hosts == nil, true)
}
