package yarn

import (
	"errors"
	"strings"

	"github.com/bobbin-mr/bobbin/appmaster"
	"github.com/bobbin-mr/bobbin/appmaster/tracker"
	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A recorder is what a master needs in order to write its journal. Once the job
// runs, it changes only in the calls that appmaster.Master makes one at a time.
type recorder struct {
	// departures is how many of the application's the tracker has heard of.
	departures   int
	failures     int
	earlierTimes counters.Times
}

// fullFailures are recorded in full, and later ones by their first lines.
const fullFailures = 500

var states = map[tracker.State]wire.TaskState{
	tracker.Running: wire.TaskState_TASK_STATE_RUNNING, tracker.Succeeded: wire.TaskState_TASK_STATE_SUCCEEDED,
	tracker.Failed: wire.TaskState_TASK_STATE_FAILED, tracker.Killed: wire.TaskState_TASK_STATE_KILLED,
}

func (l *leading) record(a appmaster.Attempt) {
	worker := a.Worker.(*remote).grant
	times, stage := a.Progress.Times()
	record := &wire.TaskAttempt{
		Ref: wire.RefOf(a.Attempt), State: states[a.State], Master: l.info.Attempt, Container: ids.ContainerNumber(worker.Container), NodeAddress: worker.NodeAddress,
		Started: a.Started.UnixMilli(), Progress: appmaster.Unfinished(a.Progress.Fraction()), Times: wire.Micros(times), Speculative: a.Speculative, Status: a.Progress.Status(),
	}
	switch record.Finished = a.Ended.UnixMilli(); a.State {
	case tracker.Running:
		record.Finished, record.Stage = 0, int32(stage)
	case tracker.Succeeded:
		record.Progress, record.Counters, record.Largest = 1, wire.CountersOf(a.Result.Counters), convert(a.Largest, groupToWire)
		record.Parts, record.Digest, record.Departures = convert(a.Result.Parts, partToWire), a.Result.Digest, int32(l.departures)
	default:
		record.Diagnostics = wire.Text(a.Cause.Error(), wire.MaxDiagnostics)
		if failure, ok := errors.AsType[*attemptError](a.Cause); ok {
			record.Diagnostics, record.StderrTail = wire.Text(failure.message, wire.MaxDiagnostics), failure.tail
			if l.failures++; l.failures > fullFailures {
				record.Diagnostics, record.StderrTail = wire.Text(firstLine(failure.message), 256), ""
			}
		}
	}
	if !l.session.Record(record) {
		l.notices.Add("journal", "The job has more task attempts than can be recorded; the later ones are not listed")
	}
}

func firstLine(s string) string {
	line, _, _ := strings.Cut(s, "\n")
	return line
}

// recall returns earlier masters' attempts, and what is left of their work.
func (l *leading) recall(recovery *wire.Recovery, staging *commit.Staging) (earlier []tracker.Past) {
	l.departures = len(recovery.Departures)
	for _, a := range recovery.Account.GetAttempts() {
		past := tracker.Past{Attempt: a.Ref.ID(), State: tracker.Killed}
		switch a.State {
		case wire.TaskState_TASK_STATE_RUNNING:
			a = a.CutShort("its application master was lost")
		case wire.TaskState_TASK_STATE_FAILED:
			past.State, past.Cause = tracker.Failed, &attemptError{message: a.Diagnostics, tail: a.StderrTail}
		case wire.TaskState_TASK_STATE_SUCCEEDED:
			past.State, past.Node = tracker.Succeeded, a.OutputNode(recovery.Departures)
			past.Result = &tracker.Result{Counters: a.Counters.Packed(), Parts: convert(a.Parts, partFromWire), Digest: a.Digest}
			past.Gone = past.Node == "" && !a.Ref.Reduce && l.Reduces > 0
			for _, part := range past.Result.Parts {
				past.Gone = past.Gone || !staging.Holds(part)
			}
		}
		l.earlierTimes.Add(wire.TimesOf(a.Times))
		l.session.Record(a)
		earlier = append(earlier, past)
	}
	return earlier
}
