package resourcemanager

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"

	"connectrpc.com/connect"
	"github.com/gorilla/mux"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/rest"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// web is what the web port serves. A member that does not lead relays to the leader's
// port for calls, so no caller is redirected, or need reach another member.
func (m *manager) web() daemon.Web {
	// The relay shows no certificate, and so has no rights but the caller's.
	leader := rpc.NewClient(m.Bundle.Authority.Dialing(creds.ResourceManager), "")
	return daemon.Web{Health: m.health, MayMonitor: m.mayMonitor, Routes: func(router *mux.Router) {
		for _, path := range []string{"/ws/v1/cluster", "/ws/v1/cluster/info"} {
			router.HandleFunc(path, m.info).Methods(http.MethodGet)
		}
		m.leaderRoutes(router, leader)
	}}
}

// leaderRoutes adds the REST API. Unless relay is nil, it takes requests on to the leader.
func (m *manager) leaderRoutes(router *mux.Router, relay http.RoundTripper) {
	routes := router.NewRoute().Subrouter()
	rest.Routes(routes, restView{})
	routes.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			ctx, done, err := m.admitUser(r)
			if err == nil {
				defer done()
				next.ServeHTTP(w, r.WithContext(ctx))
			} else if leader := m.replica.LeaderAddress(); relay != nil && leader != "" && connect.CodeOf(err) == connect.CodeUnavailable {
				(&httputil.ReverseProxy{
					Transport: relay, Rewrite: func(p *httputil.ProxyRequest) { p.SetURL(&url.URL{Scheme: "https", Host: leader}) },
					ErrorLog: slog.NewLogLogger(m.Logger.Handler(), slog.LevelDebug),
					ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
						daemon.Refuse(w, rpc.Errorf(connect.CodeUnavailable, "the leader, at %s, does not answer: %v", leader, err))
					},
				}).ServeHTTP(w, r)
			} else {
				daemon.Refuse(w, err)
			}
		})
	})
}

// known returns a token's record by this member's own state, so it needs no leader.
func (m *manager) known(secret string) (*wire.Token, error) {
	id, err := m.verify(secret)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch token := m.state.Tokens[id]; {
	case token != nil:
		return token, nil
	case m.state.Cluster == 0:
		return nil, rpc.NotLeader("")
	}
	return nil, errRevoked
}

// mayMonitor keeps metrics, which have the names of everyone's jobs, from those who see only their own.
func (m *manager) mayMonitor(_ context.Context, secret string) error {
	token, err := m.known(secret)
	if err == nil && token.Role == creds.User {
		return caller{token: token}.denied("read metrics, which need a viewer or an admin")
	}
	return err
}

func (nodeService) MayMonitor(ctx context.Context, request *wire.MonitorRequest) (*wire.Empty, error) {
	return &wire.Empty{}, callerOf(ctx).mayMonitor(ctx, request.Token)
}

func (m *manager) info(w http.ResponseWriter, r *http.Request) {
	if _, err := m.known(rpc.Token(r)); err != nil {
		daemon.Refuse(w, err)
		return
	}
	m.mu.Lock()
	info := rest.Info(m.state.Cluster, m.leader != nil)
	m.mu.Unlock()
	daemon.Reply(w, http.StatusOK, info)
}

// restView is the cluster as the REST API's caller may see it.
type restView struct{}

func (restView) Overview(ctx context.Context) rest.Overview {
	c := callerOf(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.overview()
}

func (restView) Nodes(ctx context.Context) []*wire.NodeStatus { return callerOf(ctx).listNodes() }

func (restView) Applications(ctx context.Context) []*wire.ApplicationStatus {
	c := callerOf(ctx)
	return c.listApplications(c.owns)
}

func (restView) Application(ctx context.Context, id string) (*wire.ApplicationStatus, error) {
	return callerOf(ctx).status(ctx, id)
}

func (restView) Watch(ctx context.Context, id string, send func(*wire.ApplicationStatus) error) error {
	return callerOf(ctx).follow(ctx, id, send)
}

func (restView) Kill(ctx context.Context, id, reason string) (*wire.ApplicationStatus, error) {
	return clientService{}.Kill(ctx, &wire.KillRequest{Application: id, Reason: reason})
}

func (restView) Job(ctx context.Context, id string) (*wire.ApplicationStatus, []*wire.Setting, error) {
	c := callerOf(ctx)
	c.mu.Lock()
	app, err := c.find(id, "read the counters and settings of", c.owns)
	c.mu.Unlock()
	if err != nil {
		return nil, nil, err
	}
	// An application's user and spec never change.
	i := slices.IndexFunc(app.Spec.Files, func(f *wire.File) bool { return f.Name == wire.SpecFile && f.Keep })
	if i < 0 {
		return nil, nil, rpc.Errorf(connect.CodeNotFound, "%s is not a MapReduce job", id)
	}
	spec := new(wire.JobSpec)
	data, err := c.content.read(ctx, state.Item{User: app.User, Digest: app.Spec.Files[i].Digest})
	if err == nil {
		err = proto.Unmarshal(data, spec)
	}
	if err != nil {
		return nil, nil, err
	}
	for _, s := range spec.Settings {
		if conf.Sensitive(string(s.Key)) {
			s.Value = []byte(conf.Redacted)
		}
	}
	status, err := c.status(ctx, id)
	return status, spec.Settings, err
}
