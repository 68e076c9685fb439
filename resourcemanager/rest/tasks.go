package rest

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/gorilla/mux"

	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A taskSet is a job with those of its task attempts that a path names.
type taskSet struct {
	*http.Request
	*wire.ApplicationStatus
	job      ids.Job
	now      int64
	attempts []*wire.TaskAttempt
	task     ids.Task
	urls     map[string]string
}

const (
	running   = wire.TaskState_TASK_STATE_RUNNING
	succeeded = wire.TaskState_TASK_STATE_SUCCEEDED
)

// maxTasks bounds the tasks that are listed for a phase, whatever a master, which is a user's code, reports.
const maxTasks = 1 << 20

func (t *taskSet) count(phase ids.Phase) int {
	report := map[ids.Phase]*wire.PhaseReport{ids.Map: t.Report.GetJob().GetMaps(), ids.Reduce: t.Report.GetJob().GetReduces()}[phase]
	return min(max(int(report.GetTasks()), 0), maxTasks)
}

func (a api) aboutTasks(view func(*taskSet) (any, error)) func(*http.Request) (any, error) {
	return a.about(func(r *http.Request, s *wire.ApplicationStatus) (_ any, err error) {
		t := &taskSet{Request: r, ApplicationStatus: s, job: ids.JobOf(s.Application.Id), now: time.Now().UnixMilli(), urls: a.WebURLs(r.Context())}
		if t.attempts, err = a.Attempts(r.Context(), s.Application.Id); err == nil {
			err = t.narrow(mux.Vars(r)["task"], mux.Vars(r)["attempt"])
		}
		if err != nil {
			return nil, err
		}
		return view(t)
	})
}

func (t *taskSet) narrow(task, attempt string) (err error) {
	if task == "" {
		return nil
	}
	var application string
	if application, t.task, err = ids.ParseTask(wire.Text(task, 80)); err != nil {
		return badRequest("%w", err)
	} else if application != t.Application.Id || t.task.Index >= t.count(t.task.Phase) {
		return notFound("%s has no task %s", t.job, task)
	}
	if t.attempts = slices.DeleteFunc(t.attempts, func(a *wire.TaskAttempt) bool { return a.Ref.ID().Task != t.task }); attempt == "" {
		return nil
	}
	application, id, err := ids.ParseAttempt(wire.Text(attempt, 80))
	if err != nil {
		return badRequest("%w", err)
	}
	if t.attempts = slices.DeleteFunc(t.attempts, func(a *wire.TaskAttempt) bool { return a.Ref.ID() != id }); len(t.attempts) == 0 || application != t.Application.Id {
		return notFound("%s has no attempt %s", task, attempt)
	}
	return nil
}

var typeNames = map[ids.Phase]string{ids.Map: "MAP", ids.Reduce: "REDUCE"}

// phases reads the parameter type.
func (t *taskSet) phases() ([]ids.Phase, error) {
	switch typed := t.URL.Query().Get("type"); typed {
	case "":
		return []ids.Phase{ids.Map, ids.Reduce}, nil
	case "m", "r":
		return []ids.Phase{ids.Phase(typed[0])}, nil
	default:
		return nil, badRequest("type: %.80q is not m or r", typed)
	}
}

// A run is what a task and an attempt have in common.
type run struct {
	ID       string  `json:"id"`
	Type     string  `json:"type"`
	State    string  `json:"state"`
	Progress float64 `json:"progress"`
	Started  int64   `json:"startTime"`
	Finished int64   `json:"finishTime"`
	Elapsed  int64   `json:"elapsedTime"`
}

type task struct {
	run
	Successful string `json:"successfulAttempt"`
}

func (t *taskSet) elapsed(a *wire.TaskAttempt) int64 {
	return max(cmp.Or(a.Finished, t.now)-a.Started, 0)
}

// decisive returns the attempt that stands for its task: the furthest that runs, or else the last success, or else the last.
func decisive(attempts []*wire.TaskAttempt) (best *wire.TaskAttempt) {
	rank := map[wire.TaskState]int{running: 2, succeeded: 1}
	for _, a := range attempts {
		if best == nil || rank[a.State] >= rank[best.State] && (best.State != running || a.Progress > best.Progress) {
			best = a
		}
	}
	return best
}

func (t *taskSet) taskOf(id ids.Task, attempts []*wire.TaskAttempt) task {
	view := task{ID: t.job.Task(id), Type: typeNames[id.Phase], State: "SCHEDULED"}
	a := decisive(attempts)
	switch {
	case a == nil && t.Application.Over():
		view.State = "KILLED"
	case a != nil && (a.State <= succeeded || t.Application.Over()):
		view.State, view.Progress, view.Started, view.Finished = a.State.Name(), percent(a.Progress), attempts[0].Started, a.Finished
		if view.Elapsed = max(cmp.Or(a.Finished, t.now)-view.Started, 0); a.State == succeeded {
			view.Successful = t.job.Attempt(a.Ref.ID())
		}
	}
	return view
}

