// Package jobclient submits jobs to the framework that their settings name, and
// watches and kills them. Programs that define jobs submit them through package
// mapreduce, and get a [Job].
//
// It is also the Go client of a cluster. [Connect] returns a [Client], which lists
// applications and nodes, reads logs, runs commands and manages tokens, with the
// rights of its token. Any resource manager will do, and calls follow the leader.
package jobclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/bobbin-mr/bobbin/appmaster/tracker"
	"github.com/bobbin-mr/bobbin/internal/counters"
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

func stateOf(s tracker.State) State {
	if s == tracker.Committing {
		return Running
	}
	return State(s.String())
}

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
var ErrKilled = errors.New("killed")

// A Job is a job that has been submitted. It is safe for concurrent use.
type Job struct {
	id      ids.Job
	display display
	status  func() Status
	kill    context.CancelCauseFunc
	done    chan struct{}
	// chain is set, in place of status, if this job is several.
	chain *chain
	// watching is held while Watch has yet to show the job's end.
	watching sync.RWMutex
}

// ID returns the job's ID. A chain has that of its first job.
func (j *Job) ID() string { return string(j.id) }

// ApplicationID returns the ID by which a cluster knows the job.
func (j *Job) ApplicationID() string { return j.id.Application() }

// Status returns the job's state now.
func (j *Job) Status() Status {
	if j.chain != nil {
		return j.chain.status()
	}
	s := j.status()
	switch s.State {
	case Failed:
		s.Err = fmt.Errorf("job %s failed with state FAILED due to: %w", j.id, s.Err)
	case Killed:
		s.Err = fmt.Errorf("job %s was %w: %w", j.id, ErrKilled, s.Err)
	}
	return s
}

// Done returns a channel that is closed when the job has ended and cleaned up.
func (j *Job) Done() <-chan struct{} { return j.done }

// Kill stops the job, which then leaves no output, unless it has already begun
// to publish that. It does not wait.
func (j *Job) Kill() { j.kill(errors.New("its driver asked for that")) }

// Wait waits for the job to end, without showing progress. The error is nil if
// it succeeded.
func (j *Job) Wait() (Counters, error) {
	<-j.done
	s := j.Status()
	return s.Counters, s.Err
}
