package rest

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

const maxBody = 64 << 10

type app struct {
	ID          string   `json:"id"`
	User        string   `json:"user"`
	Name        string   `json:"name"`
	Queue       string   `json:"queue"`
	State       string   `json:"state"`
	FinalStatus string   `json:"finalStatus"`
	Progress    float64  `json:"progress"`
	Diagnostics string   `json:"diagnostics"`
	Cluster     int64    `json:"clusterId"`
	Type        string   `json:"applicationType"`
	Tags        string   `json:"applicationTags"`
	Priority    int32    `json:"priority"`
	Started     int64    `json:"startedTime"`
	Launched    int64    `json:"launchTime"`
	Finished    int64    `json:"finishedTime"`
	Elapsed     int64    `json:"elapsedTime"`
	MemoryMB    int64    `json:"allocatedMB"`
	VCores      int64    `json:"allocatedVCores"`
	Containers  int32    `json:"runningContainers"`
	TrackingUI  string   `json:"trackingUI"`
	TrackingURL string   `json:"trackingUrl"`
	Unmanaged   bool     `json:"unmanagedApplication"`
	Aggregation string   `json:"logAggregationStatus"`
	MasterLogs  string   `json:"amContainerLogs,omitempty"`
	Timeouts    object   `json:"timeouts,omitempty"`
	Waiting     string   `json:"waiting,omitempty"`
	Limited     string   `json:"limited,omitempty"`
	QueuePath   string   `json:"queuePath"`
	Preempted   int32    `json:"numNonAMContainerPreempted"`
	PreemptedAM int32    `json:"numAMContainerPreempted"`
	Access      string   `json:"access,omitempty"`
	Warnings    []string `json:"warnings,omitempty"`
	Driver      string   `json:"driver,omitempty"`
	Submitted   []string `json:"submitted,omitempty"`
}

func appOf(r *http.Request, s *wire.ApplicationStatus) app {
	a := s.Application
	view := app{
		ID: a.Id, User: a.User, Name: a.Spec.Name, Queue: a.Spec.Queue, State: a.State.Name(), FinalStatus: a.FinalStatus.Name(),
		Progress: percent(s.Report.GetProgress()), Diagnostics: cmp.Or(a.Diagnostics, s.Waiting), Type: a.Spec.Type,
		Started: a.Submitted, Finished: a.Finished, Elapsed: elapsed(a),
		MemoryMB: s.Allocated.GetMemoryMb(), VCores: s.Allocated.GetVcores(), Containers: s.Containers, Waiting: s.Waiting,
		Tags: strings.Join(a.Spec.Tags, ","), TrackingUI: "ApplicationMaster", TrackingURL: siteOf(r) + "/cluster/app/" + a.Id,
		Warnings: s.Report.GetNotices(), Driver: a.Parent, Submitted: a.Children, Aggregation: "DISABLED", Timeouts: timeoutsOf(a),
		QueuePath: a.Queue, Priority: a.Priority, Limited: s.Limited, Preempted: a.PreemptedWorkers, PreemptedAM: a.PreemptedMasters,
	}
	if view.Cluster, _, _ = ids.ParseApplication(a.Id); len(a.Attempts) > 0 {
		view.Launched, view.MasterLogs = a.Attempts[0].Started, logURL(r, ids.Container(a.Id, len(a.Attempts), 1))
	}
	if a.Over() {
		view.Progress, view.MemoryMB, view.VCores, view.Containers, view.TrackingUI = 100, -1, -1, -1, "History"
	}
	return view
}

// percent is from 0 to 100 whatever a master, which is a user's code, reports.
func percent(fraction float64) float64 {
	if fraction > 0 {
		return 100 * min(fraction, 1)
	}
	return 0
}

func elapsed(a *wire.Application) int64 {
	return max(cmp.Or(a.Finished, time.Now().UnixMilli())-a.Submitted, 0)
}

func stateOf(_ *http.Request, s *wire.ApplicationStatus) (any, error) {
	return object{"state": s.Application.State.Name()}, nil
}

// appFilter reads the filters of applications.
func (q *query) appFilter() func(*wire.Application) bool {
	states, outcomes := q.choice(appStates, "states", "state"), q.choice(finalStatuses, "finalStatus")
	types, tags, shared := q.choice(nil, "applicationTypes"), q.choice(nil, "applicationTags"), q.filter()
	return func(a *wire.Application) bool {
		return shared(a) && (len(states) == 0 || states.allows(a.State.Name())) && (len(outcomes) == 0 || outcomes.allows(a.FinalStatus.Name())) &&
			types.allows(a.Spec.Type) && (len(tags) == 0 || slices.ContainsFunc(a.Spec.Tags, tags.allows))
	}
}

