package tracker

import (
	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/ids"
)

// An Event is something that has happened to a job.
type Event interface{ event() }

type (
	// Start is the first event. It brings the attempts of the job's earlier masters, those of
	// maps first, since a reducer is kept only if it read the maps' last outputs.
	Start struct{ Earlier []Past }

	// WorkerComing says that a worker is starting, and will join or be lost.
	WorkerComing struct {
		Worker Worker
		Node   string
	}

	// WorkerJoined offers an idle worker.
	WorkerJoined struct {
		Worker   Worker
		Node     string
		MemoryMB int64
	}

	// WorkerLost takes a worker away, with any attempt that it was running,
	// through no fault of that attempt's.
	WorkerLost struct{ Worker Worker }

	// Retire says that a worker should get no more work, since its node is leaving or unwell, or its room is wanted back.
	Retire struct{ Worker Worker }

	// NodeLeft takes a node away, with its workers. Its map output is lost, unless it has an heir.
	NodeLeft struct{ Node, Heir string }

	// Limit says how many workers the job should shrink to as they come free, and
	// the most memory that one can have. 0 is no limit.
	Limit struct {
		Workers  int
		MemoryMB int64
	}

	// Straggling says that a second copy of an attempt would probably end sooner.
	Straggling struct{ Attempt ids.Attempt }

	// KillAttempt has a task run again, at no cost to it.
	KillAttempt struct{ Attempt ids.Attempt }

	// Tick says that about a second has passed.
	Tick struct{}

	// AttemptSucceeded brings what an attempt made.
	AttemptSucceeded struct {
		Attempt ids.Attempt
		engine.Result
	}

	// AttemptFailed says why an attempt made nothing. On a cluster, an
	// *engine.FetchError is the fault of the map's node, an engine.DiskError that of
	// the worker's, ErrOutOfMemory that of its size, and anything else the attempt's own.
	AttemptFailed struct {
		Attempt ids.Attempt
		Err     error
	}

	// Kill ends the job, unless it has begun to commit.
	Kill struct{ Reason error }

	// Abort is Kill for a job that has failed outside its tasks.
	Abort struct{ Err error }

	// CommitEnded answers Commit.
	CommitEnded struct{ Err error }
)

func (Start) event()            {}
func (WorkerComing) event()     {}
func (WorkerJoined) event()     {}
func (WorkerLost) event()       {}
func (Retire) event()           {}
func (NodeLeft) event()         {}
func (Straggling) event()       {}
func (KillAttempt) event()      {}
func (Limit) event()            {}
func (Tick) event()             {}
func (AttemptSucceeded) event() {}
func (AttemptFailed) event()    {}
func (Kill) event()             {}
func (Abort) event()            {}
func (CommitEnded) event()      {}

// An Effect is something that the tracker's driver must do.
type Effect interface{ effect() }

type (
	// Want says how many workers the job can use, counting those that it has, and
	// which nodes new ones had better not be on, and their memory.
	Want struct {
		Workers  int
		Avoid    []string
		MemoryMB int64
		// Local says that maps are waiting, which would like to be near their input.
		Local bool
	}

	// Release gives a worker back, and ends any attempt that it is running.
	Release struct{ Worker Worker }

	// Launch starts an attempt. For a reducer, Maps are the outputs that exist so far.
	Launch struct {
		Worker  Worker
		Attempt ids.Attempt
		Maps    []engine.MapOutput
		// Speculative says that another attempt of the task is running.
		Speculative bool
	}

	// Settle says how an attempt has ended. Result is set for a success, and Cause otherwise.
	Settle struct {
		Attempt ids.Attempt
		State   State
		Cause   error
		Result  *Result
	}

	// Offer tells every running reducer where a map's output is now.
	Offer struct{ Map engine.MapOutput }

	// Commit publishes the winning attempts' parts, which are in the order of their tasks.
	Commit struct{ Parts []commit.Part }

	// Finish is the last effect. Attempts that are still running are to be stopped.
	Finish struct {
		State State
		Cause error
	}
)

func (Want) effect()    {}
func (Release) effect() {}
func (Launch) effect()  {}
func (Settle) effect()  {}
func (Offer) effect()   {}
func (Commit) effect()  {}
func (Finish) effect()  {}
