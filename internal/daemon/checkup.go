package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// The most that one checkup tries.
const (
	MaxPeers   = 32
	MaxMarkers = 16
)

// MarkerPrefix starts the name of the only files that a checkup looks for.
const MarkerPrefix = ".bobbin-doctor-"

// CheckMarkers refuses paths that a checkup does not look for.
func CheckMarkers(markers []string) error {
	other := func(path string) bool {
		return len(path) > 4096 || !strings.HasPrefix(filepath.Base(path), MarkerPrefix)
	}
	if len(markers) > MaxMarkers || slices.ContainsFunc(markers, other) {
		return rpc.Errorf(connect.CodeInvalidArgument, "a checkup looks for up to %d files, whose names start %s", MaxMarkers, MarkerPrefix)
	}
	return nil
}

func (d *Daemon) withCheckups(calls http.Handler) http.Handler {
	routes := http.NewServeMux()
	path, checkups := wire.NewCheckupServiceHandler(checkupService{d}, rpc.Options())
	routes.Handle(path, rpc.Check(checkups, NeedRole(creds.ResourceManager)))
	routes.Handle("/", calls)
	return routes
}

type checkupService struct{ *Daemon }

func (d checkupService) Check(ctx context.Context, request *wire.CheckupRequest) (*wire.Checkup, error) {
	if len(request.Peers) > MaxPeers {
		return nil, rpc.Errorf(connect.CodeInvalidArgument, "a checkup tries up to %d peers", MaxPeers)
	} else if err := CheckMarkers(request.Markers); err != nil {
		return nil, err
	}
	current := d.Bundle.Current()
	checkup := &wire.Checkup{
		Began: time.Now().UnixMilli(), Version: Version, PathsTried: int32(len(request.Peers)),
		Expires: current.Certificate.Leaf.NotAfter.UnixMilli(), Keys: current.Digest(),
	}
	broken := make([][]*wire.BrokenPath, 2*len(request.Peers))
	var tries sync.WaitGroup
	for i, peer := range request.Peers {
		tries.Go(func() { broken[2*i] = d.reachCalls(ctx, peer) })
		tries.Go(func() { broken[2*i+1] = d.Gossip.Reach(peer) })
	}
	for _, marker := range request.Markers {
		// Any other failure may be this daemon's alone, as where NFS squashes root.
		if _, err := os.Lstat(marker); errors.Is(err, fs.ErrNotExist) {
			checkup.UnseenMarkers = append(checkup.UnseenMarkers, marker)
		}
	}
	tries.Wait()
	checkup.BrokenPaths, checkup.Ended = slices.Concat(broken...), time.Now().UnixMilli()
	return checkup, nil
}

func (d checkupService) reachCalls(ctx context.Context, peer *wire.Patient) []*wire.BrokenPath {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: 2 * rpc.DialTimeout}, Config: d.Bundle.Relaying(creds.Role(peer.Role))}
	conn, err := dialer.DialContext(ctx, "tcp", peer.Address)
	if err != nil {
		return []*wire.BrokenPath{{Address: peer.Address, By: "TCP", Cause: err.Error()}}
	}
	_ = conn.Close()
	return nil
}
