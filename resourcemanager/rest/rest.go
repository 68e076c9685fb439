// Package rest gives a cluster's state the paths and shapes of YARN's and
// MapReduce's REST APIs. It keeps nothing and decides no one's rights: the Cluster
// knows the caller from the context. A field that Bobbin does not measure is left
// out, and never made up. Its Go API is not stable.
package rest

import (
	"cmp"
	"context"
	"io"
	"net/http"

	"connectrpc.com/connect"
	"github.com/gorilla/mux"

	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/openapi"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// A Cluster is what the leader shows to one caller.
type Cluster interface {
	Caller(context.Context) *wire.Token
	Overview(context.Context) Overview
	ListMembers(context.Context, *wire.Empty) (*wire.Members, error)
	Nodes(context.Context) []*wire.NodeStatus
	ListQueues(context.Context, *wire.Empty) (*wire.QueueStatus, error)
	// Audit sends the records that match, the oldest first, to an admin.
	Audit(ctx context.Context, request *wire.AuditRequest, send func(*wire.AuditRecord) error) error
	// WebURLs returns each node's, by its address.
	WebURLs(context.Context) map[string]string

	// Applications returns the latest that match, up to a limit, the oldest first. Matches must be quick.
	Applications(ctx context.Context, matches func(*wire.Application) bool, limit int) []*wire.ApplicationStatus
	GetApplication(context.Context, *wire.ApplicationRef) (*wire.ApplicationStatus, error)
	// Follow sends the status whenever it changes, until the application ends.
	Follow(ctx context.Context, id string, send func(*wire.ApplicationStatus) error) error
	Containers(ctx context.Context, id string) ([]Container, error)
	// Attempts returns a job's task attempts, by phase, task and number.
	Attempts(ctx context.Context, id string) ([]*wire.TaskAttempt, error)

	// May fails unless the caller may read what the application says. The next ones check for themselves. Doing is for the message.
	May(ctx context.Context, doing, id string) error
	Settings(ctx context.Context, id string) ([]*wire.Setting, error)
	ReadLogs(ctx context.Context, request *wire.LogsRequest, send func(*wire.LogChunk) error) error
	ProbeJob(context.Context, *wire.ProbeRequest) (*wire.Findings, error)
	Kill(context.Context, *wire.KillRequest) (*wire.ApplicationStatus, error)
	// Access is the most that the caller may do with an application: see, read or control.
	Access(ctx context.Context, id string) string
	MoveApplication(context.Context, *wire.MoveRequest) (*wire.ApplicationStatus, error)
	SetPriority(context.Context, *wire.PriorityRequest) (*wire.ApplicationStatus, error)
	SetLifetime(context.Context, *wire.LifetimeRequest) (*wire.ApplicationStatus, error)

	Prepare(context.Context, *wire.PrepareRequest) (*wire.PrepareResponse, error)
	Store(ctx context.Context, content io.Reader) (Stored, error)
	// Bobbin stores the cluster's own executable, which must have the job, if one is named.
	Bobbin(ctx context.Context, job string) (Stored, error)
	Submit(context.Context, *wire.SubmitRequest) (*wire.ApplicationStatus, error)
}

// Stored is a file of the caller's. It has a platform if it is a Go executable.
type Stored struct{ Digest, Platform string }

// A Container is one that holds room on a node.
type Container struct {
	ID      string
	Size    state.Size
	Started int64
	Node    *wire.Node
}

// An Overview is the whole cluster in figures.
type Overview struct {
	// Capacity is that of the nodes that are running.
	Capacity, Allocated, Pending, Reserved            state.Size
	Containers, PendingContainers, ReservedContainers int
	Applications                                      map[wire.ApplicationState]int
	Nodes                                             map[wire.NodeState]int
}

type api struct{ Cluster }

type object = map[string]any

// Routes adds every path that only the leader can answer.
func Routes(router *mux.Router, cluster Cluster) {
	a := api{cluster}
	get := func(path string, answer func(*http.Request) (any, error)) {
		router.HandleFunc(path, daemon.Answer(answer)).Methods(http.MethodGet)
	}
	const root, app = "/ws/v1/cluster", "/ws/v1/cluster/apps/{app}"
	get(root+"/metrics", a.metrics)
	get(root+"/scheduler", a.scheduler)
	get(root+"/nodes", a.nodes)
	get(root+"/nodes/{node}", a.node)
	get(root+"/appstatistics", a.statistics)
	get(root+"/apps", a.apps)
	router.HandleFunc(root+"/apps", a.submit).Methods(http.MethodPost)
	router.HandleFunc(root+"/apps/new-application", daemon.Answer(a.newApplication)).Methods(http.MethodPost)
	get(app, a.about(a.oneApp))
	get(app+"/priority", a.about(priority))
	router.HandleFunc(app+"/priority", daemon.Answer(a.about(a.prioritize))).Methods(http.MethodPut)
	get(app+"/queue", a.about(queueName))
	router.HandleFunc(app+"/queue", daemon.Answer(a.about(a.move))).Methods(http.MethodPut)
	router.HandleFunc(app+"/timeout", daemon.Answer(a.about(a.setLifetime))).Methods(http.MethodPut)
	get(app+"/timeouts", a.about(func(_ *http.Request, s *wire.ApplicationStatus) (any, error) {
		return object{"timeouts": timeoutsOf(s.Application)}, nil
	}))
	get(app+"/timeouts/{timeout}", a.about(oneTimeout))
	get(app+"/state", a.about(stateOf))
	router.HandleFunc(app+"/state", daemon.Answer(a.about(a.kill))).Methods(http.MethodPut)
	get(app+"/appattempts", a.about(a.masters("appAttempts", "appAttempt")))
	get(app+"/appattempts/{appattempt}", a.about(a.master))
	get(app+"/appattempts/{appattempt}/containers", a.about(a.containers))
	get(app+"/appattempts/{appattempt}/containers/{container}", a.about(a.containers))

	get("/proxy/{app}/ws/v1/mapreduce", a.about(masterInfo))
	get("/proxy/{app}/ws/v1/mapreduce/info", a.about(masterInfo))
	for _, root := range []string{"/proxy/{app}/ws/v1/mapreduce", "/ws/v1/history/mapreduce"} {
		job, task, attempt := root+"/jobs/{job}", root+"/jobs/{job}/tasks/{task}", root+"/jobs/{job}/tasks/{task}/attempts/{attempt}"
		get(root+"/jobs", a.jobs)
		get(job, a.about(func(r *http.Request, s *wire.ApplicationStatus) (any, error) { return object{"job": jobOf(r, s)}, nil }))
		get(job+"/jobattempts", a.about(a.masters("jobAttempts", "jobAttempt")))
		get(job+"/counters", a.about(a.jobCounters))
		get(job+"/conf", a.about(a.jobSettings))
		get(job+"/tasks", a.aboutTasks(tasks))
		get(task, a.aboutTasks(oneTask))
		get(task+"/counters", a.aboutTasks(a.taskCounters))
		get(task+"/attempts", a.aboutTasks(taskAttempts))
		get(attempt, a.aboutTasks(oneAttempt))
		get(attempt+"/counters", a.aboutTasks(a.attemptCounters))
		get(attempt+"/state", a.aboutTasks(attemptState))
		router.HandleFunc(attempt+"/state", daemon.Answer(a.aboutTasks(a.killAttempt))).Methods(http.MethodPut)
	}

	const own = "/ws/v1/bobbin"
	get(own+"/openapi.json", func(*http.Request) (any, error) { return openapi.Document() })
	get(own+"/caller", a.caller)
	get(own+"/managers", a.managers)
	get(own+"/audit", a.audit)
	get(own+"/apps", a.search)
	get(own+"/apps/{app}/waiting", a.about(func(_ *http.Request, s *wire.ApplicationStatus) (any, error) {
		return object{"waiting": s.Waiting}, nil
	}))
	get(own+"/apps/{app}/logs", a.about(a.logs))
	router.HandleFunc(own+"/apps/{app}/events", a.events).Methods(http.MethodGet)
	router.HandleFunc(own+"/containers/{container}/logs/{file}", a.log).Methods(http.MethodGet)
	router.HandleFunc(own+"/files", daemon.Answer(a.upload)).Methods(http.MethodPost)
	router.HandleFunc(own+"/jobs", a.runJob).Methods(http.MethodPost)
	get(own+"/jobs/{job}/attempts", a.aboutTasks(attemptPage))
	get(own+"/jobs/{job}/timeline", a.aboutTasks(timeline))
	get(own+"/jobs/{job}/skew", a.aboutTasks(skew))
	get(discoveryPath, a.targets)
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
	status, err := a.GetApplication(r.Context(), &wire.ApplicationRef{Id: id})
	if err == nil && mux.Vars(r)["job"] != "" && !isJob(status.Application) {
		return nil, rpc.Errorf(connect.CodeNotFound, "%s is not a MapReduce job", id)
	}
	return status, err
}

type appView = func(*http.Request, *wire.ApplicationStatus) (any, error)

// about answers with a view of the application that the path names.
func (a api) about(view appView) func(*http.Request) (any, error) {
	return func(r *http.Request) (any, error) {
		status, err := a.find(r)
		if err != nil {
			return nil, err
		}
		return view(r, status)
	}
}

func notFound(format string, args ...any) error {
	return rpc.Errorf(connect.CodeNotFound, format, args...)
}

// siteOf returns the start of a URL at the member that the caller has reached.
func siteOf(r *http.Request) string {
	scheme := "http"
	if r.TLS != nil {
		scheme = "https"
	}
	return cmp.Or(r.Header.Get("X-Forwarded-Proto"), scheme) + "://" + cmp.Or(r.Header.Get("X-Forwarded-Host"), r.Host)
}
