package rest

import (
	"errors"
	"net"
	"net/http"
	"regexp"
	"time"

	"github.com/gorilla/mux"

	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

func logURL(r *http.Request, container string) string {
	return siteOf(r) + "/ws/v1/bobbin/containers/" + container + "/logs/stderr"
}

// masters lists an application's attempts, under YARN's names or MapReduce's.
func (a api) masters(outer, inner string) appView {
	return func(r *http.Request, s *wire.ApplicationStatus) (any, error) {
		var attempts []object
		urls := a.WebURLs(r.Context())
		for i, attempt := range s.Application.Attempts {
			container := ids.Container(s.Application.Id, i+1, 1)
			attempts = append(attempts, object{
				"id": i + 1, "appAttemptId": ids.AppAttempt(s.Application.Id, i+1), "startTime": attempt.Started, "finishedTime": attempt.Finished,
				"containerId": container, "nodeId": attempt.NodeAddress, "nodeHttpAddress": hostOf(urls[attempt.NodeAddress]),
				"logsLink": logURL(r, container), "diagnostics": attempt.Diagnostics,
			})
		}
		return daemon.List(outer, inner, attempts), nil
	}
}

var appAttemptID = regexp.MustCompile(`^appattempt(_\d{1,18}){3}$`)

// masterNumber returns the attempt that the path names, from 1.
func masterNumber(r *http.Request, app *wire.Application) (int, error) {
	id := mux.Vars(r)["appattempt"]
	if !appAttemptID.MatchString(id) {
		return 0, badRequest("%.80q is not an ID such as %s", id, ids.AppAttempt(app.Id, 1))
	}
	for n := 1; n <= len(app.Attempts); n++ {
		if id == ids.AppAttempt(app.Id, n) {
			return n, nil
		}
	}
	return 0, notFound("%s has no attempt %s", app.Id, id)
}

func (api) master(r *http.Request, s *wire.ApplicationStatus) (any, error) {
	app := s.Application
	n, err := masterNumber(r, app)
	if err != nil {
		return nil, err
	}
	attempt, state := app.Attempts[n-1], app.State.Name()
	switch {
	case n < len(app.Attempts) || attempt.Finished != 0 && !app.Over():
		state = "FAILED"
	case app.State == wire.ApplicationState_APPLICATION_STATE_ACCEPTED:
		state = "LAUNCHED"
	}
	host, _, _ := net.SplitHostPort(attempt.NodeAddress)
	return object{
		"appAttemptId": ids.AppAttempt(app.Id, n), "appAttemptState": state, "host": host, "amContainerId": ids.Container(app.Id, n, 1),
		"trackingUrl": appOf(r, s).TrackingURL, "diagnosticsInfo": attempt.Diagnostics,
	}, nil
}

// containers lists those of an attempt that hold room, or gives the one that the path names.
func (a api) containers(r *http.Request, s *wire.ApplicationStatus) (any, error) {
	n, err := masterNumber(r, s.Application)
	if err != nil {
		return nil, err
	}
	wanted, one := mux.Vars(r)["container"]
	if _, _, err := ids.ParseContainer(wire.Text(wanted, 80)); one && err != nil {
		return nil, badRequest("%w", err)
	}
	live, err := a.Containers(r.Context(), s.Application.Id)
	var containers []object
	for _, c := range live {
		if _, attempt, _ := ids.ParseContainer(c.ID); attempt == n && (!one || c.ID == wanted) {
			containers = append(containers, object{
				"containerId": c.ID, "containerState": "RUNNING", "assignedNodeId": c.Node.Address, "nodeId": c.Node.Address, "nodeHttpAddress": c.Node.WebUrl,
				"allocatedMB": c.Size.MemoryMB, "allocatedVCores": c.Size.VCores, "priority": 0, "containerExitStatus": wire.ExitNotStarted, "diagnosticsInfo": "",
				"startedTime": c.Started, "finishedTime": 0, "elapsedTime": max(time.Now().UnixMilli()-c.Started, 0), "logUrl": logURL(r, c.ID),
			})
		}
	}
	switch {
	case !one || err != nil:
		return daemon.List("containers", "container", containers), err
	case len(containers) == 0:
		return nil, notFound("that attempt has no container %.80q running", wanted)
	}
	return object{"container": containers[0]}, nil
}

var errEnough = errors.New("there are more")

// logs lists an application's logs, up to a page of them.
func (a api) logs(r *http.Request, s *wire.ApplicationStatus) (any, error) {
	logs, missing, cut := []object{}, []object{}, false
	err := a.ReadLogs(r.Context(), &wire.LogsRequest{Application: s.Application.Id, Size: 1}, func(c *wire.LogChunk) error {
		switch cut = len(logs) == maxPage; {
		case cut:
			return errEnough
		case c.Missing != "":
			missing = append(missing, object{"node": c.NodeAddress, "reason": c.Missing})
		default:
			logs = append(logs, object{"container": c.Container, "label": c.Label, "node": c.NodeAddress, "file": c.File, "size": c.Length, "modified": c.Modified})
		}
		return nil
	})
	if cut {
		err = nil
	}
	return object{"logs": logs, "missing": missing, "more": cut}, err
}

func (a api) log(w http.ResponseWriter, r *http.Request) {
	daemon.ReplyLog(w, r, func(request *wire.LogsRequest, send func(*wire.LogChunk) error) error {
		return a.ReadLogs(r.Context(), request, send)
	})
}
