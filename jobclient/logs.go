package jobclient

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bobbin-mr/bobbin/internal/driver"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// LogOptions choose among an application's logs.
type LogOptions struct {
	// Container, if set, is the only one wanted. Masters leaves out all but those.
	Container string
	Masters   bool
	// Files, if set, are the only ones wanted, of stdout and stderr.
	Files []string
	// Size, if positive, is how many of each file's first bytes are wanted; if negative, of its last.
	Size int64
	// Follow goes on, as logs grow, until the application has ended.
	Follow bool
}

// A LogChunk is a piece of a container's log. One file's come in order.
type LogChunk struct {
	Node, Container string
	// Label is master, worker, or the index of a command's copy.
	Label string
	// File is stdout or stderr, and Length and Modified are as it was when it was read.
	File     string
	Length   int64
	Modified time.Time
	Data     []byte
}

// ErrLogsMissing is wrapped by the error that lists the nodes whose logs could not be had.
var ErrLogsMissing = errors.New("the logs are missing")

// Logs passes an application's logs to visit. For one that has ended they are
// whole, unless the error wraps [ErrLogsMissing]; the rest have then been passed.
func (c *Client) Logs(ctx context.Context, id string, options LogOptions, visit func(LogChunk) error) error {
	id, err := driver.ApplicationID(id)
	if err != nil {
		return err
	}
	request := &wire.LogsRequest{
		Application: id, Container: options.Container, Masters: options.Masters, Files: options.Files,
		Size: options.Size, Follow: options.Follow, Offsets: map[string]int64{},
	}
	wait := driver.Patience
	if options.Follow {
		if _, err := c.conn.Get(ctx, id); err != nil { // so that a cluster that is not there fails at once
			return err
		}
		wait = driver.WatchPatience
	}
	var missing []error
	err = c.conn.Cluster.Call(ctx, wait, func(t *rpc.Try) error {
		missing = nil
		stream, err := rpc.On(t, wire.NewClientServiceClient).Logs(ctx, request)
		return rpc.Each(stream, err, func(chunk *wire.LogChunk) error {
			if t.Heard(); chunk.Missing != "" {
				missing = append(missing, fmt.Errorf("%w from %s: %s", ErrLogsMissing, chunk.NodeAddress, chunk.Missing))
				return nil
			}
			chunk.Advance(request.Offsets)
			return visit(LogChunk{chunk.NodeAddress, chunk.Container, chunk.Label, chunk.File, chunk.Length, timeOf(chunk.Modified), chunk.Data})
		})
	})
	return errors.Join(append(missing, driver.Classify(err))...)
}
