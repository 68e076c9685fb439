// Package state is what Raft replicates: applications, their containers, nodes,
// queues and tokens.
//
// It is a pure state machine. Apply takes an entry of the log, with its time, and
// has no I/O, clock or goroutine, so every member reaches the same state. It
// checks each command against the state that it meets, since the leader that
// proposed it may have known less: a grant that no longer fits is refused here,
// and so no node is ever granted more than it has. Its API is not stable.
package state

import (
	"errors"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// Version is the format of entries and snapshots.
const Version = 1

// maxActive is the most applications that may be unfinished at once.
const maxActive = 10_000

// The kinds of refusal.
var (
	ErrNotFound = errors.New("not found")
	ErrRefused  = errors.New("refused")
	// ErrOver means that the application has ended.
	ErrOver = errors.New("has ended")
	// ErrStale means that a master's attempt has ended, and the application has not.
	ErrStale = errors.New("has ended, and another will take its place")
)

// State is a cluster. Callers read its records, and never change them.
type State struct {
	// Origin is the time of its founding, or 0 before that. Cluster, which is in
	// its applications' IDs, is that too, or the time of its last restoring.
	Origin, Cluster int64
	Membership      *Membership
	// Policy is nil until an operator gives one. Queues is the one in force.
	Policy *Policy
	Queues *Tree
	// Index is that of the last entry applied.
	Index uint64
	// Audit is replaced, and never changed.
	Audit *Audit

	Apps map[string]*App
	// Active are the applications that have not ended.
	Active     map[string]*App
	Containers map[string]*wire.Container
	Nodes      map[string]*Node
	Tokens     map[string]*wire.Token

	// Reserved is the highest application number given out, and forgotten the highest dropped from history.
	reserved, forgotten int64
	ordered             []*App // by number
	ended               map[wire.ApplicationState]int
	finished            []*App  // the earliest first
	departed            []*Node // likewise
	byKey               map[userKey]*App
	accounts            accounts
	slots               int // how many nodes there have been

	now     int64
	changes *Changes
}

type userKey struct{ user, key string }

// An App is an application with what it holds.
type App struct {
	*wire.Application
	Number int64
	// Master is the container of the present attempt's master, if there is one.
	Master *wire.Container
	// ByAsk holds the attempt's other containers, until they are released.
	ByAsk map[int64]*wire.Container
	// Live is how many containers take room, and Allocated is that room.
	Live      int
	Allocated Size

	// stopping has the workers that have been released and still take room.
	stopping map[string]*wire.Container
	// housed has a bit for each node that it is a tenant of, by the node's slot.
	housed []uint64
	// sized is the last container's size, which the next shares if it can.
	sized *wire.Size
}

// A Node is a node with what it holds. Its lists are in no order. They are
// not maps, since with many nodes each map that a grant touches misses the cache.
type Node struct {
	*wire.Node
	Live []*wire.Container
	Used Size
	// Masters is the part of the used memory that masters hold.
	Masters int64
	// Tenants are the unfinished applications that have had containers here.
	Tenants []*App

	slot int
	// id and offered repeat the record, to spare a grant two misses of the cache. Nothing fits in what a node that is not running offers.
	id      string
	offered Size
}

// Size is an amount of room.
type Size struct{ MemoryMB, VCores int64 }

// SizeOf converts from the protocol's form.
func SizeOf(s *wire.Size) Size { return Size{s.GetMemoryMb(), s.GetVcores()} }

// Wire converts to the protocol's form.
func (s Size) Wire() *wire.Size { return &wire.Size{MemoryMb: s.MemoryMB, Vcores: s.VCores} }

// Plus returns s with n times other added.
func (s Size) Plus(other Size, n int64) Size {
	return Size{s.MemoryMB + n*other.MemoryMB, s.VCores + n*other.VCores}
}

// Holds reports whether other fits in s.
func (s Size) Holds(other Size) bool { return other.MemoryMB <= s.MemoryMB && other.VCores <= s.VCores }

// New returns the state of a cluster that has not been founded.
func New() *State {
	return &State{
		Apps: map[string]*App{}, Active: map[string]*App{}, ended: map[wire.ApplicationState]int{}, Containers: map[string]*wire.Container{}, Nodes: map[string]*Node{},
		Tokens: map[string]*wire.Token{}, byKey: map[userKey]*App{}, Queues: NewTree(defaultPolicy()),
	}
}

// Lineage tells this cluster from others, and from its own past.
func (s *State) Lineage() *wire.Lineage { return &wire.Lineage{Origin: s.Origin, Epoch: s.Cluster} }

// Changes is what an entry did.
type Changes struct {
	// Results has one for each command.
	Results []Result
	// Apps and Nodes hold the IDs of those that changed, or are gone. A node is not here for its containers' sake.
	Apps, Nodes map[string]bool
	// Containers has those that are new, have changed or are on a node that has, some more than once.
	Containers []*wire.Container
	// Tenancies says which nodes have something to learn of which applications.
	Tenancies []Tenancy
	Policy    bool
	Revoked   []string
	Concluded []*App
	// Added are the items of content that the state has come to need, and Dropped those to destroy.
	Added, Dropped []Item
	// Audit says that the audit log has grown.
	Audit bool
}

// A Tenancy is an application on a node, by their IDs.
type Tenancy struct{ Node, App string }

// A Result is a command's outcome.
type Result struct {
	// Application is the one that was reserved or submitted, or that has the submission's key.
	Application string
	Err         error
}

// An Item is a piece of a user's content.
type Item struct{ User, Digest string }

// Apply applies the entry at an index of the log.
func (s *State) Apply(index uint64, entry *Entry) *Changes {
	s.Index, s.now, s.changes = index, entry.Time, &Changes{Apps: map[string]bool{}, Nodes: map[string]bool{}}
	s.changes.Results, s.changes.Containers = make([]Result, 0, len(entry.Commands)), make([]*wire.Container, 0, len(entry.Commands))
	for _, command := range entry.Commands {
		var r Result
		switch c := command.Kind.(type) {
		case *Command_Found:
			s.found(c.Found.Tokens)
		case *Command_Reserve:
			s.reserved++
			r.Application = ids.Application(s.Cluster, s.reserved)
		case *Command_Submit:
			r.Application, r.Err = s.submit(c.Submit)
		case *Command_Kill:
			r.Err = s.kill(c.Kill)
		case *Command_Register:
			r.Err = s.register(c.Register)
		case *Command_BeginCommit:
			r.Err = s.beginCommit(c.BeginCommit)
		case *Command_Finish:
			r.Err = s.finish(c.Finish)
		case *Command_Expire:
			r.Err = s.expire(c.Expire)
		case *Command_Yield:
			r.Err = s.yield(c.Yield)
		case *Command_Checkpoint:
			r.Err = s.checkpoint(c.Checkpoint)
		case *Command_Resize:
			s.resize(c.Resize)
		case *Command_Bequeath:
			s.bequeath(c.Bequeath)
		case *Command_Membership:
			s.Membership = c.Membership
		case *Command_UpdateNode:
			s.updateNode(c.UpdateNode)
		case *Command_Grant:
			r.Err = s.grant(c.Grant)
		case *Command_Release:
			s.release(s.Containers[c.Release])
		case *Command_End:
			s.end(s.Containers[c.End.Container], c.End.Exit)
		case *Command_Equip:
			r.Err = s.equip(c.Equip)
		case *Command_Preempt:
			s.preempt(s.Containers[c.Preempt])
		case *Command_SetPolicy:
			r.Err = s.setPolicy(c.SetPolicy)
		case *Command_Move:
			r.Err = s.move(c.Move)
		case *Command_Prioritize:
			r.Err = s.prioritize(c.Prioritize)
		case *Command_SetLifetime:
			r.Err = s.setLifetime(c.SetLifetime)
		case *Command_AddToken:
			r.Err = s.addToken(c.AddToken)
		case *Command_RevokeToken:
			r.Err = s.revokeToken(c.RevokeToken)
		}
		s.audit(command.Audit, r)
		s.changes.Results = append(s.changes.Results, r)
	}
	s.forget(int(entry.History))
	return s.changes
}
