package counters

import "time"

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
