// Package gossip lets daemons find each other from one address, and notice when
// one falls silent.
//
// What it says is hearsay: any holder of the gossip key, a node too, can claim
// any role. Callers prove an address by TLS before they trust it.
package gossip

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"log"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// Config is what a member needs.
type Config struct {
	Self              *wire.Member
	Bind, AdvertiseIP string
	Port              int
	Keys              [][]byte // the first is spoken with, and all are accepted
	Seeds             []string
	// Known are members to try once, beside the seeds. Remember is given some for next time.
	Known    []string
	Remember func([]string)
	Logger   *slog.Logger
}

// A Pool is this daemon's view of the others.
type Pool struct {
	config Config
	list   *memberlist.Memberlist
	ring   *memberlist.Keyring

	mu                sync.Mutex              // guards what follows
	managers          map[string]*wire.Member // by name in the pool
	alive             map[string]int          // the processes that claim each ID
	changed           chan struct{}
	peers             map[string]*memberlist.Node // copies, by name, of all but this one
	seasoned, blocked map[string]bool             // by name
	meta              []byte
	name              string
	// tried is closed once the seeds and the known members have had their first chance to answer.
	tried           chan struct{}
	stirred, bereft rpc.Bell // ring when a member comes, and when too few resource managers are left
}

// New starts to listen. The caller must Run the pool.
func New(config Config) (*Pool, error) {
	p := &Pool{
		config: config, managers: map[string]*wire.Member{}, alive: map[string]int{}, changed: make(chan struct{}),
		peers: map[string]*memberlist.Node{}, seasoned: map[string]bool{}, blocked: map[string]bool{}, tried: make(chan struct{}), stirred: rpc.NewBell(), bereft: rpc.NewBell(),
	}
	var err error
	if p.meta, err = proto.Marshal(config.Self); err != nil || len(p.meta) > memberlist.MetaMaxSize-8 {
		return nil, fmt.Errorf("the address %q cannot be gossiped", config.Self.Address)
	}
	c := memberlist.DefaultLANConfig()
	// Each process has a name of its own, so that one which restarts, anywhere,
	// never clashes with its dead self.
	c.Name = config.Self.Id + "-" + rand.Text()[:6]
	p.name = c.Name
	c.BindAddr, c.BindPort, c.AdvertiseAddr, c.AdvertisePort = config.Bind, config.Port, config.AdvertiseIP, config.Port
	if p.ring, err = memberlist.NewKeyring(config.Keys, config.Keys[0]); err != nil {
		return nil, err
	}
	c.Keyring, c.TCPTimeout = p.ring, 3*time.Second
	c.Delegate, c.Events = metadata{p}, events{p}
	c.Logger = log.New(debugLog{config.Logger}, "", 0)
	if p.list, err = memberlist.Create(c); err != nil {
		return nil, fmt.Errorf("gossip on %s port %d: %w", config.Bind, config.Port, err)
	}
	return p, nil
}

// Rekey replaces Config.Keys.
func (p *Pool) Rekey(keys [][]byte) {
	// These fail only for a key of a bad size, one that is missing, and the one in use.
	for _, key := range keys {
		_ = p.ring.AddKey(key)
	}
	_ = p.ring.UseKey(keys[0])
	for _, held := range slices.Clone(p.ring.GetKeys()) {
		if !slices.ContainsFunc(keys, func(key []byte) bool { return slices.Equal(key, held) }) {
			_ = p.ring.RemoveKey(held)
		}
	}
}

// Season says that this daemon's data folder has become part of a cluster.
func (p *Pool) Season() {
	self := proto.CloneOf(p.config.Self)
	self.Seasoned = true
	p.mu.Lock()
	p.meta, _ = proto.Marshal(self) // as New has
	p.mu.Unlock()
	go p.list.UpdateNode(time.Second) //nolint:errcheck // the word spreads in any case
}

// Seasoned returns the gossip address of another daemon that has been part of a cluster, or "".
func (p *Pool) Seasoned() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name := range p.seasoned {
		return p.peers[name].Address()
	}
	return ""
}

// Managers returns the resource managers, by ID. If two claim one, the younger counts.
func (p *Pool) Managers() (members []*wire.Member) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range p.managers {
		members = append(members, m)
	}
	slices.SortFunc(members, func(a, b *wire.Member) int { return cmp.Or(cmp.Compare(a.Id, b.Id), cmp.Compare(b.Started, a.Started)) })
	return slices.CompactFunc(members, func(a, b *wire.Member) bool { return a.Id == b.Id })
}

// ManagerAddresses returns where the resource managers take calls.
func (p *Pool) ManagerAddresses() (addresses []string) {
	for _, m := range p.Managers() {
		addresses = append(addresses, m.Address)
	}
	return addresses
}

// Size returns how many daemons answer gossip.
func (p *Pool) Size() int { return p.list.NumMembers() }

// Alive reports whether a daemon with the ID answers gossip.
func (p *Pool) Alive(id string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.alive[id] > 0
}

// Changed returns a channel that is closed when a resource manager next comes or goes.
func (p *Pool) Changed() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.changed
}

// events runs under memberlist's lock, and so only takes notes.
type events struct{ *Pool }

func (e events) NotifyJoin(n *memberlist.Node)   { e.note(n, 1) }
func (e events) NotifyLeave(n *memberlist.Node)  { e.note(n, -1) }
func (e events) NotifyUpdate(n *memberlist.Node) { e.note(n, 0) }

func (p *Pool) note(n *memberlist.Node, change int) {
	member := new(wire.Member)
	if proto.Unmarshal(n.Meta, member) != nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.alive[member.Id] += change; p.alive[member.Id] <= 0 {
		delete(p.alive, member.Id)
	}
	delete(p.seasoned, n.Name)
	if change < 0 {
		delete(p.peers, n.Name)
		delete(p.blocked, n.Name)
	} else if n.Name != p.name {
		if p.peers[n.Name] = new(*n); member.Seasoned {
			p.seasoned[n.Name] = true
		}
		p.stirred.Ring()
	}
	if member.Role != string(creds.ResourceManager) {
		return
	}
	if p.managers[n.Name] = member; change < 0 {
		if delete(p.managers, n.Name); p.lonely() {
			p.bereft.Ring()
		}
	}
	close(p.changed)
	p.changed = make(chan struct{})
}

type metadata struct{ *Pool }

func (m metadata) NodeMeta(int) []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.meta
}

func (metadata) NotifyMsg([]byte)                {}
func (metadata) GetBroadcasts(_, _ int) [][]byte { return nil }
func (metadata) LocalState(bool) []byte          { return nil }
func (metadata) MergeRemoteState([]byte, bool)   {}

type debugLog struct{ logger *slog.Logger }

func (d debugLog) Write(p []byte) (int, error) {
	d.logger.Debug(strings.TrimSpace(string(p)))
	return len(p), nil
}
