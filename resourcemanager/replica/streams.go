package replica

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/daemon"
)

// Path is where a member takes Raft's connections: requests that are upgraded,
// on the port and under the TLS of its other calls.
const Path = "/raft/"

// streams is Raft's stream layer.
type streams struct {
	daemon   *daemon.Daemon
	accepted chan net.Conn
	last     sync.Map // where gossip last had each member
	ctx      context.Context
	close    context.CancelFunc
}

func newStreams(d *daemon.Daemon) *streams {
	s := &streams{daemon: d, accepted: make(chan net.Conn)}
	s.ctx, s.close = context.WithCancel(context.Background())
	return s
}

// ServeHTTP takes a connection to Path, from a caller known to be a resource manager.
func (r *Replica) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.URL.Path != Path+r.daemon.ID {
		http.Error(w, "this is another member", http.StatusMisdirectedRequest)
		return
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	conn = r.streams.own(conn)
	_, _ = fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\n\r\n") // a failure shows when Raft reads
	select {
	case r.streams.accepted <- conn:
	case <-r.streams.ctx.Done():
	}
}

func (s *streams) addressOf(id string) string {
	for _, m := range s.daemon.Gossip.Managers() {
		if m.Id == id {
			s.last.Store(id, m.Address)
			return m.Address
		}
	}
	return ""
}

// lastAddressOf also knows members that gossip has given up, and may take a while to find again.
func (s *streams) lastAddressOf(id string) string {
	s.addressOf(id)
	address, _ := s.last.Load(id)
	known, _ := address.(string)
	return known
}

func (s *streams) Dial(id raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(s.ctx, timeout)
	defer cancel()
	address := s.lastAddressOf(string(id))
	if address == "" {
		return nil, fmt.Errorf("gossip knows no address for %s", id)
	}
	conn, err := (&tls.Dialer{Config: s.daemon.Bundle.Dialing(creds.ResourceManager)}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	conn = s.own(conn)
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_, _ = fmt.Fprintf(conn, "GET %s%s HTTP/1.1\r\nHost: raft\r\n\r\n", Path, id) // a failure shows in the reading
	// Nothing follows the response until Raft speaks, so the reader takes no more than that.
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err == nil && response.StatusCode != http.StatusSwitchingProtocols {
		err = fmt.Errorf("%s is not %s: %s", address, id, response.Status)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// own makes a connection close when the layer does.
func (s *streams) own(conn net.Conn) net.Conn {
	return &ownedConn{conn, context.AfterFunc(s.ctx, func() { _ = conn.Close() })}
}

type ownedConn struct {
	net.Conn
	disown func() bool
}

func (c *ownedConn) Close() error {
	c.disown()
	return c.Conn.Close()
}

func (s *streams) Accept() (net.Conn, error) {
	select {
	case conn := <-s.accepted:
		return conn, nil
	case <-s.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (s *streams) Close() error {
	s.close()
	return nil
}

func (s *streams) Addr() net.Addr { return memberID(s.daemon.ID) }

type memberID string

func (memberID) Network() string  { return "member" }
func (m memberID) String() string { return string(m) }
