package yarn

import (
	"bytes"
	"maps"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-mr/bobbin/appmaster"
	"github.com/bobbin-mr/bobbin/appmaster/tracker"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

const (
	// maxProbed workers answer a probe, each with up to maxFinding bytes.
	maxProbed, maxFinding = 32, 1 << 20
	// probePatience is how long an answer may take, beyond a profile's own time.
	probePatience = 3 * time.Second
)

// An inquiry is a probe that workers have been asked. The pool's lock guards it.
type inquiry struct {
	awaited  map[*remote]*wire.Finding
	answered chan struct{} // gets a value for each answer
}

// probe starts those of the leader's probes that are new. The caller holds the lock.
func (p *pool) probe(probes []*wire.Probe) {
	maps.DeleteFunc(p.probed, func(id int64, _ *inquiry) bool {
		return !slices.ContainsFunc(probes, func(probe *wire.Probe) bool { return probe.Id == id })
	})
	for _, probe := range probes {
		if p.probed[probe.Id] == nil {
			q := &inquiry{awaited: map[*remote]*wire.Finding{}, answered: make(chan struct{}, maxProbed)}
			p.probed[probe.Id] = q
			go func() { _ = p.session.Answer(p.ctx, p.inquire(probe, q)) }() // its caller may have gone
		}
	}
}

func (p *pool) inquire(probe *wire.Probe, q *inquiry) *wire.Findings {
	var asked []appmaster.Attempt
	p.master.EachRunning(func(a appmaster.Attempt) {
		if probe.Attempt == nil || probe.Attempt.ID() == a.Attempt {
			asked = append(asked, a)
		}
	})
	slices.SortFunc(asked, func(a, b appmaster.Attempt) int { return a.Started.Compare(b.Started) }) // the likeliest to be stuck first
	findings := &wire.Findings{Probe: probe.Id}
	p.mu.Lock()
	for _, a := range asked[:min(len(asked), maxProbed)] {
		r := a.Worker.(*remote)
		finding := &wire.Finding{Attempt: wire.RefOf(a.Attempt), NodeAddress: r.grant.NodeAddress}
		if findings.Findings = append(findings.Findings, finding); probe.Kind == wire.Probe_KIND_KILL {
			p.master.Tell(tracker.KillAttempt{Attempt: a.Attempt})
			continue
		}
		q.awaited[r], finding.Failure = finding, "its worker ended, or did not answer"
		go func() {
			select {
			case r.orders <- &wire.Order{Probe: probe}:
			case <-r.wanted.Done():
			}
		}()
	}
	awaited := len(q.awaited)
	p.mu.Unlock()
	for late := time.After(time.Duration(probe.Seconds)*time.Second + probePatience); awaited > 0; awaited-- {
		select {
		case <-q.answered:
		case <-late:
			awaited = 0
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(q.awaited)
	return findings
}

// found takes a worker's answer to a probe.
func (p *pool) found(r *remote, answer *wire.Findings) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if q := p.probed[answer.Probe]; q != nil && q.awaited[r] != nil && len(answer.Findings) == 1 {
		q.awaited[r].Data, q.awaited[r].Failure = answer.Findings[0].Data, answer.Findings[0].Failure
		delete(q.awaited, r)
		q.answered <- struct{}{}
	}
}

// examine is a worker's answer to a probe.
func examine(probe *wire.Probe) *wire.Findings {
	var data bytes.Buffer
	finding := new(wire.Finding)
	if probe.Kind != wire.Probe_KIND_PROFILE {
		own, others := stacks()
		data.WriteString(wire.Text(own+others, maxFinding))
	} else if err := pprof.StartCPUProfile(&data); err != nil {
		finding.Failure = err.Error()
	} else {
		time.Sleep(time.Duration(probe.Seconds) * time.Second)
		pprof.StopCPUProfile()
	}
	if finding.Data = data.Bytes(); data.Len() > maxFinding {
		finding.Data, finding.Failure = nil, "its profile is too large; ask for fewer seconds"
	}
	return &wire.Findings{Probe: probe.Id, Findings: []*wire.Finding{finding}}
}

// stacks returns those of the goroutines in which the engine calls users' code, and those of the rest.
func stacks() (own, others string) {
	var all strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&all, 2) // a builder takes all
	var parts [2]strings.Builder
	for stack := range strings.SplitSeq(strings.TrimSpace(all.String()), "\n\n") {
		part := &parts[1]
		if strings.Contains(stack, "created by github.com/bobbin-mr/bobbin/internal/engine.(*Scope).run") {
			part = &parts[0]
		}
		part.WriteString(stack + "\n\n")
	}
	return parts[0].String(), parts[1].String()
}
