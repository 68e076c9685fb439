// Package jobclient watches and kills jobs, wherever they run. Programs that
// define jobs submit them through package mapreduce, and get a [Job].
//
// It is also the Go client of a cluster. [Connect] returns a [Client], which lists
// applications and nodes, reads logs, runs commands and manages tokens, with the
// rights of its token. Any resource manager will do, and calls follow the leader.
package jobclient

import (
	"context"
	"encoding/json"

	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/driver"
	"github.com/bobbin-mr/bobbin/internal/ids"
)

// State is the stage that a job is in, by Hadoop's name for it.
type State string

// The states of a job. All but Running are final.
const (
	Running   State = "RUNNING"
	Succeeded State = "SUCCEEDED"
	Failed    State = "FAILED"
	Killed    State = "KILLED"
)

// Status is a job's state at one moment.
type Status struct {
	State State
	// Map and Reduce are how much of each phase is done, from 0 to 1.
	Map, Reduce float64
	// Reduces is the number of reduce tasks, once that is known.
	Reduces int
	// BytesRead is how much of the input files has been read.
	BytesRead int64
	// Counters is the sum over the tasks that have succeeded.
	Counters Counters
	// Times is the sum over its task attempts.
	Times Times
	// Waiting says why a job on a cluster can do no work, if it cannot.
	Waiting string
	// Err says why the job failed or was killed. With the state Running, it says
	// why the job can no longer be watched.
	Err error
}

func statusOf(s driver.Status) Status {
	return Status{
		State: State(s.State), Map: s.Map, Reduce: s.Reduce, Reduces: s.Reduces, BytesRead: s.BytesRead,
		Counters: Counters{s.Counters}, Times: timesOf(s.Times), Waiting: s.Waiting, Err: s.Err,
	}
}

// Counters holds a job's counters.
type Counters struct{ set counters.Set }

// A Counter is one counter, by its internal names.
type Counter struct {
	Group string `json:"group"`
	Name  string `json:"name"`
	Value int64  `json:"value"`
}

// Get returns a counter's value, or 0 if there is no such counter. A built-in
// one goes by the names that are printed, such as "Map-Reduce Framework" and
// "Map input records", or by Hadoop's internal ones.
func (c Counters) Get(group, name string) int64 {
	value, _ := c.Lookup(group, name)
	return value
}

// Lookup is Get, and also reports whether there is such a counter.
func (c Counters) Lookup(group, name string) (int64, bool) { return c.set.Find(group, name) }

// MarshalJSON writes the counters as a list.
func (c Counters) MarshalJSON() ([]byte, error) { return json.Marshal(append([]Counter{}, c.All()...)) }

// UnmarshalJSON reads what MarshalJSON writes.
func (c *Counters) UnmarshalJSON(data []byte) error {
	var all []Counter
	err := json.Unmarshal(data, &all)
	c.set = counters.Set{}
	for _, counter := range all {
		c.set[counters.Key{Group: counter.Group, Name: counter.Name}] = counter.Value
	}
	return err
}

// All returns every counter, in the order in which they print.
func (c Counters) All() (all []Counter) {
	for _, key := range c.set.Keys() {
		all = append(all, Counter{key.Group, key.Name, c.set[key]})
	}
	return all
}

// String returns the counters as Hadoop prints them.
func (c Counters) String() string { return c.set.String() }

// ErrKilled is wrapped by the error of a job that was killed.
var ErrKilled = driver.ErrKilled

// A Job is a job that has been submitted. It is safe for concurrent use.
type Job driver.Job

// Job returns a handle on an application that has been submitted. Ending ctx ends
// the watching, and does not kill it.
func (c *Client) Job(ctx context.Context, id string) (*Job, error) {
	job, err := c.conn.Job(ctx, id)
	return (*Job)(job), err
}

func (j *Job) driven() *driver.Job { return (*driver.Job)(j) }

// ID returns the job's ID. A chain has that of its first job.
func (j *Job) ID() string { return j.driven().ID() }

// ApplicationID returns the ID by which a cluster knows the job.
func (j *Job) ApplicationID() string { return ids.Job(j.ID()).Application() }

// Status returns the job's state now.
func (j *Job) Status() Status { return statusOf(j.driven().Status()) }

// Done returns a channel that is closed when the job has ended and cleaned up.
func (j *Job) Done() <-chan struct{} { return j.driven().Done() }

// Kill stops the job, which then leaves no output, unless it has already begun
// to publish that. It does not wait.
func (j *Job) Kill() { j.driven().Kill() }

// Wait waits for the job to end, without showing progress. The error is nil if
// it succeeded.
func (j *Job) Wait() (Counters, error) {
	set, err := j.driven().Wait()
	return Counters{set}, err
}

// Watch is [Job.Wait], and meanwhile shows progress: a bar on a terminal, and
// elsewhere Hadoop's lines. It prints the counters of a job that succeeds, and
// leaves the error of one that does not to the caller.
func (j *Job) Watch() (Counters, error) {
	set, err := j.driven().Watch()
	return Counters{set}, err
}
