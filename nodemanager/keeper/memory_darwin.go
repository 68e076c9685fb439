package keeper

// WatchesMemory says that memory cannot be polled on this system.
const WatchesMemory = false

type family struct{}

func readFamily() family { return family{} }

func (family) memoryBelow(int, int64) int64 { return 0 }
