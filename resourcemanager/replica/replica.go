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
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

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
	store     *raftboltdb.BoltStore
	log       *sizedLog
	streams   *streams
	transport *raft.NetworkTransport
}

// An FSM is the state that is replicated.
type FSM interface {
	raft.FSM
	// Bulk returns a low estimate of a snapshot's bytes. It must not block.
	Bulk() uint64
}

// Open starts the member. The caller must Close it.
func Open(d *daemon.Daemon, fsm FSM) (_ *Replica, err error) {
	if err := checkStore(d); err != nil {
		return nil, err
	}
	r := &Replica{daemon: d, Peers: rpc.NewClient(d.Bundle.Dialing(creds.ResourceManager), "")}
	logger := hclog.New(&hclog.LoggerOptions{Name: "raft", Level: hclog.Info, Output: raftLog{d.Logger}, DisableTime: true})
	snapshots, err := openSnapshots(d, logger)
	if err == nil {
		r.store, err = openLog(d, false)
	}
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", storeDir(d), err)
	}
	cached, _ := raft.NewLogCache(16, r.store) // which fails only for a size of 0
	r.streams = newStreams(d)
	r.transport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{Stream: r.streams, MaxPool: 3, Timeout: 5 * time.Second, Logger: logger})

	config := raft.DefaultConfig()
	config.LocalID, config.Logger, config.NoLegacyTelemetry = raft.ServerID(d.ID), logger, true
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = timeout, timeout, timeout
	config.CommitTimeout = 500 * time.Millisecond // how late an idle follower learns of a commit
	entries := uint64(conf.SnapshotEvery.Get(d.Settings))
	r.log = &sizedLog{LogStore: cached, most: entries, bulk: fsm.Bulk}
	config.SnapshotInterval, config.SnapshotThreshold, config.TrailingLogs = 2*time.Second, entries, entries
	if r.Raft, err = raft.NewRaft(config, fsm, r.log, r.store, snapshots, r.transport); err != nil {
		return nil, errors.Join(err, r.transport.Close(), r.store.Close())
	}
	r.log.start(r.Raft)
	return r, nil
}

// SetLeading tells the member whether it leads. Raft sends ten heartbeats in
// each of the leader's own timeouts, and they are most of what an idle leader
// does. So a leader takes twice the timeout, and followers still get five.
func (r *Replica) SetLeading(leading bool) {
	r.log.reconfigure(func(config *raft.ReloadableConfig) {
		if config.HeartbeatTimeout = timeout; leading {
			config.HeartbeatTimeout = 2 * timeout
		}
		config.ElectionTimeout = config.HeartbeatTimeout
	})
}

// StepDown hands the lead, if this member has it, to another, so that stopping it costs no election.
func (r *Replica) StepDown() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if r.State() == raft.Leader && len(r.Servers()) > 1 {
		_ = Wait(ctx, r.LeadershipTransfer()) // an election will do too
	}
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
	return r.streams.lastAddressOf(string(id))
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
