// Package rest gives a cluster's state the paths and shapes of YARN's and
// MapReduce's REST APIs. It keeps nothing and decides no one's rights: the Cluster
// knows the caller from the context. A field that Bobbin does not measure is left
// out, and never made up. Its Go API is not stable.
package rest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"connectrpc.com/connect"
	"github.com/gorilla/mux"

	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// A Cluster is what the leader shows to one caller.
type Cluster interface {
	Overview(context.Context) Overview
	Nodes(context.Context) []*wire.NodeStatus
	Applications(context.Context) []*wire.ApplicationStatus
	Application(ctx context.Context, id string) (*wire.ApplicationStatus, error)
	// Watch sends the status whenever it changes, until the application ends.
	Watch(ctx context.Context, id string, send func(*wire.ApplicationStatus) error) error
	Kill(ctx context.Context, id, reason string) (*wire.ApplicationStatus, error)
	// Job is Application for its owner or an admin, with the job's settings.
	Job(ctx context.Context, id string) (*wire.ApplicationStatus, []*wire.Setting, error)
}

// An Overview is the whole cluster in figures.
type Overview struct {
	// Capacity is that of the nodes that are running.
	Capacity, Allocated, Pending  state.Size
	Containers, PendingContainers int
	Applications                  map[wire.ApplicationState]int
	Nodes                         map[wire.NodeState]int
}

type api struct{ Cluster }

type object = map[string]any

// Routes adds every path that only the leader can answer.
func Routes(router *mux.Router, cluster Cluster) {
	a := api{cluster}
	get := func(path string, answer func(*http.Request) (any, error)) {
		router.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			if body, err := answer(r); err != nil {
				daemon.Refuse(w, err)
			} else {
				daemon.Reply(w, http.StatusOK, body)
			}
		}).Methods(http.MethodGet)
	}
	const root = "/ws/v1/cluster"
	get(root+"/metrics", a.metrics)
	get(root+"/scheduler", a.scheduler)
	get(root+"/nodes", a.nodes)
	get(root+"/nodes/{node}", a.node)
	get(root+"/apps", a.apps)
	get(root+"/appstatistics", a.statistics)
	get(root+"/apps/{app}", a.about(func(s *wire.ApplicationStatus) any { return object{"app": appOf(s)} }))
	get(root+"/apps/{app}/appattempts", a.about(appAttempts))
	get(root+"/apps/{app}/queue", a.about(func(s *wire.ApplicationStatus) any { return object{"queue": s.Application.Spec.Queue} }))
	get(root+"/apps/{app}/state", a.about(stateOf))
	router.HandleFunc(root+"/apps/{app}/state", a.kill).Methods(http.MethodPut)
	for _, root := range []string{"/proxy/{app}/ws/v1/mapreduce", "/ws/v1/history/mapreduce"} {
		get(root+"/jobs", a.jobs)
		get(root+"/jobs/{job}", a.about(func(s *wire.ApplicationStatus) any { return object{"job": jobOf(s)} }))
		get(root+"/jobs/{job}/jobattempts", a.about(jobAttempts))
		get(root+"/jobs/{job}/counters", a.ownJob(jobCounters))
		get(root+"/jobs/{job}/conf", a.ownJob(jobSettings))
	}
	router.HandleFunc("/ws/v1/bobbin/apps/{app}/events", a.events).Methods(http.MethodGet)
	get(DiscoveryPath, a.targets)
}

func badRequest(format string, args ...any) error {
	return rpc.Errorf(connect.CodeInvalidArgument, format, args...)
}

// applicationID returns the application that a path names, by its own ID or its job's.
func applicationID(r *http.Request) (id string, err error) {
	for _, variable := range []string{"app", "job"} {
		if typed, ok := mux.Vars(r)[variable]; ok {
			cluster, n, err := ids.ParseApplication(wire.Text(typed, 80))
			if err != nil {
				return "", badRequest("%w", err)
			} else if id != "" && id != ids.Application(cluster, n) {
				return "", rpc.Errorf(connect.CodeNotFound, "%s is not the job of %s", typed, id)
			}
			id = ids.Application(cluster, n)
		}
	}
	return id, nil
}

func (a api) find(r *http.Request) (*wire.ApplicationStatus, error) {
	id, err := applicationID(r)
	if err != nil {
		return nil, err
	}
	status, err := a.Application(r.Context(), id)
	if err == nil && mux.Vars(r)["job"] != "" && !isJob(status) {
		return nil, rpc.Errorf(connect.CodeNotFound, "%s is not a MapReduce job", id)
	}
	return status, err
}

// about answers with a view of the application that the path names.
func (a api) about(view func(*wire.ApplicationStatus) any) func(*http.Request) (any, error) {
	return func(r *http.Request) (any, error) {
		status, err := a.find(r)
		if err != nil {
			return nil, err
		}
		return view(status), nil
	}
}

// list nests items twice, and has no inner name if there are none, as Hadoop 3 does.
func list[T any](outer, inner string, items []T) object {
	if len(items) == 0 {
		return object{outer: object{}}
	}
	return object{outer: object{inner: items}}
}

// events streams an application's progress as server-sent events.
func (a api) events(w http.ResponseWriter, r *http.Request) {
	status, err := a.find(r)
	if err != nil {
		daemon.Refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(event string, body any) error {
		data, err := json.Marshal(body)
		if err == nil {
			_, err = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event, data)
		}
		if err == nil {
			err = http.NewResponseController(w).Flush()
		}
		return err
	}
	err = a.Watch(r.Context(), status.Application.Id, func(s *wire.ApplicationStatus) error {
		body, event := object{"app": appOf(s)}, "progress"
		if isJob(s) {
			body["job"] = jobOf(s)
		}
		if s.Application.Over() {
			event = "end"
		}
		return send(event, body)
	})
	if err != nil {
		_ = send("interrupted", object{"message": rpc.Message(err)}) // the caller may be who has gone
	}
}
