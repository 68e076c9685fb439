// Package localcluster makes a cluster's bundles, and runs real daemons on
// loopback from a folder:
//
//	cluster.json                          the daemons, their ports, and the user's settings
//	resourcemanager/ nodemanager/ client/ the bundles
//	prometheus/                           its settings, alerts and token
//	rm1/ nm1/ ...                         each daemon's data
//	rm1.log nm1.log ...                   and what it prints
package localcluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/bobbin-mr/bobbin/configs"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/storage"
)

const (
	layoutFile    = "cluster.json"
	layoutVersion = 1
	loopback      = "127.0.0.1"
)

type layout struct {
	Version  int               `json:"version"`
	Daemons  []*member         `json:"daemons"`
	Settings map[string]string `json:"settings"`

	dir string
}

type member struct {
	Name   string     `json:"name"`
	Role   creds.Role `json:"role"`
	Calls  int        `json:"port"`
	Gossip int        `json:"gossipPort"`
	Web    int        `json:"webPort"`
}

// errNoCluster is wrapped by the error for a folder that holds no cluster.
var errNoCluster = errors.New("holds no cluster")

func load(dir string) (*layout, error) {
	l := &layout{dir: dir}
	text, err := os.ReadFile(l.path(layoutFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s %w; \"bobbin cluster start\" makes one", dir, errNoCluster)
	}
	if err == nil {
		err = json.Unmarshal(text, l)
	}
	if err == nil && l.Version != layoutVersion {
		err = fmt.Errorf("its format is version %d, and this build reads version %d", l.Version, layoutVersion)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.path(layoutFile), err)
	}
	return l, nil
}

func (l *layout) path(names ...string) string { return filepath.Join(l.dir, filepath.Join(names...)) }

func (l *layout) owner(m *member) int { return daemon.Owner(l.path(m.Name)) }

func (l *layout) of(role creds.Role) (members []*member) {
	for _, m := range l.Daemons {
		if m.Role == role {
			members = append(members, m)
		}
	}
	return members
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

func (l *layout) save() error {
	var addresses, web []string
	for _, m := range l.of(creds.ResourceManager) {
		addresses, web = append(addresses, address(m.Calls)), append(web, address(m.Web))
	}
	text, err := json.MarshalIndent(l, "", "  ")
	return errors.Join(err, storage.WriteFile(l.path(creds.ClientDir, siteFile), conf.ClientSite(addresses)),
		storage.WriteFile(l.path(creds.MonitorDir, prometheusFile), configs.Prometheus("http", web)), storage.WriteFile(l.path(layoutFile), text))
}

// assignPorts gives the members, which are down, ports that are free: the ones
// that they had, if they can.
func (l *layout) assignPorts(members []*member) {
	taken := map[int]bool{0: true}
	for _, m := range members {
		for _, port := range []*int{&m.Calls, &m.Gossip, &m.Web} {
			for try := 0; try < 1000 && (taken[*port] || !isFree(*port)); try++ {
				*port = 20_000 + rand.IntN(12_000) // below those that the system gives to connections
			}
			taken[*port] = true
		}
	}
}

func isFree(port int) bool {
	stream, err := net.Listen("tcp", address(port))
	if err != nil {
		return false
	}
	packets, err := net.ListenPacket("udp", address(port))
	if err == nil {
		err = packets.Close()
	}
	return errors.Join(err, stream.Close()) == nil
}

// A Daemon is the state of one of the cluster's daemons.
type Daemon struct {
	Name    string `json:"name"`
	Role    string `json:"role"`
	PID     int    `json:"pid"`
	URL     string `json:"url"`
	Running bool   `json:"running"`
	Leader  bool   `json:"leader"`
}

// Status returns the daemons of the cluster in dir.
func Status(ctx context.Context, dir string) ([]Daemon, error) {
	l, err := load(dir)
	if err != nil {
		return nil, err
	}
	daemons := make([]Daemon, len(l.Daemons))
	var asking sync.WaitGroup
	for i, m := range l.Daemons {
		d := &daemons[i]
		*d = Daemon{Name: m.Name, Role: string(m.Role), PID: l.owner(m), URL: "http://" + address(m.Web)}
		if d.Running = d.PID != 0; d.Running {
			asking.Go(func() { d.Leader = health(ctx, m).Leader })
		}
	}
	asking.Wait()
	return daemons, nil
}

// health returns the zero value for a daemon that does not answer.
func health(ctx context.Context, m *member) (h daemon.Health) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address(m.Web)+"/healthz", nil) // which is well formed
	if response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request); err == nil {
		_ = json.NewDecoder(response.Body).Decode(&h)
		_ = response.Body.Close()
	}
	return h
}
