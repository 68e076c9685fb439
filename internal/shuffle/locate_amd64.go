//go:build !purego

package shuffle

// locate is locateGeneric, with a prefetch of each home slot.
//
//go:noescape
func locate(l *layout, keys []string, probes []probe)

// prefetchKeys starts to load the records of entries into the cache.
//
//go:noescape
func prefetchKeys(arena []byte, entries []entry)
