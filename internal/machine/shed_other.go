//go:build !linux

package machine

// ShedStartUp does nothing here; see Linux's.
func ShedStartUp() {}
