package rest

import (
	"math"
	"net/http"
	"strings"

	"github.com/gorilla/mux"

	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

func isJob(a *wire.Application) bool { return a.Spec.Type == wire.TypeMapReduce }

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
// and for a finished job in a list.
func jobOf(r *http.Request, s *wire.ApplicationStatus) object {
	a := appOf(r, s)
	job := object{
		"id": ids.JobOf(a.ID), "name": a.Name, "user": a.User, "queue": a.Queue, "state": jobState(s.Application), "diagnostics": a.Diagnostics,
		"submitTime": a.Started, "startTime": a.Launched, "finishTime": a.Finished, "elapsedTime": a.Elapsed, "uberized": false,
	}
	if report := s.Report.GetJob(); report != nil {
		for name, phase := range map[string]*wire.PhaseReport{"map": report.Maps, "reduce": report.Reduces} {
			running, pending := phase.GetRunning(), phase.GetTasks()-phase.GetDone()-phase.GetRunning()
			if s.Application.Over() {
				running, pending = 0, 0
			}
			job[name+"Progress"], job[name+"sTotal"], job[name+"sCompleted"] = percent(phase.GetProgress()), phase.GetTasks(), phase.GetDone()
			job[name+"sRunning"], job[name+"sPending"] = running, pending
			title := strings.ToUpper(name[:1]) + name[1:]
			job["failed"+title+"Attempts"], job["killed"+title+"Attempts"] = phase.GetFailedAttempts(), phase.GetKilledAttempts()
			job["successful"+title+"Attempts"], job["running"+title+"Attempts"], job["avg"+title+"Time"] = phase.GetDone(), running, phase.GetMeanMs()
		}
		job["stageTimes"] = stageTimesOf(report.Times)
	}
	return job
}

// stageTimes are in milliseconds.
type stageTimes struct {
	Reading  float64 `json:"reading"`
	Mapping  float64 `json:"mapping"`
	Spilling float64 `json:"spilling"`
	Fetching float64 `json:"fetching"`
	Reducing float64 `json:"reducing"`
	Writing  float64 `json:"writing"`
}

func stageTimesOf(micros []int64) stageTimes {
	times := wire.TimesOf(micros)
	of := func(stage counters.Stage) float64 { return float64(times[stage].Microseconds()) / 1000 }
	return stageTimes{of(counters.Reading), of(counters.Mapping), of(counters.Spilling), of(counters.Fetching), of(counters.Reducing), of(counters.Writing)}
}

func masterInfo(r *http.Request, s *wire.ApplicationStatus) (any, error) {
	a := appOf(r, s)
	if !isJob(s.Application) {
		return nil, notFound("%s is not a MapReduce job", a.ID)
	}
	return object{"info": object{"appId": a.ID, "name": a.Name, "user": a.User, "startedOn": a.Started, "elapsedTime": a.Elapsed}}, nil
}

func (a api) jobs(r *http.Request) (any, error) {
	q := a.queryOf(r)
	states, shared, limit := q.choice(jobStates, "state"), q.filter(), q.number("limit", 1, math.MaxInt32)
	matches := func(a *wire.Application) bool { return isJob(a) && shared(a) && states.allows(jobState(a)) }
	var list []*wire.ApplicationStatus
	if q.err != nil {
		return nil, q.err
	} else if mux.Vars(r)["app"] == "" {
		list = a.Applications(r.Context(), matches, limit)
	} else if status, err := a.find(r); err != nil {
		return nil, err
	} else if matches(status.Application) {
		list = append(list, status)
	}
	var jobs []object
	for _, s := range list {
		jobs = append(jobs, jobOf(r, s))
	}
	return daemon.List("jobs", "job", jobs), nil
}

// counterGroups lists counters by group, each with the fields that values gives it.
func counterGroups(set counters.Set, values func(counters.Key) object) any {
	type group struct {
		Name     string   `json:"counterGroupName"`
		Title    string   `json:"displayName"`
		Counters []object `json:"counter"`
	}
	groups := []*group{}
	for _, key := range set.Keys() {
		groupTitle, title := key.Titles()
		if len(groups) == 0 || groups[len(groups)-1].Name != key.Group {
			groups = append(groups, &group{Name: key.Group, Title: strings.TrimSpace(groupTitle)})
		}
		last, counter := groups[len(groups)-1], values(key)
		counter["name"], counter["displayName"] = key.Name, strings.TrimSpace(title)
		last.Counters = append(last.Counters, counter)
	}
	return groups
}

func (a api) jobCounters(r *http.Request, s *wire.ApplicationStatus) (any, error) {
	job := s.Report.GetJob()
	total, maps, reduces := wire.CounterSet(job.GetCounters()), job.GetMapCounters().Packed().Unpack(), job.GetReduceCounters().Packed().Unpack()
	return object{"jobCounters": object{"id": ids.JobOf(s.Application.Id), "counterGroup": counterGroups(total, func(key counters.Key) object {
		return object{"totalCounterValue": total[key], "mapCounterValue": maps[key], "reduceCounterValue": reduces[key]}
	})}}, a.May(r.Context(), "read the counters of", s.Application.Id)
}

func (a api) jobSettings(r *http.Request, s *wire.ApplicationStatus) (any, error) {
	settings, err := a.Settings(r.Context(), s.Application.Id)
	properties := []object{}
	for _, s := range settings {
		properties = append(properties, object{"name": string(s.Key), "value": string(s.Value), "source": []string{string(s.Source)}})
	}
	return object{"conf": object{"path": wire.SpecFile, "property": properties}}, err
}
