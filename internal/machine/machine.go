// Package machine says how much this process may use.
package machine

import (
	"runtime"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Memory returns the bytes that the machine or the cgroup allows, or 0 if neither says.
var Memory = sync.OnceValue(func() int64 {
	total, _ := memlimit.FromSystem()
	if limit, err := memlimit.FromCgroup(); err == nil && (limit < total || total == 0) {
		total = limit
	}
	return int64(total)
})

// Cores returns the cores that the machine or the cgroup allows.
func Cores() int { return runtime.GOMAXPROCS(0) }
