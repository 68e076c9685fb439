//go:build interop && linux

package test

import (
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func prometheusTool(t *testing.T, name string, args ...string) *process {
	program, err := filepath.Abs(filepath.Join(root, ".cache", "prometheus", "usr", "bin", name))
	testkit.Must(t, err)
	return command(t, root, program, args...)
}

// servePrometheus starts a server, which has ended before the test's folders are removed.
func servePrometheus(t *testing.T, p *process) {
	p.start(t)
	t.Cleanup(func() {
		testkit.Must(t, p.Process.Kill())
		_ = p.Wait() // which says that it was killed
	})
	p.says(t, "Server is ready")
}

// startPrometheus returns a function that gives the values of a query's series.
func startPrometheus(t *testing.T, config string) func(query string) []string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	testkit.Must(t, free.Close())
	servePrometheus(t, prometheusTool(t, "prometheus", "--config.file="+config, "--storage.tsdb.path="+t.TempDir(), "--web.listen-address="+free.Addr().String()))
	server := site{t: t, url: "http://" + free.Addr().String()}
	return func(query string) (values []string) {
		var reply struct {
			Data struct{ Result []struct{ Value [2]any } }
		}
		testkit.Must(t, json.Unmarshal([]byte(server.get("/api/v1/query?query="+url.QueryEscape(query), http.StatusOK)), &reply))
		for _, series := range reply.Data.Result {
			values = append(values, series.Value[1].(string))
		}
		return values
	}
}

func panelQueries(t *testing.T) (queries []string) {
	for _, text := range testkit.Read(t, filepath.Join(root, "configs", "grafana", "dashboards")) {
		var dashboard struct {
			Panels []struct{ Targets []struct{ Expr string } }
		}
		testkit.Must(t, json.Unmarshal([]byte(text), &dashboard))
		for _, panel := range dashboard.Panels {
			for _, target := range panel.Targets {
				queries = append(queries, strings.NewReplacer("$__rate_interval", "1m", "$__range", "1h").Replace(target.Expr))
			}
		}
	}
	testkit.Equal(t, len(queries) > 30, true)
	return queries
}

func TestInteropPrometheusHasDataForEveryPanel(t *testing.T) {
	t.Parallel()
	prometheusTool(t, "promtool", "test", "rules", "configs/prometheus/alerts_test.yml").exits(t, 0)
	c := startCluster(t, 3, 1)
	testkit.Files{"in": "warp weft\n"}.Write(t, c.work)
	ask := startPrometheus(t, filepath.Join(c.dir, "prometheus", "prometheus.yml"))
	c.start("-nodemanagers", "2")                                // which Prometheus has to find
	c.bobbin("run", "-detach", "--", "sleep", "600").exits(t, 0) // so that a user holds something

	// The rules' own tests make their series up, so their names are checked here.
	queries := append(panelQueries(t), regexp.MustCompile(`bobbin_\w+`).FindAllString(readFile(t, root, "configs", "prometheus", "alerts.yml"), -1)...)
	defer func() {
		if t.Failed() {
			t.Logf("without data: %q", queries)
		}
	}()
	eventually(t, "every query has data, from every daemon", func() bool {
		c.bobbin("jar", "wordcount", "-overwrite", "in", "out").exits(t, 0)
		queries = slices.DeleteFunc(queries, func(query string) bool {
			values := ask(query)
			return len(values) > 0 && !slices.Contains(values, "NaN")
		})
		return len(queries) == 0 && slices.Equal(ask("up"), slices.Repeat([]string{"1"}, 5))
	})
	for _, d := range c.daemons() {
		lint := prometheusTool(t, "promtool", "check", "metrics")
		lint.Stdin = strings.NewReader(c.site(named(d.Name)).get("/metrics", http.StatusOK))
		lint.exits(t, 0)
	}
}
