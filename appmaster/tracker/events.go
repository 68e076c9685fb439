package tracker

import (
	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/ids"
)

// An Event is something that has happened to a job.
type Event interface{ event() }

type (
	// WorkerJoined offers an idle worker.
	WorkerJoined struct{ Worker Worker }

	// AttemptSucceeded brings what an attempt made.
	AttemptSucceeded struct {
		Attempt  ids.Attempt
		Counters counters.Set
		Parts    []commit.Part
	}

	// AttemptFailed says why an attempt made nothing.
	AttemptFailed struct {
		Attempt ids.Attempt
		Err     error
	}

	// Kill ends the job, unless it has begun to commit.
	Kill struct{ Reason error }

	// CommitEnded answers Commit.
	CommitEnded struct{ Err error }
)

func (WorkerJoined) event()     {}
func (AttemptSucceeded) event() {}
func (AttemptFailed) event()    {}
func (Kill) event()             {}
func (CommitEnded) event()      {}

// An Effect is something that the tracker's driver must do.
type Effect interface{ effect() }

type (
	// Launch starts an attempt. A reducer reads the output of Maps, in that order.
	Launch struct {
		Worker  Worker
		Attempt ids.Attempt
		Maps    []ids.Attempt
	}

	// Commit publishes the winning attempts' parts, which are in the order of their tasks.
	Commit struct{ Parts []commit.Part }

	// Finish is the last effect. Attempts that are still running are to be stopped.
	Finish struct {
		State State
		Cause error
	}
)

func (Launch) effect() {}
func (Commit) effect() {}
func (Finish) effect() {}
