//go:build !amd64 || purego

package shuffle

func locate(l *layout, keys []string, probes []probe) { locateGeneric(l, keys, probes) }

func prefetchKeys([]byte, []entry) {}
