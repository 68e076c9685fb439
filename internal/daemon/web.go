package daemon

import (
	"crypto/tls"
	"encoding/json"
	"net"
	"net/http"
	"strconv"

	"github.com/bobbin-mr/bobbin/internal/conf"
)

// Health is the body of /healthz, which needs no token.
type Health struct {
	Healthy bool `json:"healthy"`
	Leader  bool `json:"leader"`
	// Joined says that it has been part of the cluster since it started.
	Joined bool `json:"joined"`
}

func webRoutes(health func() Health) http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		h := health()
		w.Header().Set("Content-Type", "application/json")
		if !h.Healthy {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_ = json.NewEncoder(w).Encode(h) // the caller has gone
	})
	return routes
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
	certificate := d.Bundle.Certificate
	if path := conf.WebCertificate.Get(d.Settings); path != "" {
		var err error
		if certificate, err = tls.LoadX509KeyPair(path, path); err != nil {
			return nil, d.Settings.Invalid(conf.WebCertificate.Name, err)
		}
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{certificate}}, nil
}
