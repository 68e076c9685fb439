package counters

import (
	"fmt"
	"time"
)

// A Stage is something that a task spends time on. Their numbers are stored.
type Stage int

// Spilling is sorting and storing a map's output, or merging a reducer's input
// ahead of time. Fetching includes the wait for maps.
const (
	Idle Stage = iota
	Reading
	Mapping
	Spilling
	Fetching
	Reducing
	Writing
	stages
)

func (s Stage) String() string {
	if s <= Idle || s >= stages {
		return ""
	}
	return [...]string{"", "reading", "mapping", "spilling", "fetching", "reducing", "writing"}[s]
}

// Times is how long was spent in each stage.
type Times [stages]time.Duration

// Add adds other's times to t.
func (t *Times) Add(other Times) {
	for stage, d := range other {
		t[stage] += d
	}
}

// Total returns the time spent on all stages but Idle.
func (t Times) Total() (total time.Duration) {
	for _, spent := range t[Reading:] {
		total += spent
	}
	return total
}

func (t Times) String() string {
	return fmt.Sprintf("reading %.2f s, mapping %.2f s, spilling %.2f s, fetching %.2f s, reducing %.2f s, writing %.2f s",
		t[Reading].Seconds(), t[Mapping].Seconds(), t[Spilling].Seconds(), t[Fetching].Seconds(), t[Reducing].Seconds(), t[Writing].Seconds())
}
