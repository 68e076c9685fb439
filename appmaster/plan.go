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
// So each worker first gets one large task, and what is left is dealt in ever
// smaller ones to whichever is free.
func Pack(splits []input.Split, workers int) (tasks [][]input.Split) {
	var left int64
	for _, split := range splits {
		left += split.Cost()
	}
	least := max(minTask, left/int64(16*workers))
	if workers == 1 {
		least = left
	}
	var target int64
	for len(splits) > 0 {
		if len(tasks)%workers == 0 {
			target = min(max(left*3/4/int64(workers), least), maxTask)
		}
		n, cost := 1, splits[0].Cost()
		for ; n < len(splits) && cost+splits[n].Cost()/2 <= target; n++ {
			cost += splits[n].Cost()
		}
		tasks, splits, left = append(tasks, splits[:n]), splits[n:], left-cost
	}
	return tasks
}
