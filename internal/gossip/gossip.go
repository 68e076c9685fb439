// Package gossip lets daemons find each other from one address, and notice when
// one falls silent.
//
// What it says is hearsay: any holder of the gossip key, a node too, can claim
// any role. Callers prove an address by TLS before they trust it.
package gossip

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// Config is what a member needs.
type Config struct {
	Self              *wire.Member
	Bind, AdvertiseIP string
	Port              int
	Key               []byte
	Seeds             []string
	Logger            *slog.Logger
}

// A Pool is this daemon's view of the others.
type Pool struct {
	config Config
	list   *memberlist.Memberlist

	mu       sync.Mutex              // guards what follows
	managers map[string]*wire.Member // by name in the pool
	alive    map[string]int          // the processes that claim each ID
	changed  chan struct{}
}

// New starts to listen. The caller must Run the pool.
func New(config Config) (*Pool, error) {
	p := &Pool{config: config, managers: map[string]*wire.Member{}, alive: map[string]int{}, changed: make(chan struct{})}
	meta, err := proto.Marshal(config.Self)
	if err != nil || len(meta) > memberlist.MetaMaxSize {
		return nil, fmt.Errorf("the address %q cannot be gossiped", config.Self.Address)
	}
	c := memberlist.DefaultLANConfig()
	// Each process has a name of its own, so that one which restarts, anywhere,
	// never clashes with its dead self.
	c.Name = config.Self.Id + "-" + rand.Text()[:6]
	c.BindAddr, c.BindPort, c.AdvertiseAddr, c.AdvertisePort = config.Bind, config.Port, config.AdvertiseIP, config.Port
	c.SecretKey, c.TCPTimeout = config.Key, 3*time.Second
	c.Delegate, c.Events = metadata(meta), events{p}
	c.Logger = log.New(debugLog{config.Logger}, "", 0)
	if p.list, err = memberlist.Create(c); err != nil {
		return nil, fmt.Errorf("gossip on %s port %d: %w", config.Bind, config.Port, err)
	}
	return p, nil
}

// Run joins the seeds, and leaves when ctx ends. It joins again from time to
// time, since the sides of a long partition forget each other.
func (p *Pool) Run(ctx context.Context) {
	var complaint string
	for pause := 50 * time.Millisecond; ctx.Err() == nil; pause = min(pause*3/2, 20*time.Second) {
		if len(p.Managers()) == 0 {
			pause = min(pause, time.Second)
		}
		joined := make(chan error, 1)
		go func() { joined <- p.join() }() // which has its own timeout, and no way to cancel it
		select {
		case <-ctx.Done():
		case err := <-joined:
			if err != nil && err.Error() != complaint && pause > 500*time.Millisecond {
				complaint = err.Error()
				p.config.Logger.Warn("Cannot join the cluster yet: " + complaint)
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	_ = p.list.Leave(100 * time.Millisecond) // others will notice in any case
	_ = p.list.Shutdown()
}

// join returns an error if there are seeds and none could be joined.
func (p *Pool) join() error {
	failures := make([]string, len(p.config.Seeds))
	var all sync.WaitGroup
	for i, seed := range p.config.Seeds {
		all.Go(func() {
			if _, err := p.list.Join([]string{seed}); err != nil {
				failures[i] = explain(seed)
			}
		})
	}
	if all.Wait(); len(failures) == 0 || slices.Contains(failures, "") {
		return nil
	}
	return errors.New(strings.Join(failures, "; "))
}

// explain tells a seed that is down from one that refused us, which memberlist's errors do not.
func explain(seed string) string {
	conn, err := net.DialTimeout("tcp", seed, time.Second)
	if err != nil {
		return err.Error()
	}
	_ = conn.Close()
	return seed + " does not share our gossip key: it belongs to another cluster, or that is not its gossip port"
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

func (e events) NotifyJoin(n *memberlist.Node)  { e.note(n, 1) }
func (e events) NotifyLeave(n *memberlist.Node) { e.note(n, -1) }
func (e events) NotifyUpdate(*memberlist.Node)  {}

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
	if member.Role != string(creds.ResourceManager) {
		return
	}
	if p.managers[n.Name] = member; change < 0 {
		delete(p.managers, n.Name)
	}
	close(p.changed)
	p.changed = make(chan struct{})
}

type metadata []byte

func (m metadata) NodeMeta(int) []byte           { return m }
func (metadata) NotifyMsg([]byte)                {}
func (metadata) GetBroadcasts(_, _ int) [][]byte { return nil }
func (metadata) LocalState(bool) []byte          { return nil }
func (metadata) MergeRemoteState([]byte, bool)   {}

type debugLog struct{ logger *slog.Logger }

func (d debugLog) Write(p []byte) (int, error) {
	d.logger.Debug(strings.TrimSpace(string(p)))
	return len(p), nil
}
