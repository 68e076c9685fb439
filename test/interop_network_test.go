//go:build interop && linux

package test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// sh runs a line of the manual on a host.
func (n *network) sh(host, dir, line string) *process {
	p := command(n.t, dir, "ip", "netns", "exec", n.prefix+host, "sh", "-c", "exec "+line)
	p.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"))
	return p
}

func (n *network) daemon(host, dir, line string) *process {
	p := n.sh(host, dir, line+" -D bobbin.data.dir="+filepath.Join(openDir(n.t), "data")).start(n.t)
	n.t.Cleanup(func() {
		_ = p.Process.Signal(syscall.SIGTERM) // the test may have ended it
		_ = p.Wait()
	})
	return p
}

func TestInteropManualsClusterAcrossHosts(t *testing.T) {
	t.Parallel()
	manual := readFile(t, root, "docs", "cluster.md")
	step := func(start string) string {
		line := regexp.MustCompile(`(?m)^` + start + `.*`).FindString(manual)
		if line == "" {
			t.Fatalf("the manual has no line that starts %q", start)
		}
		return line
	}
	n, dir := newNetwork(t, "rm1", "rm2", "rm3", "node1", "node2", "laptop"), openDir(t)
	n.sh("laptop", dir, step("bobbin init ")).exits(t, 0)
	var managers []*process
	for _, host := range []string{"rm1", "rm2", "rm3"} {
		managers = append(managers, n.daemon(host, dir, step("bobbin resourcemanager ")))
	}
	n.daemon("node1", dir, step("bobbin nodemanager ")).says(t, "Joined the cluster")
	n.daemon("node2", dir, step("bobbin nodemanager ")+" -D bobbin.gossip.join=192.0.2.4:8040").says(t, "Joined the cluster") // by another node alone
	nodes := n.sh("laptop", dir, step("bobbin -config keys/client node ")).text(t)
	testkit.Equal(t, regexp.MustCompile(`\S+:8041`).FindAllString(nodes, -1), []string{"192.0.2.4:8041", "192.0.2.5:8041"})

	// Prometheus finds every daemon, over HTTPS, from the folder that init wrote.
	servePrometheus(t, n.sh("laptop", dir, prometheusTool(t, "prometheus").Path+
		" --config.file=keys/prometheus/prometheus.yml --storage.tsdb.path=series --web.listen-address=127.0.0.1:9090"))
	eventually(t, "Prometheus has scraped five daemons", func() bool {
		return strings.Contains(n.sh("laptop", dir, "curl -s --noproxy '*' 'http://127.0.0.1:9090/api/v1/query?query=count(bobbin_build_info)'").text(t), `,"5"]`)
	})

	writeDistinct(t, dir, 200_000)
	bobbin(t, dir, "jar", "wordcount", "-Dmapreduce.job.reduces=3", "in", "local").exits(t, 0)
	job := strings.NewReplacer("/shared/", dir+"/").Replace(step("bobbin -config keys/client jar ")) + " -overwrite -Dmapreduce.job.reduces=3 -Dmapred.max.split.size=1000000"
	for _, manager := range managers[:2] { // with all three members, and then with two
		n.sh("laptop", dir, job).exits(t, 0)
		testkit.Equal(t, testkit.Read(t, filepath.Join(dir, "out")), testkit.Read(t, filepath.Join(dir, "local")))
		testkit.Must(t, manager.Process.Kill())
	}
	n.sh("laptop", dir, job).exits(t, 1, "192.0.2.1:8032", "192.0.2.3:8032", "a majority")

	// Off loopback the web port is HTTPS, under the cluster's authority.
	n.sh("laptop", dir, "curl -s --noproxy '*' --cacert keys/client/ca.crt https://192.0.2.3:8088/healthz").exits(t, 0)
	testkit.Equal(t, n.sh("laptop", dir, "curl -s --noproxy '*' -o /dev/null -w '%{http_code}' http://192.0.2.4:8042/healthz").text(t), "400")
}

// A 32-bit build runs on this machine, and so stands in for a laptop of another platform.
func TestInteropClientOnAnotherPlatform(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1)
	testkit.Files{"in": "warp warp\n"}.Write(t, c.work)
	foreign := t.TempDir()
	build := command(t, root, "go", "build", "-buildvcs=false", "-gcflags=all=-N -l", "-o", foreign, "./cmd/bobbin", "./examples/tutorial/step5")
	build.Env = append(os.Environ(), "GOARCH=386", "CGO_ENABLED=0")
	build.exits(t, 0)
	laptop := func(args ...string) *process {
		return command(t, c.work, filepath.Join(foreign, "bobbin"), append([]string{"-config", c.config()}, args...)...)
	}
	laptop("jar", filepath.Join(foreign, "step5"), "in", "out").exits(t, 1, "built for linux/386, and the nodes run linux/")
	c.job("count", "-Dmapreduce.job.jar="+filepath.Join(foreign, "step5"), "in", "out").exits(t, 1, "could never run this: its executable is built for linux/386")
	laptop("jar", filepath.Join(root, "examples", "tutorial", "step5"), "in", "built").exits(t, 0, "Building the job for the nodes")
	laptop("jar", "wordcount", "-Dmapreduce.job.reduces=3", "in", "out").exits(t, 0)
	testkit.Equal(t, testkit.Read(t, filepath.Join(c.work, "built")), testkit.Read(t, filepath.Join(c.work, "out")))
	testkit.Equal(t, laptop("run", "--", "echo", "warp").text(t), "warp")
}
