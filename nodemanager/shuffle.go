//go:build unix

package nodemanager

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/shuffle"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// shuffleService serves map output, so that the worker which made it can leave.
type shuffleService struct{ *node }

type tenantKey struct{}

// admitJob takes the token of a tenant's present attempt. The call ends with the attempt.
func (n *node) admitJob(r *http.Request) (context.Context, func(), error) {
	token := rpc.Token(r)
	_, rest, _ := strings.Cut(token, ":")
	application, _, _ := strings.Cut(rest, ":")
	n.mu.Lock()
	defer n.mu.Unlock()
	t := n.tenants[application]
	if t == nil || !creds.Same(token, t.token) {
		return nil, nil, rpc.Errorf(connect.CodeUnauthenticated, "this needs the token of a job that has output on this node")
	}
	ctx, cancel := context.WithCancel(context.WithValue(r.Context(), tenantKey{}, t))
	stop := context.AfterFunc(t.attempt, cancel)
	return ctx, func() {
		stop()
		cancel()
	}, nil
}

func (s shuffleService) Fetch(ctx context.Context, request *wire.FetchRequest, stream *connect.ServerStream[wire.Chunk]) error {
	t := ctx.Value(tenantKey{}).(*tenant)
	if request.Application != t.id {
		return rpc.Errorf(connect.CodePermissionDenied, "the token is another job's")
	}
	owner, err := t.prepare()
	if err != nil || !wire.IsWord(request.File) {
		return rpc.Errorf(connect.CodeInvalidArgument, "%.80q is not the name of a map's output", request.File)
	}
	// Without O_NONBLOCK, a pipe put in the file's place would hang the call.
	file, err := os.OpenFile(filepath.Join(s.sharedDir(t.id), request.File), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return rpc.Errorf(connect.CodeNotFound, "%s is gone, or is not a regular file", request.File)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || int(info.Sys().(*syscall.Stat_t).Uid) != owner.uid {
		return rpc.Errorf(connect.CodeNotFound, "%s is not a regular file of the job's", request.File)
	}
	partition, err := shuffle.OpenPartition(file, info.Size(), int(request.Partition))
	if err != nil {
		return connect.NewError(connect.CodeDataLoss, err)
	}
	return rpc.SendChunks(partition, func(chunk *wire.Chunk) error {
		if ctx.Err() != nil {
			return rpc.Ended(ctx)
		}
		s.metrics.served.Add(float64(len(chunk.Data)))
		return stream.Send(chunk)
	})
}
