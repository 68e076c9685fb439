// Package daemon is the start-up that resource managers and node managers
// share: the bundle, the data folder, the ports and gossip.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/sync/errgroup"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/gossip"
	"github.com/bobbin-mr/bobbin/internal/machine"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A Kind is what differs between the daemons.
type Kind struct {
	Role        creds.Role
	Listen, Web conf.Key[string]
	GossipPort  conf.Key[int]
}

// The kinds of daemon.
var (
	ResourceManager = Kind{creds.ResourceManager, conf.ManagerListen, conf.ManagerWeb, conf.ManagerGossipPort}
	NodeManager     = Kind{creds.NodeManager, conf.NodeListen, conf.NodeWeb, conf.NodeGossipPort}
)

// A Daemon holds its data folder and its ports.
type Daemon struct {
	Settings *conf.Settings
	Logger   *slog.Logger
	Bundle   *creds.Bundle
	Gossip   *gossip.Pool
	Metrics  *Metrics
	// Dir is the data folder, as an absolute path, and ID is stored in it.
	Dir, ID string
	// Address is where others call it.
	Address, WebURL string

	kind       Kind
	calls, web net.Listener
	unlock     func()
	lineage    atomic.Pointer[wire.Lineage]
}

// ErrPlatform is why no daemon starts on Windows.
var ErrPlatform = errors.New("daemons run on Linux and macOS; on Windows, start them in WSL, or submit to a cluster elsewhere")

// OpenStopped takes a daemon's bundle and data folder, and no port. The caller must Close it.
func OpenStopped(kind Kind, settings *conf.Settings, logger *slog.Logger) (_ *Daemon, err error) {
	if runtime.GOOS == "windows" {
		return nil, ErrPlatform
	}
	d := &Daemon{kind: kind, Settings: settings, Logger: logger}
	if d.Bundle, err = creds.LoadBundle(conf.CredentialsDir.Get(settings), kind.Role); err != nil {
		return nil, err
	}
	if err := d.openDir(); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// Open prepares a daemon. The caller must Close it.
func Open(kind Kind, settings *conf.Settings, logger *slog.Logger) (_ *Daemon, err error) {
	d, err := OpenStopped(kind, settings, logger)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			d.Close()
		}
	}()
	if d.calls, err = listen(settings, kind.Listen); err != nil {
		return nil, err
	}
	if d.web, err = listen(settings, kind.Web); err != nil {
		return nil, err
	}
	bound := d.calls.Addr().(*net.TCPAddr)
	host, ip, err := Advertised(settings, bound.IP)
	if err != nil {
		return nil, err
	}
	d.Address, d.WebURL = net.JoinHostPort(host, strconv.Itoa(bound.Port)), webURL(d.web.Addr().(*net.TCPAddr), host)
	bind := bound.IP.String()
	if bound.IP.IsUnspecified() && ip.To4() != nil {
		bind = "0.0.0.0"
	}
	d.Gossip, err = gossip.New(gossip.Config{
		Self: &wire.Member{Role: string(kind.Role), Id: d.ID, Address: d.Address, Started: time.Now().UnixMilli(), Version: Version, Seasoned: d.Lineage() != nil},
		Bind: bind, AdvertiseIP: ip.String(), Port: kind.GossipPort.Get(settings),
		Keys: d.Bundle.Current().GossipKeys, Seeds: conf.Join.Get(settings), Known: d.loadPeers(), Remember: d.savePeers, Logger: logger,
	})
	if err != nil {
		return nil, fmt.Errorf("%w; %s moves it", err, kind.GossipPort.Name)
	}
	d.Metrics = newMetrics(d)
	return d, nil
}

func listen(settings *conf.Settings, key conf.Key[string]) (net.Listener, error) {
	listener, err := net.Listen("tcp", key.Get(settings))
	if err != nil {
		return nil, fmt.Errorf("%w; %s moves it", err, key.Name)
	}
	return listener, nil
}

// Advertised returns the host at which others reach this daemon, and its address.
func Advertised(settings *conf.Settings, bound net.IP) (string, net.IP, error) {
	host, seeds := conf.Advertise.Get(settings), conf.Join.Get(settings)
	if host != "" {
		resolved, err := net.ResolveIPAddr("ip", host)
		if err == nil && resolved.IP.IsUnspecified() {
			err = fmt.Errorf("it is a wildcard, at which %v could not reach this daemon; give an address of this machine", seeds)
		}
		if err != nil {
			return "", nil, settings.Invalid(conf.Advertise.Name, err)
		}
		return host, resolved.IP, nil
	}
	if !bound.IsUnspecified() {
		return bound.String(), bound, nil
	}
	var found net.IP
	for _, seed := range seeds {
		// Connecting a UDP socket picks a route, and sends nothing. A machine's
		// own name often resolves to loopback, so a later seed may give a better one.
		if conn, err := net.Dial("udp", seed); err == nil {
			if ip := conn.LocalAddr().(*net.UDPAddr).IP; found == nil || found.IsLoopback() {
				found = ip
			}
			_ = conn.Close()
		}
	}
	if found == nil {
		return "", nil, fmt.Errorf("there is no route to any of %v (%s), so this daemon's own address is not known; mend that, or set %s",
			seeds, conf.Join.Name, conf.Advertise.Name)
	}
	return found.String(), found, nil
}

// Run gossips, and serves calls and the web port, until ctx ends.
func (d *Daemon) Run(ctx context.Context, calls http.Handler, web Web) error {
	machine.ShedStartUp()
	webTLS, err := d.webTLS()
	if err != nil {
		return err
	}
	d.Logger.Info("Started a "+string(d.kind.Role), "id", d.ID, "address", d.Address, "web", d.WebURL, "data", d.Dir, "pid", os.Getpid())
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return rpc.Serve(ctx, d.calls, d.Bundle.Serving(), d.withCheckups(calls)) })
	group.Go(func() error { return rpc.Serve(ctx, d.web, webTLS, d.webRoutes(web)) })
	group.Go(func() error {
		d.Gossip.Run(ctx)
		return nil
	})
	group.Go(func() error {
		d.followBundle(ctx)
		return nil
	})
	return group.Wait()
}

// followBundle takes up renewed credentials. It reads the files and waits for no
// signal, so that whatever delivers them need do nothing else.
func (d *Daemon) followBundle(ctx context.Context) {
	complaint := ""
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		switch changed, err := d.Bundle.Reload(); {
		case err == nil:
			if complaint = ""; changed {
				d.Gossip.Rekey(d.Bundle.Current().GossipKeys)
				d.Logger.Info("Took up renewed credentials", "keys", d.Bundle.Current().Digest())
			}
		case err.Error() != complaint:
			complaint = err.Error()
			d.Logger.Warn("Keeping the credentials that are in use: " + complaint)
		}
	}
}

// A Signal is the cause of a context that one has ended.
type Signal struct{ os.Signal }

func (s Signal) Error() string { return s.String() + " signal received" }

// NeedRole returns a check that the caller is a daemon of this cluster, in a role.
func NeedRole(role creds.Role) func(*http.Request) error {
	return func(r *http.Request) error {
		if !creds.HasRole(r.TLS, role) {
			return rpc.Errorf(connect.CodePermissionDenied, "only a %s of this cluster may call this", role)
		}
		return nil
	}
}

// Close frees the ports and the data folder.
func (d *Daemon) Close() {
	for _, listener := range []net.Listener{d.calls, d.web} {
		if listener != nil {
			_ = listener.Close() // Run may have closed it
		}
	}
	if d.unlock != nil {
		d.unlock()
	}
}
