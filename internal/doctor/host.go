package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/gossip"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// checkHost checks what a daemon needs of this machine, whether or not it is running.
func (e *exam) checkHost(ctx context.Context, kind daemon.Kind) {
	data := kind.DataDir(e.settings)
	e.checkFolder(conf.DataDir.Name, data)
	if kind.Role == creds.NodeManager {
		for _, dir := range conf.LocalDirs.Get(e.settings) {
			e.checkFolder(conf.LocalDirs.Name, dir)
		}
	}
	if pid := daemon.Owner(data); pid != 0 {
		e.ok("cluster", "a %s is running on %s, as process %d", kind.Role, data, pid)
	} else {
		e.add("cluster", Warning, "Start it: systemctl start bobbin-"+string(kind.Role)+", or bobbin "+string(kind.Role)+" -config DIR. If it stops, its log says why.",
			"no %s is running on %s", kind.Role, data)
		e.checkPorts(kind)
	}
	if bundle := e.checkBundle(kind.Role); bundle != nil {
		e.checkSeeds(ctx, kind, bundle.Current().GossipKeys)
	}
	e.add("cluster", Skipped, "Run this with an admin's client folder too.", "a daemon's bundle cannot see the whole cluster's paths, clocks and versions")
}

func (e *exam) checkBundle(role creds.Role) *creds.Bundle {
	bundle, err := creds.LoadBundle(conf.CredentialsDir.Get(e.settings), role)
	if err == nil && role == creds.ResourceManager {
		_, keysErr := bundle.Keys()
		_, err = bundle.Founders()
		err = errors.Join(keysErr, err)
	}
	if err != nil {
		e.add("credentials", Error, `Copy the whole bundle again, for the daemon's account alone to read. If it is out of date, check this machine's clock, and then see "bobbin renew -help".`, "%v", err)
		return nil
	}
	e.checkExpiry("the "+string(role)+"'s certificate", bundle.Current().Certificate.Leaf.NotAfter, renewAdvice)
	if path := conf.WebCertificate.Get(e.settings); path != "" {
		const advice = "Put a valid chain and its key in that file, and restart the daemon."
		if web, err := tls.LoadX509KeyPair(path, path); err != nil {
			e.add("credentials", Error, advice, "%s, %s: %v", conf.WebCertificate.Name, path, err)
		} else {
			e.checkExpiry("the web certificate in "+path, web.Leaf.NotAfter, advice)
		}
	}
	return bundle
}

// checkFolder writes in the folder or, if the daemon has yet to make it, in the nearest above.
func (e *exam) checkFolder(key, dir string) {
	existing := dir
	for _, err := os.Stat(existing); errors.Is(err, fs.ErrNotExist) && filepath.Dir(existing) != existing; _, err = os.Stat(existing) {
		existing = filepath.Dir(existing)
	}
	file, err := storage.CreateScratch(existing)
	if err == nil {
		_, err = file.Write(make([]byte, 1<<20))
		err = errors.Join(err, file.Sync(), file.Close())
	}
	if err != nil {
		e.add("storage", Error, "Run this as the daemon's account. Give that account the folder, free its disk, or set "+key+" to another.", "%s cannot be written: %v", dir, storage.Cause(err))
	} else {
		e.ok("storage", "%s can be written", dir)
	}
}

func (e *exam) checkPorts(kind daemon.Kind) {
	host, _, _ := net.SplitHostPort(kind.Listen.Get(e.settings)) // it has been checked
	gossipAt := net.JoinHostPort(host, strconv.Itoa(kind.GossipPort.Get(e.settings)))
	report := func(key string, err error) {
		e.add("network", Error, "Stop what has the port, or set "+key+" to another.", "%v", err)
	}
	for _, port := range [][2]string{{kind.Listen.Name, kind.Listen.Get(e.settings)}, {kind.Web.Name, kind.Web.Get(e.settings)}, {kind.GossipPort.Name, gossipAt}} {
		if listener, err := net.Listen("tcp", port[1]); err != nil {
			report(port[0], err)
		} else {
			_ = listener.Close()
		}
	}
	if socket, err := net.ListenPacket("udp", gossipAt); err != nil {
		report(kind.GossipPort.Name, err)
	} else {
		_ = socket.Close()
	}
}

// checkSeeds knocks at each address that the daemon would join by.
func (e *exam) checkSeeds(ctx context.Context, kind daemon.Kind, keys [][]byte) {
	names := conf.Join.Get(e.settings)
	if len(names) == 0 && kind.Role == creds.NodeManager {
		e.add("settings", Error, "Set it to a name of the resource managers, in the bundle's yarn-site.xml.", "%s is not set", conf.Join.Name)
	}
	var seeds []*net.UDPAddr
	for _, name := range names {
		host, port, _ := net.SplitHostPort(name) // it has been checked
		number, _ := strconv.ParseUint(port, 10, 16)
		ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		if err != nil {
			e.add("network", Error, "Add the name to DNS, or correct "+conf.Join.Name+".", "%v", err)
		}
		for _, ip := range ips {
			seeds = append(seeds, net.UDPAddrFromAddrPort(netip.AddrPortFrom(ip.Unmap(), uint16(number))))
		}
	}
	if seeds = seeds[:min(len(seeds), daemon.MaxPeers)]; len(seeds) == 0 {
		return
	}
	host, _, _ := net.SplitHostPort(kind.Listen.Get(e.settings)) // likewise
	bound := net.ParseIP(host)
	if bound == nil {
		bound = net.IPv4zero
	}
	if _, _, err := daemon.Advertised(e.settings, bound); err != nil {
		e.add("network", Error, "Set "+conf.Advertise.Name+" to an address at which others reach this machine.", "%v", err)
	}
	broken, errs := make([][]*wire.BrokenPath, len(seeds)), make([]error, len(seeds))
	var knocks sync.WaitGroup
	for i, seed := range seeds {
		knocks.Go(func() { broken[i], errs[i] = gossip.Knock(keys, seed) })
	}
	knocks.Wait()
	level := Error // one seed is enough to join by
	for i := range seeds {
		if errs[i] == nil && len(broken[i]) == 0 {
			level = Warning
		}
	}
	for i, seed := range seeds {
		switch {
		case errs[i] != nil:
			e.add("network", level, "Give this machine a route to it, or correct "+conf.Join.Name+".", "%s cannot be tried: %v", seed, errs[i])
		case len(broken[i]) == 0:
			e.ok("network", "%s answers by TCP and UDP, and shares this bundle's gossip key", seed)
		case broken[i][0].By == "TCP":
			e.add("network", level, "Start the daemon there, open that port for TCP and UDP, or correct "+conf.Join.Name+".", "%s cannot be reached: %s", seed, broken[i][0].Cause)
		default:
			e.add("network", level, "Open that port for UDP. If it is open, this bundle is another cluster's or has missed a renewal: copy the current one.",
				"%s answers by TCP, and not to gossip by UDP with this bundle's key", seed)
		}
	}
}