func tasks(t *taskSet) (any, error) {
	phases, err := t.phases()
	var list []task
	left := t.attempts
	for _, phase := range phases {
		list = slices.Grow(list, t.count(phase))
		for i := range t.count(phase) {
			first, n := ids.Attempt{Phase: phase, Index: i}, 0
			for len(left) > 0 && left[0].Ref.ID().Compare(first) < 0 {
				left = left[1:]
			}
			for n < len(left) && left[n].Ref.ID().Task == first.Task {
				n++
			}
			list = append(list, t.taskOf(first.Task, left[:n]))
		}
	}
	return daemon.List("tasks", "task", list), err
}

func oneTask(t *taskSet) (any, error) { return object{"task": t.taskOf(t.task, t.attempts)}, nil }

type attempt struct {
	run
	Status      string     `json:"status"`
	Rack        string     `json:"rack"`
	Node        string     `json:"nodeId"`
	NodeWeb     string     `json:"nodeHttpAddress"`
	Container   string     `json:"assignedContainerId"`
	Diagnostics string     `json:"diagnostics"`
	Stderr      string     `json:"stderrTail,omitempty"`
	Speculative bool       `json:"speculative"`
	Stages      stageTimes `json:"stageTimes"`
	*reduceTimes
}

type reduceTimes struct {
	ShuffleFinished int64 `json:"shuffleFinishTime"`
	MergeFinished   int64 `json:"mergeFinishTime"`
	Shuffle         int64 `json:"elapsedShuffleTime"`
	Merge           int64 `json:"elapsedMergeTime"`
	Reduce          int64 `json:"elapsedReduceTime"`
}

func (t *taskSet) attemptOf(a *wire.TaskAttempt) attempt {
	id := a.Ref.ID()
	view := attempt{
		run:    run{t.job.Attempt(id), typeNames[id.Phase], a.State.Name(), percent(a.Progress), a.Started, a.Finished, t.elapsed(a)},
		Status: cmp.Or(a.Status, counters.Stage(a.Stage).String()), Rack: rack, Node: a.NodeAddress, NodeWeb: hostOf(t.urls[a.NodeAddress]),
		Container: ids.Container(t.Application.Id, int(a.Master), a.Container), Diagnostics: a.Diagnostics, Stderr: a.StderrTail,
		Speculative: a.Speculative, Stages: stageTimesOf(a.Times),
	}
	if s := view.Stages; id.Phase == ids.Reduce {
		view.reduceTimes = &reduceTimes{Shuffle: int64(s.Fetching), Merge: int64(s.Spilling), Reduce: int64(s.Reducing + s.Writing)}
		if s.Reducing > 0 {
			view.ShuffleFinished, view.MergeFinished = a.Started+view.Shuffle, a.Started+view.Shuffle+view.Merge
		}
	}
	return view
}

func (t *taskSet) attemptsOf(attempts []*wire.TaskAttempt) []attempt {
	list := make([]attempt, len(attempts))
	for i, a := range attempts {
		list[i] = t.attemptOf(a)
	}
	return list
}

func taskAttempts(t *taskSet) (any, error) {
	return daemon.List("taskAttempts", "taskAttempt", t.attemptsOf(t.attempts)), nil
}

func oneAttempt(t *taskSet) (any, error) {
	return object{"taskAttempt": t.attemptOf(t.attempts[0])}, nil
}

func attemptState(t *taskSet) (any, error) { return object{"state": t.attempts[0].State.Name()}, nil }

func (a api) killAttempt(t *taskSet) (any, error) {
	target := t.attempts[0]
	kill, _, err := wantsKill(t.Request, target.State.Name())
	if kill {
		err = a.May(t.Context(), "kill the tasks of", t.Application.Id)
	}
	if err != nil || !kill || target.State != running {
		return object{"state": target.State.Name()}, err
	}
	found, err := a.ProbeJob(t.Context(), &wire.ProbeRequest{Application: t.Application.Id, Probe: &wire.Probe{Kind: wire.Probe_KIND_KILL, Attempt: target.Ref}})
	if len(found.GetFindings()) == 0 { // it has just ended, and the next look will say how
		return object{"state": target.State.Name()}, err
	}
	return object{"state": "KILLED"}, nil
}

func (a api) countersOf(t *taskSet, outer, id, inner string) (any, error) {
	set := decisive(t.attempts).GetCounters().Packed().Unpack()
	groups := counterGroups(set, func(key counters.Key) object { return object{"value": set[key]} })
	return object{outer: object{"id": id, inner: groups}}, a.May(t.Context(), "read the counters of", t.Application.Id)
}

func (a api) taskCounters(t *taskSet) (any, error) {
	return a.countersOf(t, "jobTaskCounters", t.job.Task(t.task), "taskCounterGroup")
}

func (a api) attemptCounters(t *taskSet) (any, error) {
	return a.countersOf(t, "jobTaskAttemptCounters", t.job.Attempt(t.attempts[0].Ref.ID()), "taskAttemptCounterGroup")
}
