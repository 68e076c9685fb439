package rest

import (
	"net/http"

	"github.com/gorilla/mux"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

func isJob(s *wire.ApplicationStatus) bool { return s.Application.Spec.Type == wire.TypeMapReduce }

func jobState(a *wire.Application) string {
	switch {
	case a.Over():
		return a.FinalStatus.Name()
	case a.State == wire.ApplicationState_APPLICATION_STATE_RUNNING:
		return "RUNNING"
	}
	return "NEW"
}

// jobOf has no counts of tasks while there is no report: before a master's first,
// after a kill, and for a finished job in a list.
func jobOf(s *wire.ApplicationStatus) object {
	a := appOf(s)
	job := object{
		"id": ids.JobOf(a.ID), "name": a.Name, "user": a.User, "queue": a.Queue, "state": jobState(s.Application), "diagnostics": a.Diagnostics,
		"submitTime": a.Started, "startTime": a.Launched, "finishTime": a.Finished, "elapsedTime": a.Elapsed, "uberized": false,
	}
	if report := s.Report.GetJob(); report != nil {
		for name, phase := range map[string]*wire.PhaseReport{"map": report.Maps, "reduce": report.Reduces} {
			running := phase.GetRunning()
			if s.Application.Over() {
				running = 0
			}
			job[name+"Progress"], job[name+"sTotal"], job[name+"sCompleted"] = percent(phase.GetProgress()), phase.GetTasks(), phase.GetDone()
			job[name+"sRunning"], job[name+"sPending"] = running, phase.GetTasks()-phase.GetDone()-running
		}
	}
	return job
}

func (a api) jobs(r *http.Request) (any, error) {
	var all []*wire.ApplicationStatus
	if mux.Vars(r)["app"] == "" {
		all = a.Applications(r.Context())
	} else if status, err := a.find(r); err != nil {
		return nil, err
	} else {
		all = append(all, status)
	}
	q := query{Values: r.URL.Query()}
	states := q.choice(jobStates, "state")
	var jobs []object
	for _, s := range q.pick(all, func(s *wire.ApplicationStatus) bool { return isJob(s) && states.allows(jobState(s.Application)) }) {
		jobs = append(jobs, jobOf(s))
	}
	return list("jobs", "job", jobs), q.err
}

func jobAttempts(s *wire.ApplicationStatus) any {
	return list("jobAttempts", "jobAttempt", attemptsOf(s.Application))
}

// ownJob answers with a view of what only a job's owner may read.
func (a api) ownJob(view func(*wire.ApplicationStatus, []*wire.Setting) any) func(*http.Request) (any, error) {
	return func(r *http.Request) (any, error) {
		id, err := applicationID(r)
		if err != nil {
			return nil, err
		}
		status, settings, err := a.Job(r.Context(), id)
		if err != nil {
			return nil, err
		}
		return view(status, settings), nil
	}
}

func jobCounters(s *wire.ApplicationStatus, _ []*wire.Setting) any {
	type group struct {
		Name     string   `json:"counterGroupName"`
		Counters []object `json:"counter"`
	}
	set, groups := wire.CounterSet(s.Report.GetJob().GetCounters()), []*group{}
	for _, key := range set.Keys() {
		if len(groups) == 0 || groups[len(groups)-1].Name != key.Group {
			groups = append(groups, &group{Name: key.Group})
		}
		last := groups[len(groups)-1]
		last.Counters = append(last.Counters, object{"name": key.Name, "totalCounterValue": set[key]})
	}
	return object{"jobCounters": object{"id": ids.JobOf(s.Application.Id), "counterGroup": groups}}
}

func jobSettings(_ *wire.ApplicationStatus, settings []*wire.Setting) any {
	properties := []object{}
	for _, s := range settings {
		properties = append(properties, object{"name": string(s.Key), "value": string(s.Value), "source": []string{string(s.Source)}})
	}
	return object{"conf": object{"property": properties}}
}
