// Package replica runs one member of the resource managers' Raft group.
//
// Raft's configuration holds IDs where it would hold addresses. Gossip says where
// each member is now, and every connection checks whom it has reached. So members
// may move, and one that lost its disk, and with it its ID, can never cast the
// vote of the member that it used to be.
package replica

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/rpc"
)

// timeout is how long a follower waits for its leader, who is then replaced in about a second.
const timeout = 500 * time.Millisecond

// A Replica is this member of the group.
type Replica struct {
	*raft.Raft
	// Peers calls the other members.
	Peers *rpc.Client

	daemon    *daemon.Daemon
	size      int
	store     *raftboltdb.BoltStore
	streams   *streams
	transport *raft.NetworkTransport
}

// Open starts the member of a group that should have size voters. The caller must Close it.
func Open(d *daemon.Daemon, size int, fsm raft.FSM) (_ *Replica, err error) {
	dir := filepath.Join(d.Dir, "raft")
	defer func() {
		if err != nil {
			err = fmt.Errorf("opening %s: %w", dir, err)
		}
	}()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	r := &Replica{daemon: d, size: size, Peers: rpc.NewClient(d.Bundle.Dialing(creds.ResourceManager), "")}
	logger := hclog.New(&hclog.LoggerOptions{Name: "raft", Level: hclog.Info, Output: raftLog{d.Logger}, DisableTime: true})
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(dir, 2, logger)
	if err != nil {
		return nil, err
	}
	r.store, err = raftboltdb.New(raftboltdb.Options{
		Path:        filepath.Join(dir, "log.db"),
		BoltOptions: &bbolt.Options{Timeout: time.Second, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType},
	})
	if err != nil {
		return nil, err
	}
	log, _ := raft.NewLogCache(512, r.store) // which fails only for a size of 0
	r.streams = newStreams(d)
	r.transport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{Stream: r.streams, MaxPool: 3, Timeout: 5 * time.Second, Logger: logger})

	config := raft.DefaultConfig()
	config.LocalID, config.Logger, config.NoLegacyTelemetry = raft.ServerID(d.ID), logger, true
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = timeout, timeout, timeout
	config.CommitTimeout = 500 * time.Millisecond // how late an idle follower learns of a commit
	entries := uint64(conf.SnapshotEvery.Get(d.Settings))
	config.SnapshotInterval, config.SnapshotThreshold, config.TrailingLogs = 2*time.Second, entries, entries
	if r.Raft, err = raft.NewRaft(config, fsm, log, r.store, snapshots, r.transport); err != nil {
		return nil, errors.Join(err, r.transport.Close(), r.store.Close())
	}
	return r, nil
}

// SetLeading tells the member whether it leads. Raft sends ten heartbeats in
// each of the leader's own timeouts, and they are most of what an idle leader
// does. So a leader takes twice the timeout, and followers still get five.
func (r *Replica) SetLeading(leading bool) {
	config := r.ReloadableConfig()
	if config.HeartbeatTimeout = timeout; leading {
		config.HeartbeatTimeout = 2 * timeout
	}
	config.ElectionTimeout = config.HeartbeatTimeout
	_ = r.ReloadConfig(config) // both are valid
}

// Close stops the member.
func (r *Replica) Close() error {
	r.Peers.Close()
	// Closing the connections first frees whatever waits on a member that is frozen.
	return errors.Join(r.transport.Close(), r.Shutdown().Error(), r.store.Close())
}

// Wait is future.Error, unless ctx ends first. A future may never resolve once Raft has shut down.
func Wait(ctx context.Context, future raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// AddressOf returns where a member takes calls, or "" if gossip does not know.
func (r *Replica) AddressOf(id raft.ServerID) string { return r.streams.addressOf(string(id)) }

// LeaderAddress returns where the leader takes calls, or "" if none is known.
func (r *Replica) LeaderAddress() string {
	_, id := r.LeaderWithID()
	return r.AddressOf(id)
}

// Servers returns the group's members.
func (r *Replica) Servers() []raft.Server { return r.GetConfiguration().Configuration().Servers }

// raftLog passes on Raft's messages, which repeat while a member is away, for debugging.
type raftLog struct{ logger *slog.Logger }

func (l raftLog) Write(p []byte) (int, error) {
	level, line := slog.LevelDebug, strings.TrimSpace(string(p))
	if strings.HasPrefix(line, "[ERROR]") && !strings.Contains(line, " peer=") && !strings.Contains(line, " target=") && !strings.Contains(line, "command") {
		level = slog.LevelError
	}
	l.logger.Log(context.Background(), level, line)
	return len(p), nil
}
