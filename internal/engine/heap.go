package engine

import (
	"fmt"
	"runtime/metrics"
	"sync/atomic"

	"github.com/dustin/go-humanize"
)

// A heapWatch paces the collector, and notices when users' code keeps more than
// the budget leaves it.
type heapWatch struct {
	budget Budget
	before uint64 // what the process held before the job
	bytes  atomic.Int64
	told   atomic.Bool
	// Blocks of input are short-lived garbage on a tiny heap, so the collector
	// would run every few blocks, and return their pages only to fault them in
	// again. Ballast is never touched. It raises the collector's target without
	// changing a setting of the process, and took 40% off a word count.
	ballast atomic.Pointer[[]byte]
}

const (
	ballastPerCore = 16 << 20
	// checkEvery bytes of input the heap is looked at. A smaller job needs no ballast.
	checkEvery = 2 << 20
)

func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// check is told of input as it is read. It returns a warning, once, when the
// heap has outgrown its share.
func (w *heapWatch) check(bytes int64) string {
	total := w.bytes.Add(bytes)
	if total/checkEvery == (total-bytes)/checkEvery {
		return ""
	}
	ballast := min(int64(w.budget.Cores)*ballastPerCore, w.budget.Heap/4)
	if total-bytes < checkEvery {
		w.ballast.Store(new(make([]byte, ballast)))
	}
	held := int64(liveHeap()-w.before) - ballast
	if held <= w.budget.Heap || w.told.Swap(true) {
		return ""
	}
	return fmt.Sprintf("the job holds %s of records and its own data, and its budget of %s leaves %s for those. "+
		"A string that is kept pins the whole block that it was read in, so keep strings.Clone(s) instead, or raise %s",
		humanize.IBytes(uint64(held)), humanize.IBytes(uint64(w.budget.Total)), humanize.IBytes(uint64(w.budget.Heap)), w.budget.Setting)
}
