package appmaster

import (
	"slices"

	"github.com/bobbin-mr/bobbin/internal/input"
)

const (
	// A task under minTask bytes is not worth its own table and runs.
	minTask = 1 << 20
	// A task over maxTask bytes would lose too much work if it failed.
	maxTask = 1 << 30
	// A task under minLocal bytes is not worth ending where its input moves to other hosts.
	minLocal = 16 << 20
)

// Pack groups consecutive splits into map tasks for the given number of workers.
//
// Few tasks combine best, since each has its own table, and many balance best.
// So each worker gets large tasks for three quarters of its share, and the rest
// is dealt in small ones to whichever is free.
func Pack(splits []input.Split, workers int) [][]input.Split {
	tasks, _ := PackNear(splits, workers, func(input.Split) []string { return nil })
	return tasks
}

// PackNear is Pack for splits that some hosts hold. It ends a task where no one host would hold all
// of it, and returns the hosts that hold most of each task, or nil if none has any.
func PackNear(splits []input.Split, workers int, hostsOf func(input.Split) []string) (tasks [][]input.Split, hosts [][]string) {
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
		n, size, near := 1, splits[0].Cost(), hostsOf(splits[0])
		held := size // by each of those hosts
		for ; n < len(splits) && !splits[0].Alone && !splits[n].Alone && (size+splits[n].Cost()/2 <= target || left-size <= target/2); n++ {
			next := hostsOf(splits[n])
			both := slices.DeleteFunc(slices.Clone(near), func(host string) bool { return !slices.Contains(next, host) })
			if len(both) == 0 && len(near)+len(next) > 0 && size >= minLocal {
				break
			}
			if len(both) > 0 {
				near, held = both, held+splits[n].Cost()
			} else if splits[n].Cost() > held {
				near, held = next, splits[n].Cost()
			}
			size += splits[n].Cost()
		}
		if held < size/2 {
			near = nil
		}
		tasks, hosts, splits, left = append(tasks, splits[:n]), append(hosts, near), splits[n:], left-size
	}
	if !slices.ContainsFunc(hosts, func(near []string) bool { return len(near) > 0 }) {
		return tasks, nil
	}
	return tasks, hosts
}

func cost(splits []input.Split) (total int64) {
	for _, split := range splits {
		total += split.Cost()
	}
	return total
}
