package engine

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
