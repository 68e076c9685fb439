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
	"github.com/bobbin-mr/bobbin/internal/ids"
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
	return s.serve(ctx, request, stream.Send, false)
}

func (s shuffleService) Retain(ctx context.Context, _ *wire.Empty) (*wire.Empty, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := ctx.Value(tenantKey{}).(*tenant); s.tenants[t.id] == t {
		t.retained = true
	}
	return &wire.Empty{}, nil
}

// Fetch is for a replay, whose job may be ending just now.
func (s agentService) Fetch(ctx context.Context, request *wire.FetchRequest, stream *connect.ServerStream[wire.Chunk]) error {
	if !ids.IsApplication(request.Application) {
		return rpc.Errorf(connect.CodeInvalidArgument, "%.80q is not an application's ID", request.Application)
	}
	return s.serve(ctx, request, stream.Send, true)
}

// openOutput opens a regular file that the owner of a job's folder has made there.
func openOutput(dir, name string) (*os.File, int64, error) {
	if !wire.IsWord(name) {
		return nil, 0, rpc.Errorf(connect.CodeInvalidArgument, "%.80q is not the name of a map's output", name)
	}
	folder, folderErr := os.Lstat(dir)
	// Without O_NONBLOCK, a pipe put in the file's place would hang the call.
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, rpc.Errorf(connect.CodeNotFound, "%s is gone, or is not a regular file", name)
	}
	info, err := file.Stat()
	if err != nil || folderErr != nil || !info.Mode().IsRegular() || info.Sys().(*syscall.Stat_t).Uid != folder.Sys().(*syscall.Stat_t).Uid {
		_ = file.Close() // it was only opened
		return nil, 0, rpc.Errorf(connect.CodeNotFound, "%s is not a regular file of the job's", name)
	}
	return file, info.Size(), nil
}

// findOutput opens a map's output on whichever disk has it.
func (n *node) findOutput(request *wire.FetchRequest, orKept bool) (d *disk, file *os.File, size int64, err error) {
	for _, d = range n.ownDisks() {
		if file, size, err = openOutput(d.shared(request.Application), request.File); err != nil && orKept {
			file, size, err = openOutput(d.path("kept", request.Application), request.File)
		}
		if err == nil {
			break
		}
	}
	return d, file, size, err
}

// serve sends a partition.
func (n *node) serve(ctx context.Context, request *wire.FetchRequest, send func(*wire.Chunk) error, orKept bool) error {
	d, file, size, err := n.findOutput(request, orKept)
	if err != nil {
		return err
	}
	defer file.Close()
	partition, err := shuffle.OpenPartition(file, size, int(request.Partition))
	if err != nil {
		return connect.NewError(connect.CodeDataLoss, err)
	}
	var sendErr error
	err = rpc.SendChunks(shuffle.Checked(partition), func(chunk *wire.Chunk) error {
		if sendErr = send(chunk); ctx.Err() != nil {
			sendErr = rpc.Ended(ctx)
		}
		n.metrics.served.Add(float64(len(chunk.Data)))
		return sendErr
	})
	if err != nil && sendErr == nil {
		n.suspect(d)
		return connect.NewError(connect.CodeDataLoss, err)
	}
	return err
}
