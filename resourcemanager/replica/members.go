package replica

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"connectrpc.com/connect"
	"github.com/hashicorp/raft"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// Blank reports whether this member has never been part of a group.
func (r *Replica) Blank() bool { return r.LastIndex() == 0 && r.CurrentTerm() == 0 }

// describe asks a member that gossip has named, which proves that it is one.
func (r *Replica) describe(ctx context.Context, m *wire.Member) (*wire.Peer, error) {
	ctx, cancel := context.WithTimeout(ctx, rpc.DialTimeout)
	defer cancel()
	peer, err := rpc.Stub(wire.NewPeerServiceClient, r.Peers, m.Address).Describe(ctx, &wire.Empty{})
	if err == nil && peer.Id != m.Id {
		return nil, errors.New("another daemon answers there")
	}
	return peer, err
}

func server(id string) raft.Server {
	return raft.Server{ID: raft.ServerID(id), Address: raft.ServerAddress(id)}
}

// Bootstrap returns once this member belongs to a group. If all the size members
// that the group should have are there and blank, and nothing shows that the cluster
// exists, the one with the lowest ID founds it. Otherwise the leader will add this one.
func (r *Replica) Bootstrap(ctx context.Context, size int) error {
	select {
	case <-ctx.Done():
	case <-r.daemon.Gossip.Tried():
	}
	var said string
	for start := time.Now(); r.Blank() && ctx.Err() == nil; {
		changed := r.daemon.Gossip.Changed()
		var group raft.Configuration
		founded, refusal := false, ""
		for _, m := range r.daemon.Gossip.Managers() {
			if peer, err := r.describe(ctx, m); err == nil {
				group.Servers, founded = append(group.Servers, server(m.Id)), founded || !peer.Blank
			} else if connect.CodeOf(err) == connect.CodeFailedPrecondition {
				refusal = err.Error()
			}
		}
		const advice = `; if the others are gone for good, see "bobbin rmadmin -help"`
		waiting := fmt.Sprintf("Waiting to found the cluster: %s is %d, and %d have been found", conf.Members.Name, size, len(group.Servers))
		switch used, seasoned := r.daemon.Bundle.Used(), r.daemon.Gossip.Seasoned(); {
		case refusal != "":
			waiting = "Waiting for members that this build can work with: " + refusal
		case founded:
			waiting = "Waiting for the cluster's leader to add this member"
		case seasoned != "":
			waiting = "Waiting for the cluster that the daemon at " + seasoned + " belongs to" + advice
		case used != "":
			waiting = "Waiting for the cluster that " + used + " says exists" + advice
		case len(group.Servers) == size && string(group.Servers[0].ID) == r.daemon.ID:
			r.daemon.Logger.Info("Founding the cluster", "members", size)
			return Wait(ctx, r.BootstrapCluster(group))
		}
		if waiting != said && time.Since(start) > 2*time.Second {
			said = waiting
			r.daemon.Logger.Info(waiting)
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(min(50*time.Millisecond+time.Since(start)/10, 2*time.Second)):
		}
	}
	return nil
}

// Wishes are what the leader's state says of the group.
type Wishes struct {
	Size    int
	Removed []string
	// A member votes once it has the log up to Index, and only if it is of no other Epoch.
	Index uint64
	Epoch int64
}

// Mend runs on the leader. While the group lacks a voter, it lets a new member
// catch up and then take the place, so that a replaced machine needs no command.
func (r *Replica) Mend(ctx context.Context, wishes func() Wishes) {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if future, doing := r.mendOnce(ctx, wishes()); future != nil && Wait(ctx, future) == nil {
			r.daemon.Logger.Info(doing)
		}
	}
}

// mendOnce makes one change of membership, if one is due.
func (r *Replica) mendOnce(ctx context.Context, w Wishes) (raft.Future, string) {
	var voters, present int
	var absent raft.ServerID
	servers := r.Servers()
	for _, s := range servers {
		switch alive := r.AddressOf(s.ID) != ""; {
		case slices.Contains(w.Removed, string(s.ID)):
			return r.RemoveServer(s.ID, 0, 0), "Removed the member " + string(s.ID)
		case s.Suffrage != raft.Voter && !alive:
			return r.RemoveServer(s.ID, 0, 0), "Dropped the candidate " + string(s.ID)
		case s.Suffrage != raft.Voter:
		case alive:
			voters, present = voters+1, present+1
		default:
			voters, absent = voters+1, s.ID
		}
	}
	if voters > w.Size && absent != "" {
		return r.RemoveServer(absent, 0, 0), "Removed the absent member " + string(absent)
	}
	if present >= w.Size {
		return nil, ""
	}
	candidate := slices.IndexFunc(servers, func(s raft.Server) bool { return s.Suffrage != raft.Voter })
	for _, m := range r.daemon.Gossip.Managers() {
		s := server(m.Id)
		switch {
		case candidate >= 0 && servers[candidate].ID == s.ID && r.caughtUp(ctx, m, w.Index):
			return r.AddVoter(s.ID, s.Address, 0, 0), "Made a voter of " + m.Id + " at " + m.Address
		case candidate < 0 && !slices.Contains(servers, s) && !slices.Contains(w.Removed, m.Id) && r.Fit(ctx, m, w.Epoch) == nil:
			return r.AddNonvoter(s.ID, s.Address, 0, 0), "Added the candidate " + m.Id + " at " + m.Address
		}
	}
	return nil, ""
}

// Fit refuses a daemon unless it is a resource manager with no log, or with part of this epoch's.
func (r *Replica) Fit(ctx context.Context, m *wire.Member, epoch int64) error {
	peer, err := r.describe(ctx, m)
	if err == nil && peer.Lineage != nil && peer.Lineage.Epoch != epoch {
		return errors.New("it has another cluster's log; start it on an empty folder")
	}
	return err
}

// caughtUp gives a candidate a moment to get the log and the content up to an index.
func (r *Replica) caughtUp(ctx context.Context, m *wire.Member, index uint64) bool {
	for range 20 {
		if peer, err := r.describe(ctx, m); err == nil && peer.Complete >= index {
			return true
		}
		time.Sleep(50 * time.Millisecond)
	}
	return false
}
