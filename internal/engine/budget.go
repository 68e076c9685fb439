package engine

import (
	"sync"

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
	program   = 24 << 20
	minRegion = 6 << 20
	// Larger tables and sorts lose more to cache misses than they save in merging.
	maxRegion = 128 << 20
	hugePage  = 2 << 20
)

// NewBudget divides total bytes, at least 56 MiB, among as many of cores as it can feed.
func NewBudget(total int64, cores int, setting string) Budget {
	b := Budget{Total: total, Heap: (total - program) * 3 / 8, Setting: setting}
	offHeap := total - program - b.Heap
	working := offHeap * 7 / 8
	b.Cores = int(min(int64(cores), working/minRegion))
	b.Region = int(min(working/int64(b.Cores), maxRegion) / hugePage * hugePage)
	b.Runs = offHeap - int64(b.Cores)*int64(b.Region)
	return b
}

// Tight reports whether the executable's own pages are a large share of the budget.
func (b Budget) Tight() bool { return b.Total <= 10*program }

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
