//go:build unix

package keeper

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"
)

// memoryEvery is how often containers' memory is looked at, while there are any.
const memoryEvery = 500 * time.Millisecond

// A memoryWatch stops the containers that hold more than they may, where the kernel does not.
// One look at the machine's processes serves them all.
type memoryWatch struct {
	mu      sync.Mutex     // guards what follows
	limits  map[int]*limit // by the ID of the keeper
	looking bool
}

type limit struct {
	bytes int64
	stop  context.CancelCauseFunc
}

// An excessError has no held if the kernel stopped the container at its limit.
type excessError struct{ held, limit int64 }

func (e excessError) Error() string {
	fault := "needing more"
	if e.held > 0 {
		fault = fmt.Sprintf("holding %d MB of", e.held>>20)
	}
	return fmt.Sprintf("it was killed for %s memory, where it had been granted %d MB", fault, e.limit>>20)
}

func (excessError) Unwrap() error { return ErrAtOnce }

func (w *memoryWatch) watch(keeper int, p *Process, stop context.CancelCauseFunc) (unwatch func()) {
	if p.Limits.Memory == 0 || p.Cgroups.Memory.Version != 0 {
		return func() {}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.looking {
		w.looking, w.limits = true, map[int]*limit{}
		go w.look()
	}
	w.limits[keeper] = &limit{p.Limits.Memory, stop}
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.limits, keeper)
	}
}

func (w *memoryWatch) look() {
	for range time.Tick(memoryEvery) {
		w.mu.Lock()
		limits := maps.Clone(w.limits)
		w.looking = len(limits) > 0
		if w.mu.Unlock(); len(limits) == 0 {
			return
		}
		family := readFamily()
		for keeper, l := range limits {
			if held := family.memoryBelow(keeper, l.bytes); held > l.bytes {
				l.stop(excessError{held, l.bytes})
			}
		}
	}
}
