package daemon

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"path"
	"strconv"

	"connectrpc.com/connect"
	"github.com/gorilla/mux"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// Health is the body of /healthz, which needs no token.
type Health struct {
	Healthy bool `json:"healthy"`
	Leader  bool `json:"leader"`
	// Joined says that it has been part of the cluster since it started.
	Joined bool `json:"joined"`
}

// Web is what a kind of daemon serves on its web port.
type Web struct {
	Health func() Health
	// Identify returns the record of a token that asks for /metrics.
	Identify func(ctx context.Context, secret string) (*wire.Token, error)
	// Routes adds the rest.
	Routes func(*mux.Router)
}

func (d *Daemon) webRoutes(web Web) http.Handler {
	router := mux.NewRouter()
	router.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) {
		h := web.Health()
		Reply(w, map[bool]int{true: http.StatusOK, false: http.StatusServiceUnavailable}[h.Healthy], h)
	}).Methods(http.MethodGet, http.MethodHead)
	metrics := promhttp.HandlerFor(d.Metrics.registry, promhttp.HandlerOpts{})
	router.HandleFunc("/metrics", func(w http.ResponseWriter, r *http.Request) {
		switch token, err := web.Identify(r.Context(), rpc.Token(r)); {
		case err != nil:
			Refuse(w, err)
		case token.Role == creds.User: // metrics have the names of everyone's jobs
			Refuse(w, rpc.Errorf(connect.CodePermissionDenied, "%s, whose role is user, may not read metrics, which need a viewer or an admin", token.User))
		default:
			metrics.ServeHTTP(w, r)
		}
	}).Methods(http.MethodGet)
	web.Routes(router)
	router.NotFoundHandler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		Refuse(w, rpc.Errorf(connect.CodeNotFound, "a %s has nothing at %.200q", d.kind.Role, r.URL.Path))
	})
	router.MethodNotAllowedHandler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut} {
			other := r.Clone(r.Context())
			other.Method = method
			if match := new(mux.RouteMatch); router.Match(other, match) && match.MatchErr == nil {
				w.Header().Add("Allow", method)
			}
		}
		Refuse(w, rpc.Errorf(connect.CodeUnimplemented, "%.200q does not take %.20s", r.URL.Path, r.Method))
	})
	requests := d.Metrics.Counter("http_requests_total", "Requests to the web port.", "route", "code")
	times := d.Metrics.Seconds("http_request_duration_seconds", "Time until the web port began to answer.", 0.0001, 100)
	router.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			route, _ := mux.CurrentRoute(r).GetPathTemplate() // every route has a path
			promhttp.InstrumentHandlerCounter(requests.MustCurryWith(prometheus.Labels{"route": route}), next).ServeHTTP(w, r)
		})
	})
	// A browser that has been given a token as a password sends it for any site's form.
	origins := http.NewCrossOriginProtection()
	return promhttp.InstrumentHandlerTimeToWriteHeader(times, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		r.URL.Path = path.Clean(r.URL.Path) // Hadoop allows spare slashes
		// A filter that was dropped would match everything.
		if _, err := url.ParseQuery(r.URL.RawQuery); err != nil {
			Refuse(w, rpc.Errorf(connect.CodeInvalidArgument, "the query is malformed: %v", err))
			return
		}
		if origins.Check(r) != nil {
			Refuse(w, rpc.Errorf(connect.CodePermissionDenied, "another site may not have a browser do this"))
			return
		}
		router.ServeHTTP(w, r)
	}))
}

func webURL(bound *net.TCPAddr, host string) string {
	if bound.IP.IsLoopback() {
		return "http://" + bound.String()
	}
	return "https://" + net.JoinHostPort(host, strconv.Itoa(bound.Port))
}

// webTLS returns nil on loopback, the only place where plain HTTP is served.
func (d *Daemon) webTLS() (*tls.Config, error) {
	if d.web.Addr().(*net.TCPAddr).IP.IsLoopback() {
		return nil, nil
	}
	certificate := func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &d.Bundle.Current().Certificate, nil }
	if path := conf.WebCertificate.Get(d.Settings); path != "" {
		own, err := tls.LoadX509KeyPair(path, path)
		if err != nil {
			return nil, d.Settings.Invalid(conf.WebCertificate.Name, err)
		}
		certificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &own, nil }
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: certificate}, nil
}
