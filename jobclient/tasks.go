package jobclient

import (
	"context"
	"math"
	"time"

	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/driver"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// An Attempt is one run of one of a job's tasks.
type Attempt struct {
	ID string `json:"id"`
	// State is RUNNING, SUCCEEDED, FAILED or KILLED. Only a failure counts against the task.
	State     string `json:"state"`
	Node      string `json:"node"`
	Container string `json:"container"`
	// Speculative says that it is a second copy of a task that was slow.
	Speculative bool      `json:"speculative"`
	Started     time.Time `json:"started"`
	Finished    time.Time `json:"finished,omitzero"`
	// Progress is from 0 to 1.
	Progress float64 `json:"progress"`
	Times    Times   `json:"seconds"`
	// Diagnostics says why it failed or was killed. Viewers do not get it.
	Diagnostics string   `json:"diagnostics,omitempty"`
	Counters    Counters `json:"counters"`
}

// Times is how many seconds tasks have spent on each stage of their work. Fetching includes the wait for maps.
type Times struct {
	Reading  float64 `json:"reading"`
	Mapping  float64 `json:"mapping"`
	Spilling float64 `json:"spilling"`
	Fetching float64 `json:"fetching"`
	Reducing float64 `json:"reducing"`
	Writing  float64 `json:"writing"`
}

func timesOf(t counters.Times) Times {
	return Times{
		t[counters.Reading].Seconds(), t[counters.Mapping].Seconds(), t[counters.Spilling].Seconds(),
		t[counters.Fetching].Seconds(), t[counters.Reducing].Seconds(), t[counters.Writing].Seconds(),
	}
}

// String returns the times as a job prints them at its end.
func (t Times) String() string {
	var times counters.Times
	for stage, seconds := range [...]float64{t.Reading, t.Mapping, t.Spilling, t.Fetching, t.Reducing, t.Writing} {
		times[int(counters.Reading)+stage] = time.Duration(seconds * float64(time.Second))
	}
	return times.String()
}

// Attempts returns a job's task attempts, during the job or after it: maps first, each task's in order.
func (c *Client) Attempts(ctx context.Context, id string) ([]Attempt, error) {
	id, err := driver.ApplicationID(id)
	if err != nil {
		return nil, err
	}
	records, err := c.conn.Attempts(ctx, id)
	attempts := make([]Attempt, len(records))
	for i, a := range records {
		attempts[i] = Attempt{
			ID: ids.JobOf(id).Attempt(a.Ref.ID()), State: a.State.Name(), Node: a.NodeAddress, Container: ids.Container(id, int(a.Master), a.Container),
			Speculative: a.Speculative, Started: timeOf(a.Started), Finished: timeOf(a.Finished), Progress: a.Progress, Times: timesOf(wire.TimesOf(a.Times)),
			Diagnostics: wire.WithTail(a.Diagnostics, a.StderrTail), Counters: Counters{a.Counters.Packed().Unpack()},
		}
	}
	return attempts, err
}

// A Sample is what a running attempt has answered, or why it has not.
type Sample struct {
	Attempt, Node string
	Data          []byte
	Failure       string
}

// Profiles returns a CPU profile, in pprof's form, of each of the 32 oldest
// attempts that a job is running. The ID is the job's, or one attempt's.
func (c *Client) Profiles(ctx context.Context, id string, length time.Duration) ([]Sample, error) {
	return c.probe(ctx, id, &wire.Probe{Kind: wire.Probe_KIND_PROFILE, Seconds: int32(min(wholeSeconds(length), math.MaxInt32))})
}

// Stacks is like [Client.Profiles], for the text of their goroutines' stacks.
func (c *Client) Stacks(ctx context.Context, id string) ([]Sample, error) {
	return c.probe(ctx, id, &wire.Probe{Kind: wire.Probe_KIND_STACKS})
}

// KillAttempt has a running attempt's task run again, at no cost to it.
func (c *Client) KillAttempt(ctx context.Context, id string) error {
	_, _, err := ids.ParseAttempt(id)
	if err == nil {
		_, err = c.probe(ctx, id, &wire.Probe{Kind: wire.Probe_KIND_KILL})
	}
	return err
}

func (c *Client) probe(ctx context.Context, id string, probe *wire.Probe) (samples []Sample, err error) {
	application, attempt, err := ids.ParseAttempt(id)
	if err == nil {
		probe.Attempt = wire.RefOf(attempt)
	} else if application, err = driver.ApplicationID(id); err != nil {
		return nil, err
	}
	found, err := driver.Call(ctx, c.conn, wire.ClientServiceClient.ProbeJob, &wire.ProbeRequest{Application: application, Probe: probe})
	for _, f := range found.GetFindings() {
		samples = append(samples, Sample{ids.JobOf(application).Attempt(f.Attempt.ID()), f.NodeAddress, f.Data, f.Failure})
	}
	if err == nil && len(samples) == 0 {
		err = driver.NotFound("%s is running no task now", id)
	}
	return samples, err
}
