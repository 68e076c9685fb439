package resourcemanager

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// contentService is how files enter and leave the content store.
type contentService struct{ *manager }

func (s contentService) Missing(ctx context.Context, request *wire.Digests) (*wire.Digests, error) {
	c, missing := callerOf(ctx), new(wire.Digests)
	if err := c.maySubmit(); err != nil {
		return nil, err
	}
	for _, digest := range request.Digests {
		if !s.content.Has(state.Item{User: c.token.User, Digest: digest}) {
			missing.Digests = append(missing.Digests, digest)
		}
	}
	return missing, nil
}

func (s contentService) Put(ctx context.Context, stream *connect.ClientStream[wire.Chunk]) (*wire.Item, error) {
	c := callerOf(ctx)
	if err := c.maySubmit(); err != nil {
		return nil, err
	}
	item, err := s.content.Put(state.Item{User: c.token.User}, rpc.ChunkReader(stream))
	if ctx.Err() != nil {
		return nil, rpc.Ended(ctx)
	}
	return &wire.Item{Digest: item.Digest}, s.content.explain(err)
}

func (s contentService) PutBobbin(ctx context.Context, _ *wire.Empty) (*wire.PutBobbinResponse, error) {
	c := callerOf(ctx)
	if err := c.maySubmit(); err != nil {
		return nil, err
	}
	item, err := s.content.putBobbin(c.token.User)
	return &wire.PutBobbinResponse{Digest: item.Digest, Platform: wire.Platform}, err
}

func (s contentService) Get(ctx context.Context, request *wire.Item, stream *connect.ServerStream[wire.Chunk]) error {
	c, item := callerOf(ctx), state.Item{User: request.User, Digest: request.Digest}
	if c.token != nil {
		if err := c.maySubmit(); err != nil {
			return err
		}
		if item.User = c.token.User; c.driver != nil {
			return c.denied("read stored files from a driver")
		}
	}
	if c.leader != nil { // another member gets only what is here
		if err := s.content.obtain(ctx, item); err != nil {
			return err
		}
	}
	path, err := s.content.Path(item)
	var file *os.File
	if err == nil {
		file, err = os.Open(path)
	}
	if err != nil {
		return rpc.Errorf(connect.CodeNotFound, "there is no such file")
	}
	defer file.Close()
	hash := sha256.New()
	if err = rpc.SendChunks(io.TeeReader(file, hash), stream.Send); err == nil && hex.EncodeToString(hash.Sum(nil)) != item.Digest {
		s.Logger.Warn("Dropping a damaged file, which another member or the next submission will replace", "path", path)
		s.content.Remove(item)
		return rpc.Errorf(connect.CodeUnavailable, "its copy of the file was damaged")
	}
	return err
}

// peerService is what members ask of each other, beside Raft.
type peerService struct{ *manager }

func (s peerService) Describe(context.Context, *wire.Empty) (*wire.Peer, error) {
	peer := &wire.Peer{Id: s.ID, Blank: s.replica.Blank(), Lineage: s.Lineage()}
	if index := s.wishes().Index; s.content.complete() {
		peer.Complete = index
	}
	return peer, nil
}

func (s peerService) Hold(ctx context.Context, request *wire.HoldRequest) (*wire.Empty, error) {
	for _, item := range request.Items {
		if err := s.content.obtain(ctx, state.Item{User: item.User, Digest: item.Digest}); err != nil {
			return nil, err
		}
	}
	return &wire.Empty{}, nil
}
