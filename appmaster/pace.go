package appmaster

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/bobbin-mr/bobbin/appmaster/tracker"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/ids"
)

// A pace is what a phase's successes have read, and how long that took.
type pace struct {
	tasks, bytes int64
	took         time.Duration
}

func (p *pace) add(bytes int64, took time.Duration) {
	p.tasks, p.bytes, p.took = p.tasks+1, p.bytes+bytes, p.took+took
}

// expected returns how long a task of a size should take. A small one is given a usual one's time.
func (p *pace) expected(bytes int64) time.Duration {
	return time.Duration(float64(p.took) * max(float64(bytes)/float64(max(p.bytes, 1)), 1/float64(p.tasks)))
}

func (m *Master) sizeOf(a *running) int64 {
	if id := a.Settle.Attempt; id.Phase == ids.Map {
		return int64(m.weights[id.Index])
	}
	return a.Progress.Total.Load()
}

// busyTime leaves out a reducer's wait for the maps.
func (a *running) busyTime() time.Duration {
	times, _ := a.Progress.Times()
	return time.Since(a.Started) - times[counters.Fetching]
}

// straggleTime is how far behind an attempt must be. It outlasts a pause of the machine.
const straggleTime = 8 * time.Second

// findStragglers tells the tracker of attempts that are far behind the others'
// pace, with more left to do than a fresh attempt would take. A task that merely
// has more input is no straggler, since a copy would be as slow.
func (m *Master) findStragglers() {
	mapping, reducing := m.tracker.Tallies()
	for _, id := range slices.SortedFunc(maps.Keys(m.running), ids.Attempt.Compare) {
		a, p := m.running[id], m.paces[id.Phase]
		if !slices.Contains(m.config.Speculate, id.Phase) || p.tasks == 0 || mapping.Waiting > 0 || id.Phase == ids.Reduce && reducing.Waiting > 0 {
			continue
		}
		// An attempt that has read all its input may still be stuck in the last of it.
		took, fresh, done := a.busyTime(), p.expected(m.sizeOf(a)), min(a.Progress.Fraction(), 0.9)
		behind := took - time.Duration(done*float64(fresh))
		if left := float64(took) * (1 - done) / max(done, 0.01); behind > max(straggleTime, fresh/2) && left > float64(fresh) {
			m.Tell(tracker.Straggling{Attempt: id})
		}
	}
}

// A reducer is skewed if it has this many times the others' mean input.
const skewFactor = 3

// findSkew tells the user of a reducer that holds the job up by having more than its share.
func (m *Master) findSkew() {
	_, reduces := m.tracker.Tallies()
	others := m.paces[ids.Reduce]
	if reduces.Done != m.config.Tracker.Reduces.Count-1 || others.tasks == 0 {
		return
	}
	for id, a := range m.running {
		size, mean := m.sizeOf(a), others.bytes/others.tasks
		if id.Phase != ids.Reduce || size <= skewFactor*mean {
			continue
		}
		if a.alone++; a.alone == 2 {
			m.config.Notify("skew", fmt.Sprintf("Reducer %d is holding the job up: it has %s of input, and the others had %s each on average",
				id.Index, humanize.Bytes(uint64(size)), humanize.Bytes(uint64(mean))))
		}
	}
}

// explainSkew adds what only the end of such a reducer shows.
func (m *Master) explainSkew(a *running) {
	if a.alone >= 2 && len(a.Largest) > 0 {
		m.config.Notify("skewed key", fmt.Sprintf("Reducer %d's largest group was the key %q, with %s of its %s records",
			a.Settle.Attempt.Index, a.Largest[0].Key, humanize.Comma(a.Largest[0].Records), humanize.Comma(a.Result.Counters.Get(counters.ReduceInputRecords))))
	}
}
