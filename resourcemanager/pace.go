package resourcemanager

import (
	"math"
	"time"
)

// A message costs ten times what a grant in it does, and a turn sends one to each master that it
// concerns. So a leader that is very busy takes fewer turns, and each master hears several things at once.
const (
	// The time between turns grows from nothing at busy commands a second to its most at flatOut. A container takes three commands.
	busy, flatOut = 10_000, 30_000
	// The most is perMaster for each, up to longestInterval.
	perMaster, longestInterval = 100 * time.Microsecond, 100 * time.Millisecond
)

// A pace is how busy the leader has been.
type pace struct {
	// rate is in commands a second, over the second or so before last.
	rate float64
	last time.Time
}

// interval takes note of a turn, and returns how long after its start the next should come.
func (p *pace) interval(start time.Time, commands, masters int) time.Duration {
	p.rate, p.last = p.rate*math.Exp(-start.Sub(p.last).Seconds())+float64(commands), start
	part := min(max(p.rate-busy, 0)/(flatOut-busy), 1)
	return time.Duration(part * float64(min(time.Duration(masters)*perMaster, longestInterval)))
}
