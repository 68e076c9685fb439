package engine

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/bobbin-mr/bobbin/internal/counters"
)

// Progress is how far an attempt has got, and where its time has gone. Others
// may read it while the attempt runs.
type Progress struct {
	// Done and Total are in bytes of the attempt's input.
	Done, Total atomic.Int64
	beats       atomic.Int64

	mu     sync.Mutex // guards what follows
	times  counters.Times
	stage  counters.Stage
	since  time.Time // when the stage began, unless the attempt runs elsewhere
	status string
	scopes []*Scope
	signs  int64 // the sum of the signs of life, when they were last looked at
}

// Fraction returns the share that is done, from 0 to 1.
func (p *Progress) Fraction() float64 {
	return min(float64(p.Done.Load())/float64(max(p.Total.Load(), 1)), 1)
}

// Times returns the time so far in each stage, and the stage that the attempt is in.
func (p *Progress) Times() (counters.Times, counters.Stage) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.charge()
	return p.times, p.stage
}

// Mirror takes what Times has returned in another process.
func (p *Progress) Mirror(times counters.Times, stage counters.Stage) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.times, p.stage = times, stage
}

// Status returns what the program last said of its work.
func (p *Progress) Status() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.status
}

// SetStatus replaces the status.
func (p *Progress) SetStatus(status string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status = status
}

func (p *Progress) charge() {
	if now := time.Now(); !p.since.IsZero() {
		p.times[p.stage], p.since = p.times[p.stage]+now.Sub(p.since), now
	}
}

// enter begins a stage, and returns the one that it ends.
func (p *Progress) enter(stage counters.Stage) (previous counters.Stage) {
	p.beats.Add(1)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.charge(); stage == counters.Idle {
		p.since, p.scopes = time.Time{}, nil
	} else if p.since.IsZero() {
		p.since = time.Now()
	}
	previous, p.stage = p.stage, stage
	return previous
}

// during returns a function that enters a stage, until what it returns is called.
func (p *Progress) during(stage counters.Stage) func() (done func()) {
	var previous counters.Stage
	done := func() { p.enter(previous) }
	return func() func() {
		previous = p.enter(stage)
		return done
	}
}

func (p *Progress) watch(s *Scope) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.scopes = append(p.scopes, s)
}

// stirred also asks each scope for a sign at its next record, which costs the
// loop over records nothing beyond its look at whether to stop.
func (p *Progress) stirred(spilled int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.signs
	p.signs = p.beats.Load() + p.Done.Load() + spilled
	for _, s := range p.scopes {
		s.attention.Store(true)
	}
	return p.signs != before || p.stage == counters.Fetching
}
