package rpc

import (
	"context"
	"errors"
	"io"
	"time"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/wire"
)

// Put stores content on the leader, and returns its digest.
func (c *Cluster) Put(ctx context.Context, patience time.Duration, content io.ReadSeeker) (digest string, err error) {
	err = c.Call(ctx, patience, func(t *Try) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if _, err := content.Seek(0, io.SeekStart); err != nil {
			return err
		}
		stream, err := On(t, wire.NewContentServiceClient).Put(ctx)
		if err != nil {
			return err
		}
		// When the server ends the stream, Send gives EOF and the reason comes below.
		if err := SendChunks(content, stream.Send); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		item, err := stream.CloseAndReceive()
		digest = item.GetDigest()
		return err
	})
	return digest, err
}

// Get has consume read an item from the leader, from its start again if the leader changes.
func (c *Cluster) Get(ctx context.Context, patience time.Duration, item *wire.Item, consume func(io.Reader) error) error {
	return c.Call(ctx, patience, func(t *Try) error { return GetFrom(ctx, t, t.Address, item, consume) })
}

// GetFrom has consume read an item from one member.
func GetFrom(ctx context.Context, c connect.HTTPClient, address string, item *wire.Item, consume func(io.Reader) error) error {
	stream, err := Stub(wire.NewContentServiceClient, c, address).Get(ctx, item)
	return Consume(stream, err, consume)
}

// Consume has consume read the stream that a call returned, and closes it.
func Consume(stream *connect.ServerStreamForClient[wire.Chunk], err error, consume func(io.Reader) error) error {
	if err != nil {
		return err
	}
	defer stream.Close() //nolint:errcheck // what mattered has been received
	if err = consume(ChunkReader(stream)); stream.Err() != nil {
		return stream.Err()
	}
	return err
}
