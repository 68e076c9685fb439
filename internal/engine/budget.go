package engine

import (
	"fmt"
	"runtime/metrics"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/bobbin-mr/bobbin/internal/offheap"
)

// A Budget divides the memory that a process may have resident.
type Budget struct {
	Total int64
	// Heap is for Go's heap: blocks of input, users' data, the collector's headroom.
	Heap int64
	// Each of Cores works in a Region of its own: a table and a sorter, or a merge's buffers.
	Cores, Region int
	// Runs is for sorted runs. Those that do not fit are spilled.
	Runs int64
	// Setting names the key that raises the budget.
	Setting string
}

const (
	// program is set aside for the executable's pages and the runtime's own.
	program   = 16 << 20
	minRegion = 6 << 20
	// Larger tables and sorts lose more to cache misses than they save in merging.
	maxRegion = 128 << 20
	hugePage  = 2 << 20
)

// NewBudget divides total bytes, at least 64 MiB, among as many of cores as it can feed.
func NewBudget(total int64, cores int, setting string) Budget {
	b := Budget{Total: total, Heap: (total - program) * 3 / 8, Setting: setting}
	offHeap := total - program - b.Heap
	working := offHeap * 7 / 8
	b.Cores = int(min(int64(cores), working/minRegion))
	b.Region = int(min(working/int64(b.Cores), maxRegion) / hugePage * hugePage)
	b.Runs = offHeap - int64(b.Cores)*int64(b.Region)
	return b
}

// regions lends each core's working memory. They are kept between tasks, since
// fresh pages are dear.
type regions struct {
	size int
	mu   sync.Mutex // guards idle
	idle [][]byte
}

func (r *regions) take() ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n := len(r.idle) - 1; n >= 0 {
		region := r.idle[n]
		r.idle = r.idle[:n]
		return region, nil
	}
	return offheap.Alloc(r.size)
}

func (r *regions) give(region []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle = append(r.idle, region)
}

func (r *regions) free() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, region := range r.idle {
		offheap.Free(region)
	}
	r.idle = nil
}

// A heapWatch notices when users' code keeps more than the budget leaves it.
type heapWatch struct {
	budget Budget
	before uint64 // what the process held before the job
	calls  atomic.Int64
	told   atomic.Bool
}

func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// check returns a warning, once, when the heap has outgrown its share.
func (w *heapWatch) check() string {
	if w.calls.Add(1)%8 != 0 {
		return ""
	}
	held := int64(liveHeap() - w.before)
	if held <= w.budget.Heap || w.told.Swap(true) {
		return ""
	}
	return fmt.Sprintf("the job holds %s of records and its own data, and its budget of %s leaves %s for those. "+
		"A string that is kept pins the whole block that it was read in, so keep strings.Clone(s) instead, or raise %s",
		humanize.IBytes(uint64(held)), humanize.IBytes(uint64(w.budget.Total)), humanize.IBytes(uint64(w.budget.Heap)), w.budget.Setting)
}