// deselected reads the fields to leave out. Of those that YARN allows, Bobbin has only timeouts.
func (q *query) deselected() choice {
	return q.choice(strings.Fields("RESOURCEREQUESTS TIMEOUTS APPNODELABELEXPRESSION AMNODELABELEXPRESSION RESOURCEINFO"), "deSelects")
}

func appsOf(r *http.Request, without choice, list ...*wire.ApplicationStatus) []app {
	apps := make([]app, len(list))
	for i, s := range list {
		if apps[i] = appOf(r, s); without["TIMEOUTS"] {
			apps[i].Timeouts = nil
		}
	}
	return apps
}

func (a api) oneApp(r *http.Request, s *wire.ApplicationStatus) (any, error) {
	q := query{Values: r.URL.Query()}
	view := appsOf(r, q.deselected(), s)[0]
	view.Access = a.Access(r.Context(), view.ID)
	return object{"app": view}, q.err
}

func (a api) apps(r *http.Request) (any, error) {
	q := a.queryOf(r)
	matches, limit, without := q.appFilter(), q.number("limit", 1, math.MaxInt32), q.deselected()
	if q.err != nil {
		return nil, q.err
	}
	return daemon.List("apps", "app", appsOf(r, without, a.Applications(r.Context(), matches, limit)...)), nil
}

// search gives a page of applications, the newest first.
func (a api) search(r *http.Request) (any, error) {
	q := a.queryOf(r)
	matches, words := q.appFilter(), strings.Fields(strings.ToLower(q.Get("search")))
	offset, limit := q.page()
	if q.err != nil {
		return nil, q.err
	}
	total := 0
	list := a.Applications(r.Context(), func(a *wire.Application) bool {
		lacks := func(word string) bool {
			return !strings.Contains(a.Id, strings.TrimPrefix(word, "job_")) && !strings.Contains(strings.ToLower(a.Spec.Name), word) && !strings.Contains(strings.ToLower(a.User), word)
		}
		if !matches(a) || slices.ContainsFunc(words, lacks) {
			return false
		}
		total++
		return total > offset && total-offset <= limit
	}, math.MaxInt32)
	slices.Reverse(list)
	return object{"total": total, "apps": appsOf(r, nil, list...)}, nil
}

func (a api) statistics(r *http.Request) (any, error) {
	q := query{Values: r.URL.Query()}
	states, types := q.choice(appStates, "states"), q.choice(nil, "applicationTypes")
	if len(types) > 1 {
		return nil, badRequest("applicationTypes: give at most one")
	}
	counts := map[string]int{}
	a.Applications(r.Context(), func(a *wire.Application) bool {
		if types.allows(a.Spec.Type) {
			counts[a.State.Name()]++
		}
		return false
	}, 1)
	var items []object
	for _, name := range states.or(appStates...) {
		items = append(items, object{"state": name, "type": strings.ToLower(types.or("*")[0]), "count": counts[name]})
	}
	return daemon.List("appStatInfo", "statItem", items), q.err
}

// wantsKill reads the body that asks for a state, of which only KILLED and the present one can be had.
func wantsKill(r *http.Request, now string) (kill bool, reason string, err error) {
	var wanted struct {
		State       string `json:"state"`
		Diagnostics string `json:"diagnostics"`
	}
	if err = readJSON(r, maxBody, `{"state":"KILLED"}`, &wanted); err == nil && wanted.State != "KILLED" && wanted.State != now {
		err = badRequest("state: only KILLED can be asked for, and not %.80q", wanted.State)
	}
	return err == nil && wanted.State == "KILLED", wanted.Diagnostics, err
}

// kill answers 200, and never YARN's 202, since a kill takes effect as it is committed.
func (a api) kill(r *http.Request, s *wire.ApplicationStatus) (any, error) {
	kill, reason, err := wantsKill(r, s.Application.State.Name())
	if kill {
		s, err = a.Kill(r.Context(), &wire.KillRequest{Application: s.Application.Id, Reason: reason})
	}
	if err != nil {
		return nil, err
	}
	return stateOf(r, s)
}
