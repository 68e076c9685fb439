package rest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

const maxBody = 64 << 10

type app struct {
	ID          string  `json:"id"`
	User        string  `json:"user"`
	Name        string  `json:"name"`
	Queue       string  `json:"queue"`
	State       string  `json:"state"`
	FinalStatus string  `json:"finalStatus"`
	Progress    float64 `json:"progress"`
	Diagnostics string  `json:"diagnostics"`
	Cluster     int64   `json:"clusterId"`
	Type        string  `json:"applicationType"`
	Tags        string  `json:"applicationTags"`
	Priority    int     `json:"priority"`
	Started     int64   `json:"startedTime"`
	Launched    int64   `json:"launchTime"`
	Finished    int64   `json:"finishedTime"`
	Elapsed     int64   `json:"elapsedTime"`
	MemoryMB    int64   `json:"allocatedMB"`
	VCores      int64   `json:"allocatedVCores"`
	Containers  int32   `json:"runningContainers"`
	Waiting     string  `json:"waiting,omitempty"`
}

func appOf(s *wire.ApplicationStatus) app {
	a := s.Application
	view := app{
		ID: a.Id, User: a.User, Name: a.Spec.Name, Queue: a.Spec.Queue, State: a.State.Name(), FinalStatus: a.FinalStatus.Name(),
		Progress: percent(s.Report.GetProgress()), Diagnostics: cmp.Or(a.Diagnostics, s.Waiting), Type: a.Spec.Type,
		Started: a.Submitted, Finished: a.Finished, Elapsed: elapsed(a),
		MemoryMB: s.Allocated.GetMemoryMb(), VCores: s.Allocated.GetVcores(), Containers: s.Containers, Waiting: s.Waiting,
	}
	if view.Cluster, _, _ = ids.ParseApplication(a.Id); len(a.Attempts) > 0 {
		view.Launched = a.Attempts[0].Started
	}
	if a.Over() {
		view.Progress, view.MemoryMB, view.VCores, view.Containers = 100, -1, -1, -1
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

func stateOf(s *wire.ApplicationStatus) any { return object{"state": s.Application.State.Name()} }

func (a api) apps(r *http.Request) (any, error) {
	q := query{Values: r.URL.Query()}
	states, outcomes := q.choice(appStates, "states", "state"), q.choice(finalStatuses, "finalStatus")
	types, tags := q.choice(nil, "applicationTypes"), q.choice(nil, "applicationTags")
	var apps []app
	for _, s := range q.pick(a.Applications(r.Context()), func(s *wire.ApplicationStatus) bool {
		a := s.Application
		return states.allows(a.State.Name()) && outcomes.allows(a.FinalStatus.Name()) && types.allows(a.Spec.Type) && len(tags) == 0
	}) {
		apps = append(apps, appOf(s))
	}
	return list("apps", "app", apps), q.err
}

func (a api) statistics(r *http.Request) (any, error) {
	q := query{Values: r.URL.Query()}
	states, types := q.choice(appStates, "states"), q.choice(nil, "applicationTypes")
	if len(types) > 1 {
		return nil, badRequest("applicationTypes: give at most one")
	}
	counts := map[string]int{}
	for _, s := range a.Applications(r.Context()) {
		if types.allows(s.Application.Spec.Type) {
			counts[s.Application.State.Name()]++
		}
	}
	var items []object
	for _, name := range states.or(appStates...) {
		items = append(items, object{"state": name, "type": strings.ToLower(types.or("*")[0]), "count": counts[name]})
	}
	return list("appStatInfo", "statItem", items), q.err
}

func attemptsOf(a *wire.Application) (attempts []object) {
	for i, attempt := range a.Attempts {
		attempts = append(attempts, object{
			"id": i + 1, "appAttemptId": fmt.Sprintf("appattempt%s_%06d", strings.TrimPrefix(a.Id, "application"), i+1),
			"startTime": attempt.Started, "finishedTime": attempt.Finished,
			"containerId": ids.Container(a.Id, i+1, 1), "nodeId": attempt.NodeAddress, "diagnostics": attempt.Diagnostics,
		})
	}
	return attempts
}

func appAttempts(s *wire.ApplicationStatus) any {
	return list("appAttempts", "appAttempt", attemptsOf(s.Application))
}

// kill answers 200, and never YARN's 202, since a kill takes effect as it is committed.
func (a api) kill(w http.ResponseWriter, r *http.Request) {
	var wanted struct{ State, Diagnostics string }
	status, err := a.find(r)
	if err != nil {
		daemon.Refuse(w, err)
		return
	}
	err = json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody)).Decode(&wanted)
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		err = rpc.Errorf(connect.CodeResourceExhausted, "the body may not pass %d KiB", maxBody>>10)
	case err != nil:
		err = badRequest(`the body is not JSON such as {"state":"KILLED"}: %w`, err)
	case wanted.State == "KILLED":
		status, err = a.Kill(r.Context(), status.Application.Id, wanted.Diagnostics)
	case wanted.State != status.Application.State.Name():
		err = badRequest("state: only KILLED can be asked for, and not %.80q", wanted.State)
	}
	if err != nil {
		daemon.Refuse(w, err)
		return
	}
	daemon.Reply(w, http.StatusOK, stateOf(status))
}
