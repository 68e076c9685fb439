package gossip

import (
	"context"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"time"

	"github.com/hashicorp/memberlist"
)

// Gossip goes round a blocked path, by other members and by TCP, and so hides it
// until those fail too. So each member tries the direct path to one other in turn.
const (
	udpEvery = 3 * time.Second
	udpTries = 3
)

func (p *Pool) watchUDP(ctx context.Context) {
	var turn []*memberlist.Node
	for tick := time.Tick(udpEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if len(turn) == 0 {
			turn = p.others()
			rand.Shuffle(len(turn), func(i, j int) { turn[i], turn[j] = turn[j], turn[i] })
		}
		if len(turn) > 0 {
			p.noteUDP(turn[0], p.blocksUDP(turn[0]))
			turn = turn[1:]
		}
	}
}

func (p *Pool) others() []*memberlist.Node {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.peers))
}

func pings(from *memberlist.Memberlist, name string, address *net.UDPAddr) bool {
	for range udpTries {
		if _, err := from.Ping(name, address); err == nil {
			return true
		}
	}
	return false
}

// blocksUDP reports whether a member answers by TCP and not by UDP.
func (p *Pool) blocksUDP(peer *memberlist.Node) bool {
	answers := func() bool { return pings(p.list, peer.Name, &net.UDPAddr{IP: peer.Addr, Port: int(peer.Port)}) }
	if answers() {
		return false
	}
	// A process that is frozen still accepts connections, but cannot trade its state on one.
	_, err := p.list.Join([]string{peer.Address()})
	// A daemon that has started again on the same port answers to another name.
	replaced := slices.ContainsFunc(p.list.Members(), func(n *memberlist.Node) bool { return n.Name != peer.Name && n.Address() == peer.Address() })
	return err == nil && !replaced && !answers()
}

func (p *Pool) noteUDP(peer *memberlist.Node, blocked bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !blocked || p.peers[peer.Name] == nil {
		delete(p.blocked, peer.Name)
	} else if !p.blocked[peer.Name] {
		p.blocked[peer.Name] = true
		p.config.Logger.Warn("UDP is blocked to or from " + peer.Address() + ", which answers by TCP; open its gossip port and this daemon's for both")
	}
}

// Blocked returns how many members were last found to answer by TCP and not by UDP.
func (p *Pool) Blocked() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.blocked)
}
