package gossip

import (
	"io"
	"net"

	"github.com/hashicorp/memberlist"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// Reach tries the direct path to the gossip port of a member, and
// returns the ways in which it is broken.
func (p *Pool) Reach(member *wire.Patient) (broken []*wire.BrokenPath) {
	var peer *memberlist.Node
	var started int64
	for _, n := range p.others() { // the list may still hold one that has been restarted
		if m := new(wire.Member); proto.Unmarshal(n.Meta, m) == nil && m.Id == member.Id && m.Started >= started {
			peer, started = n, m.Started
		}
	}
	if peer == nil {
		return []*wire.BrokenPath{{Address: member.Address, By: "gossip", Cause: "it is not among the members that are heard from"}}
	}
	return reach(p.list, peer.Name, &net.UDPAddr{IP: peer.Addr, Port: int(peer.Port)})
}

// Knock is Reach for a caller that is no member, and does not become one.
func Knock(keys [][]byte, seed *net.UDPAddr) ([]*wire.BrokenPath, error) {
	route, err := net.DialUDP("udp", nil, seed) // which sends nothing
	if err != nil {
		return nil, err
	}
	own := route.LocalAddr().(*net.UDPAddr).IP
	_ = route.Close()
	c := memberlist.DefaultLANConfig()
	c.BindAddr, c.BindPort, c.AdvertisePort, c.LogOutput = own.String(), 0, 0, io.Discard
	if c.Keyring, err = memberlist.NewKeyring(keys, keys[0]); err != nil {
		return nil, err
	}
	list, err := memberlist.Create(c)
	if err != nil {
		return nil, err
	}
	return reach(list, "", seed), list.Shutdown() // any member answers a ping that names none
}

func reach(from *memberlist.Memberlist, name string, address *net.UDPAddr) (broken []*wire.BrokenPath) {
	if conn, err := net.DialTimeout("tcp", address.String(), rpc.DialTimeout); err != nil {
		broken = append(broken, &wire.BrokenPath{Address: address.String(), By: "TCP", Cause: err.Error()})
	} else {
		_ = conn.Close()
	}
	if !pings(from, name, address) {
		broken = append(broken, &wire.BrokenPath{Address: address.String(), By: "UDP", Cause: "no ping was answered"})
	}
	return broken
}
