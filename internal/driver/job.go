// Package driver is the submitting side of a job. It checks a submission, runs it
// in this process or sends it to a cluster, and follows it to its end.
//
// It is apart from packages mapreduce and jobclient, which both stand on it, because
// a submission is made of the engine's own types, and those are no promise to users.
// Since local mode runs a master, this is the one internal package above appmaster.
package driver

import (
	"context"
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

// Status is a job's state at one moment. Package jobclient documents its fields.
type Status struct {
	State       State
	Map, Reduce float64
	Reduces     int
	BytesRead   int64
	Counters    counters.Set
	Times       counters.Times
	Waiting     string
	Err         error
}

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
func (j *Job) Wait() (counters.Set, error) {
	<-j.done
	s := j.Status()
	return s.Counters, s.Err
}
