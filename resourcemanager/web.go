package resourcemanager

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"connectrpc.com/connect"
	"github.com/gorilla/mux"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/rest"
	"github.com/bobbin-mr/bobbin/resourcemanager/ui"
)

// web is what the web port serves. A member that does not lead relays to the leader's
// port for calls, so no caller is redirected, or need reach another member.
func (m *manager) web() daemon.Web {
	// The relay shows no certificate, and so has no rights but the caller's.
	leader := rpc.NewClient(m.Bundle.Relaying(creds.ResourceManager), "")
	return daemon.Web{Health: m.health, Identify: func(_ context.Context, secret string) (*wire.Token, error) { return m.known(secret) }, Routes: func(router *mux.Router) {
		for _, path := range []string{"/ws/v1/cluster", "/ws/v1/cluster/info"} {
			router.HandleFunc(path, m.info(rest.Info)).Methods(http.MethodGet)
		}
		for _, path := range []string{"/ws/v1/history", "/ws/v1/history/info"} {
			router.HandleFunc(path, m.info(func(founded int64, _ bool) any { return rest.HistoryInfo(founded) })).Methods(http.MethodGet)
		}
		ui.Routes(router)
		m.leaderRoutes(router, leader)
	}}
}

// leaderRoutes adds the REST API. Unless relay is nil, it takes requests on to the leader.
func (m *manager) leaderRoutes(router *mux.Router, relay http.RoundTripper) {
	routes := router.NewRoute().Subrouter()
	rest.Routes(routes, restView{})
	routes.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			ctx, done, err := m.auditing(m.admitUser)(r)
			if err == nil {
				defer done()
				next.ServeHTTP(witness{w, deedOf(ctx)}, r.WithContext(ctx))
			} else if leader := m.replica.LeaderAddress(); relay != nil && leader != "" && connect.CodeOf(err) == connect.CodeUnavailable {
				(&httputil.ReverseProxy{
					Transport: relay, Rewrite: func(p *httputil.ProxyRequest) {
						p.SetXForwarded()
						p.SetURL(&url.URL{Scheme: "https", Host: leader})
					},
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
	// The cluster has signed it, and a follower hears of a new one up to a second late.
	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		m.mu.Lock()
		token, blank, leads := m.state.Tokens[id], m.state.Cluster == 0, m.leader != nil
		m.mu.Unlock()
		switch {
		case token != nil:
			return token, nil
		case blank:
			return nil, rpc.NotLeader("")
		case leads || time.Since(start) > 1200*time.Millisecond:
			return nil, errRevoked
		}
	}
}

func (nodeService) Authorize(ctx context.Context, request *wire.AuthorizeRequest) (_ *wire.Token, err error) {
	c := callerOf(ctx)
	if c.token, err = c.known(request.Token); err == nil && request.Application != "" {
		c.mu.Lock()
		defer c.mu.Unlock()
		_, err = c.find(request.Application, "read the logs of", c.reads)
		if connect.CodeOf(err) == wire.CodeOver && c.isAdmin() { // a node may keep logs for longer than the history does
			err = nil
		}
	}
	return c.token, err
}

// info answers from this member's own state, so it needs no leader.
func (m *manager) info(view func(founded int64, leads bool) any) http.HandlerFunc {
	return daemon.Answer(func(r *http.Request) (any, error) {
		_, err := m.known(rpc.Token(r))
		m.mu.Lock()
		defer m.mu.Unlock()
		return view(m.state.Cluster, m.leader != nil), err
	})
}
