package appmaster

import "github.com/bobbin-mr/bobbin/internal/input"

const (
	// A task under minTask bytes is not worth its own table and runs.
	minTask = 1 << 20
	// A task over maxTask bytes would lose too much work if it failed.
	maxTask = 1 << 30
)

// Pack groups consecutive splits into map tasks for the given number of workers.
//
// Few tasks combine best, since each has its own table, and many balance best.
// So each worker gets large tasks for three quarters of its share, and the rest
// is dealt in small ones to whichever is free.
func Pack(splits []input.Split, workers int) (tasks [][]input.Split) {
	left := cost(splits)
	large := left / int64(workers)
	small, tail := large, int64(0)
	if workers > 1 && large > 32*minTask {
		large, small, tail = large*3/4, large/8, left/4
	}
	for len(splits) > 0 {
		target := large
		if left-tail < min(large, maxTask)/2 {
			target = small
		}
		target = min(max(target, minTask), maxTask)
		n, size := 1, splits[0].Cost()
		for ; n < len(splits) && !splits[0].Alone && !splits[n].Alone && (size+splits[n].Cost()/2 <= target || left-size <= target/2); n++ {
			size += splits[n].Cost()
		}
		tasks, splits, left = append(tasks, splits[:n]), splits[n:], left-size
	}
	return tasks
}

func cost(splits []input.Split) (total int64) {
	for _, split := range splits {
		total += split.Cost()
	}
	return total
}
