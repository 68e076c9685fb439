package storage

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bobbin-mr/bobbin/internal/conf"
)

// A Block is a part of a file, with the names and addresses of the hosts that hold it.
type Block struct {
	Offset, Length int64
	Hosts          []string
}

// A Locator asks one HDFS where blocks are. It uses WebHDFS, since the client library does not say.
// It is safe for concurrent use.
type Locator struct {
	sites     []string
	user      string
	transport *http.Transport
	active    atomic.Int64 // the site that answered last
}

const (
	locateDial = 500 * time.Millisecond
	// maxLocations holds the answer for a file of about 100,000 blocks.
	maxLocations = 256 << 20
)

// NewLocator returns the locator for hdfs://AUTHORITY, which the caller must Close.
func NewLocator(settings *conf.Settings, root string) (*Locator, error) {
	sites, err := webSites(settings, strings.TrimPrefix(root, "hdfs://"))
	if err == nil && len(sites) == 0 {
		err = errors.New("its namenode's web address is not known; set dfs.namenode.http-address")
	}
	return &Locator{sites: sites, user: User(settings), transport: &http.Transport{
		DialContext: (&net.Dialer{Timeout: locateDial}).DialContext, MaxIdleConnsPerHost: 64,
	}}, err
}

// webSites returns the start of a URL at each namenode that has a known web address.
func webSites(settings *conf.Settings, authority string) (sites []string, err error) {
	namenodes, err := namenodesOf(settings, authority)
	if err != nil {
		return nil, err
	}
	lookUp := func(key string) string {
		value, _ := settings.Lookup(key)
		return strings.TrimSpace(value)
	}
	scheme, usualPort := "http", "9870"
	if strings.EqualFold(lookUp("dfs.http.policy"), "HTTPS_ONLY") {
		scheme, usualPort = "https", "9871"
	}
	key, names := "dfs.namenode."+scheme+"-address", strings.Fields(strings.ReplaceAll(lookUp("dfs.ha.namenodes."+authority), ",", " "))
	for i, namenode := range namenodes {
		host, port, _ := net.SplitHostPort(namenode) // it has both
		address := lookUp(key + "." + authority)
		if len(names) > 0 {
			address = lookUp(key + "." + authority + "." + names[i])
		}
		webHost, webPort, _ := net.SplitHostPort(cmp.Or(address, lookUp(key)))
		if webHost == "" || net.ParseIP(webHost).IsUnspecified() {
			webHost = host
		}
		// The key with no suffix may be another cluster's, and only a namenode on a usual port is taken to have the usual web port.
		if own := address != "" || webHost == host || strings.TrimSuffix(lookUp("fs.defaultFS"), "/") == "hdfs://"+authority; own && webPort != "" {
			sites = append(sites, scheme+"://"+net.JoinHostPort(webHost, webPort))
		} else if port == defaultNamenodePort || port == "9000" {
			sites = append(sites, scheme+"://"+net.JoinHostPort(host, usualPort))
		}
	}
	return sites, nil
}

// Blocks returns a file's blocks, in order.
func (l *Locator) Blocks(ctx context.Context, path string) (blocks []Block, err error) {
	first := int(l.active.Load())
	for i := range l.sites {
		at := (first + i) % len(l.sites)
		blocks, failure := l.ask(ctx, l.sites[at], path)
		if failure == nil {
			l.active.Store(int64(at))
			return blocks, nil
		}
		err = errors.Join(err, fmt.Errorf("WebHDFS at %s: %w", l.sites[at], failure))
	}
	return nil, err
}

func (l *Locator) ask(ctx context.Context, site, path string) ([]Block, error) {
	// Only the latest namenodes have the documented GETFILEBLOCKLOCATIONS. All have this, which Hadoop's own client uses.
	where := url.URL{Path: "/webhdfs/v1" + within(path), RawQuery: url.Values{"op": {"GET_BLOCK_LOCATIONS"}, "user.name": {l.user}}.Encode()}
	// A namenode reads a plus in a path as a space.
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, site+strings.ReplaceAll(where.EscapedPath(), "+", "%2B")+"?"+where.RawQuery, nil)
	if err != nil {
		return nil, err
	}
	reply, err := l.transport.RoundTrip(request) // which follows no redirect
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close() //nolint:errcheck // it was only read
	if reply.StatusCode != http.StatusOK {
		return nil, errors.New(reply.Status)
	}
	return parseBlocks(io.LimitReader(reply.Body, maxLocations))
}

func parseBlocks(r io.Reader) (blocks []Block, err error) {
	var reply struct {
		LocatedBlocks struct {
			LocatedBlocks []struct {
				StartOffset int64
				Block       struct{ NumBytes int64 }
				Locations   []struct{ HostName, IPAddr string }
			}
		}
	}
	if err := json.NewDecoder(r).Decode(&reply); err != nil {
		return nil, err
	}
	var end int64
	for _, b := range reply.LocatedBlocks.LocatedBlocks {
		block := Block{Offset: b.StartOffset, Length: b.Block.NumBytes}
		if block.Offset < end || block.Length < 0 || block.Offset+block.Length < 0 {
			return nil, errors.New("its blocks overlap")
		}
		for _, l := range b.Locations {
			block.Hosts = append(block.Hosts, l.HostName, l.IPAddr)
		}
		slices.Sort(block.Hosts)
		block.Hosts = slices.Compact(block.Hosts)
		blocks, end = append(blocks, block), block.Offset+block.Length
	}
	return blocks, nil
}

// Close closes the locator's connections.
func (l *Locator) Close() { l.transport.CloseIdleConnections() }
