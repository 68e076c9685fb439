package resourcemanager

import (
	"context"
	"slices"
	"time"

	"connectrpc.com/connect"
	"github.com/hashicorp/raft"

	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/replica"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// adminService is what operators call. Each call may be repeated.
type adminService struct{}

// The roles of members. One that waits is not in the group.
const roleLeader, roleVoter, roleCandidate, roleWaiting = "leader", "voter", "candidate", "waiting"

const maxMembers = 7

func (l *leader) members() (members []*wire.MemberStatus) {
	for _, s := range l.replica.Servers() {
		m := &wire.MemberStatus{Id: string(s.ID), Role: roleVoter}
		if members = append(members, m); m.Id == l.ID {
			m.Role = roleLeader
		} else if s.Suffrage != raft.Voter {
			m.Role = roleCandidate
		}
	}
	for _, heard := range l.Gossip.Managers() {
		i := slices.IndexFunc(members, func(m *wire.MemberStatus) bool { return m.Id == heard.Id })
		if i < 0 {
			i, members = len(members), append(members, &wire.MemberStatus{Id: heard.Id, Role: roleWaiting})
		}
		members[i].Address, members[i].Version, members[i].Up = heard.Address, heard.Version, true
	}
	return members
}

func votes(m *wire.MemberStatus) bool { return m.GetRole() == roleLeader || m.GetRole() == roleVoter }

// member returns the one with an ID or an address, and how many others vote, and are up too.
func (l *leader) member(name string) (found *wire.MemberStatus, voters, up int, err error) {
	for _, m := range l.members() {
		switch {
		case m.Id == name || m.Address == name && name != "" && found == nil:
			found = m
		case votes(m) && m.Up:
			voters, up = voters+1, up+1
		case votes(m):
			voters++
		}
	}
	if found == nil {
		err = rpc.Errorf(connect.CodeNotFound, `no resource manager has the ID or address %.80q; "bobbin rmadmin -getAllServiceState" lists them`, name)
	}
	return found, voters, up, err
}

func (adminService) ListMembers(ctx context.Context, _ *wire.Empty) (*wire.Members, error) {
	return &wire.Members{Members: callerOf(ctx).members()}, nil
}

func refused(format string, args ...any) error {
	return rpc.Errorf(connect.CodeFailedPrecondition, format, args...)
}

// regroup records what the group should be, and returns once the leader has made a member vote, or not.
func (c caller) regroup(ctx context.Context, id string, voting bool, others int) error {
	wanted := &state.Membership{Size: int32(others), Removed: slices.DeleteFunc(slices.Clone(c.wishes().Removed), func(other string) bool { return other == id })}
	if voting {
		wanted.Size++
	} else {
		wanted.Removed = append(wanted.Removed, id)
	}
	if _, err := c.propose(ctx, &state.Command{Kind: &state.Command_Membership{Membership: wanted}}); err != nil {
		return err
	}
	c.Logger.Info("The group is changing", "member", id, "votes", voting, "by", c.token.User)
	for tick := time.Tick(50 * time.Millisecond); ; {
		if m, _, _, _ := c.member(id); voting && votes(m) || !voting && (m == nil || m.Role == roleWaiting) {
			return nil
		} else if m == nil {
			return refused("%s has stopped; the next resource manager to start on an empty folder will take its place", id)
		}
		select {
		case <-ctx.Done():
			return rpc.Ended(ctx)
		case <-tick:
		}
	}
}

func (adminService) AddMember(ctx context.Context, ref *wire.MemberRef) (*wire.Empty, error) {
	c := callerOf(ctx)
	m, voters, _, err := c.member(ref.Member)
	switch {
	case err != nil || votes(m):
		return &wire.Empty{}, err
	case voters >= maxMembers:
		return nil, refused("a cluster has at most %d resource managers", maxMembers)
	}
	if err := c.replica.Fit(ctx, &wire.Member{Id: m.Id, Address: m.Address}, c.wishes().Epoch); err != nil {
		return nil, refused("%s cannot be added: %v", m.Address, err)
	}
	if m.Role == roleWaiting && !slices.Contains(c.wishes().Removed, m.Id) { // so that no other that waits is taken first
		if err := replica.Wait(ctx, c.replica.AddNonvoter(raft.ServerID(m.Id), raft.ServerAddress(m.Id), 0, 0)); err != nil {
			return nil, connect.NewError(connect.CodeUnavailable, err)
		}
	}
	return &wire.Empty{}, c.regroup(ctx, m.Id, true, voters)
}

func (adminService) RemoveMember(ctx context.Context, ref *wire.MemberRef) (*wire.Empty, error) {
	c := callerOf(ctx)
	m, voters, up, err := c.member(ref.Member)
	switch {
	case err != nil && slices.Contains(c.wishes().Removed, ref.Member):
		return &wire.Empty{}, nil
	case err != nil:
		return nil, err
	case 2*up <= voters:
		return nil, refused("without %s, %d of %d resource managers would be up, which is no majority", m.Id, up, voters)
	case m.Role == roleLeader:
		c.replica.StepDown()
		return nil, rpc.NotLeader("")
	}
	return &wire.Empty{}, c.regroup(ctx, m.Id, false, voters)
}

func (adminService) Lead(ctx context.Context, ref *wire.MemberRef) (*wire.Empty, error) {
	c := callerOf(ctx)
	m, _, _, err := c.member(ref.Member)
	switch {
	case err != nil || m.Role == roleLeader:
		return &wire.Empty{}, err
	case !votes(m) || !m.Up:
		return nil, refused("%s is down, or does not vote", m.Id)
	}
	err = replica.Wait(ctx, c.replica.LeadershipTransferToServer(raft.ServerID(m.Id), raft.ServerAddress(m.Id)))
	if err != nil && ctx.Err() == nil && c.replica.State() == raft.Leader {
		return nil, refused("%s did not take the lead: %v", m.Id, err)
	}
	return nil, rpc.NotLeader(m.Address) // the caller asks again, and so returns once it leads
}

func (adminService) Drain(ctx context.Context, request *wire.DrainRequest) (*wire.Empty, error) {
	c := callerOf(ctx)
	if !slices.ContainsFunc(c.listNodes(), func(s *wire.NodeStatus) bool { return s.Node.Address == request.NodeAddress && s.Node.Active() }) {
		return nil, rpc.Errorf(connect.CodeNotFound, `the cluster has no node %.80q now; "bobbin node -list" lists them`, request.NodeAddress)
	}
	if request.Seconds < 0 || request.Seconds > 1<<20 {
		return nil, rpc.Errorf(connect.CodeInvalidArgument, "a node drains for up to %d seconds", 1<<20)
	}
	if _, err := rpc.Stub(wire.NewAgentServiceClient, c.agents, request.NodeAddress).Drain(ctx, request); err != nil {
		return nil, refused("%s does not answer: %s", request.NodeAddress, rpc.Message(err))
	}
	c.Logger.Info("Draining a node", "node", request.NodeAddress, "by", c.token.User)
	return &wire.Empty{}, nil
}
