//go:build unix

package nodemanager

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/sync/semaphore"

	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A gate knows who may use the node's web port. A node cannot check a token, so it asks the leader.
type gate struct {
	cluster  *rpc.Cluster
	asking   *semaphore.Weighted // so that strangers cannot make a node flood the leader
	monitors sync.Map            // a monitor, by its token's hash
}

// authorize returns the record of a token, whose user must own the application if one is named.
func (g *gate) authorize(ctx context.Context, secret, application string) (*wire.Token, error) {
	if secret == "" {
		return nil, rpc.ErrNoToken
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 2*time.Second, rpc.ErrUnreachable)
	defer cancel()
	if g.asking.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer g.asking.Release(1)
	return rpc.Unary(ctx, g.cluster, time.Second, wire.NewNodeServiceClient, wire.NodeServiceClient.Authorize,
		&wire.AuthorizeRequest{Token: wire.Text(secret, 4096), Application: wire.Text(application, 80)})
}

type monitor struct {
	token *wire.Token
	since time.Time
}

// monitorTime is how long the leader's word for a monitor lasts, while there is a leader to ask again.
const monitorTime = time.Minute

// identifyMonitor is authorize for metrics, which matter most when there is no leader.
func (g *gate) identifyMonitor(ctx context.Context, secret string) (*wire.Token, error) {
	hash := sha256.Sum256([]byte(secret))
	stored, _ := g.monitors.Load(hash)
	last, known := stored.(monitor)
	if known = known && time.Now().UnixMilli() < last.token.Expires; known && time.Since(last.since) < monitorTime {
		return last.token, nil
	}
	token, err := g.authorize(ctx, secret, "")
	switch {
	case err == nil:
		g.monitors.Store(hash, monitor{token, time.Now()})
	case connect.IsWireError(err):
		g.monitors.Delete(hash)
	case known && errors.Is(err, rpc.ErrUnreachable):
		return last.token, nil
	}
	return token, err
}
