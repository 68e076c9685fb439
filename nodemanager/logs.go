//go:build unix

package nodemanager

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

const masterLabel = "master"

var logFiles = []string{"stdout", "stderr"}

// followEvery is how often logs that are being followed are looked at. They are
// read from their files, so that a slow reader never holds up a container.
const followEvery = 100 * time.Millisecond

func (s agentService) Logs(ctx context.Context, request *wire.LogsRequest, stream *connect.ServerStream[wire.LogChunk]) error {
	return s.logs(ctx, request, stream.Send)
}

func (n *node) logs(ctx context.Context, request *wire.LogsRequest, send func(*wire.LogChunk) error) error {
	if !ids.IsApplication(request.Application) {
		return rpc.Errorf(connect.CodeInvalidArgument, "%.80q is not an application's ID", request.Application)
	}
	if request.Offsets == nil {
		request.Offsets = map[string]int64{}
	}
	dir, finished := n.path("logs", request.Application), map[string]bool{}
	for {
		entries, err := os.ReadDir(dir)
		if errors.Is(err, fs.ErrNotExist) && !request.Follow && !n.houses(request.Application) {
			return rpc.Errorf(connect.CodeNotFound, "they have been cleared, or no container started there")
		}
		for _, entry := range entries {
			id, label, _ := strings.Cut(entry.Name(), ".")
			if finished[id] || request.Container != "" && id != request.Container || request.Masters && label != masterLabel {
				continue
			}
			finished[id] = !n.runs(id)
			for _, name := range logFiles {
				if len(request.Files) > 0 && !slices.Contains(request.Files, name) {
					continue
				}
				head := &wire.LogChunk{Container: id, Label: label, File: name}
				if err := sendLog(filepath.Join(dir, entry.Name(), name), head, request, send); err != nil {
					return err
				}
			}
		}
		if !request.Follow {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(followEvery):
		}
	}
}

func (n *node) houses(application string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.tenants[application] != nil
}

func (n *node) runs(id string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.containers[id] != nil && n.containers[id].exit == nil
}

// sendLog sends the part of a log that the request wants and has not had, in
// chunks like head. An empty log is one empty chunk, unless it is being followed.
func sendLog(path string, head *wire.LogChunk, request *wire.LogsRequest, send func(*wire.LogChunk) error) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	from, had := request.Offsets[head.Container+"/"+head.File]
	end := info.Size()
	if request.Size > 0 {
		end = min(end, request.Size)
	} else if request.Size < 0 && !had {
		from = max(end+request.Size, 0)
	}
	if from >= end && (had || request.Follow) {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	head.Offset, head.Length, head.Modified = from, info.Size(), info.ModTime().UnixMilli()
	if from >= end {
		return send(head)
	}
	return rpc.SendChunks(io.NewSectionReader(file, from, end-from), func(chunk *wire.Chunk) error {
		head.Data = chunk.Data
		head.Advance(request.Offsets)
		defer func() { head.Offset += int64(len(chunk.Data)) }()
		return send(head)
	})
}
