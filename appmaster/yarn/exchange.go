package yarn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/shuffle"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// An exchange leaves map output in files that the node serves, and fetches from nodes.
type exchange struct {
	info  *wire.ContainerInfo
	nodes *rpc.Client
	turn  atomic.Int64 // of the disk that gets the next output
}

func newExchange(info *wire.ContainerInfo) (*exchange, error) {
	authority, err := creds.NewAuthority(info.Authority)
	return &exchange{info: info, nodes: rpc.NewClient(authority.Dialing(creds.NodeManager), info.Token)}, err
}

// scratchOf returns the container's folder on each of the node's disks.
func scratchOf(info *wire.ContainerInfo) engine.Scratch {
	if len(info.LocalDirs) > 0 {
		return engine.Scratch{Dirs: info.LocalDirs, Advice: "see the node's " + conf.LocalDirs.Name}
	}
	return engine.Scratch{Dirs: []string{"."}, Advice: "it is the container's folder, in the node's " + conf.DataDir.Name}
}

// Keep does not sync: a node that restarts has lost its map output in any case.
func (x *exchange) Keep(attempt ids.Attempt, output *shuffle.Output, partitions int) (digest uint32, err error) {
	defer output.Release()
	dirs := scratchOf(x.info).Dirs
	dir := dirs[(x.turn.Add(1)-1)%int64(len(dirs))]
	file, err := os.OpenFile(filepath.Join(dir, wire.SharedDir, wire.RefOf(attempt).OutputFile()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		digest, err = output.Export(file, partitions)
		if err = errors.Join(err, file.Close()); err != nil {
			_ = os.Remove(file.Name()) // the disk may be full
		}
	}
	if err != nil {
		return 0, engine.DiskError{Err: fmt.Errorf("storing the map's output on the node: %w", err)}
	}
	return digest, nil
}

func (x *exchange) Fetch(ctx context.Context, from engine.MapOutput, partition int, into *shuffle.Output) ([]shuffle.Segment, error) {
	segments, err := x.fetch(ctx, from, partition, into)
	source, theirs := errors.AsType[shuffle.SourceError](err)
	if !theirs {
		return segments, err
	}
	_, network := errors.AsType[*connect.Error](err)
	return nil, &engine.FetchError{
		From: from, Passing: network && connect.CodeOf(err) != connect.CodeNotFound && connect.CodeOf(err) != connect.CodeDataLoss,
		Err: fmt.Errorf("%s cannot fetch the output of %v from %s: %s", x.info.NodeAddress, from.Attempt, from.Node, rpc.Message(source.Err)),
	}
}

func (x *exchange) fetch(ctx context.Context, from engine.MapOutput, partition int, into *shuffle.Output) ([]shuffle.Segment, error) {
	request := &wire.FetchRequest{Application: x.info.Application, File: wire.RefOf(from.Attempt).OutputFile(), Partition: int32(partition)}
	stream, err := rpc.Stub(wire.NewShuffleServiceClient, x.nodes, from.Node).Fetch(ctx, request)
	if err != nil {
		return nil, shuffle.SourceError{Err: err}
	}
	defer stream.Close() //nolint:errcheck // the checksum has said whether all came
	return into.Import(rpc.ChunkReader(stream), partition)
}

func (x *exchange) Close() { x.nodes.Close() }
