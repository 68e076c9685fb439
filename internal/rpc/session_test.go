package rpc

import (
	"context"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A member answers each of a node's reports with its term, while it leads.
type member struct {
	wire.UnimplementedNodeServiceHandler
	address string
	stop    context.CancelFunc
	term    atomic.Uint64
	elected chan struct{}
	asked   Bell
	calls   atomic.Int64
	end     atomic.Pointer[context.CancelCauseFunc] // of the last call
	reports chan *wire.NodeReport
}

func (m *member) lead(term uint64) {
	m.term.Store(term)
	close(m.elected)
}

func (m *member) AwaitLeading(ctx context.Context, after *wire.Term) (*wire.Term, error) {
	m.asked.Ring()
	select {
	case <-m.elected:
		if term := m.term.Load(); term > after.Term {
			return &wire.Term{Term: term}, nil
		}
		<-ctx.Done()
	case <-ctx.Done():
	}
	return nil, Ended(ctx)
}

func (m *member) Attend(ctx context.Context, stream *connect.BidiStream[wire.NodeReport, wire.Assignment]) error {
	if m.term.Load() == 0 {
		return NotLeader("")
	}
	var changed Outbox
	var leaving atomic.Bool
	return Host(ctx, *m.end.Load(), stream, &changed, func() (*wire.Assignment, error) {
		if leaving.Load() {
			return nil, Errorf(wire.CodeOver, "the node has left")
		}
		return &wire.Assignment{Term: m.term.Load()}, nil
	}, func(report *wire.NodeReport) error {
		m.reports <- report
		leaving.Store(report.Node.GetState() == wire.NodeState_NODE_STATE_SHUTDOWN)
		changed.Ring()
		return nil
	})
}

// startMembers returns three, of which the first leads.
func startMembers(t *testing.T) (members []*member, cluster *Cluster) {
	config, pin, err := creds.Ephemeral()
	testkit.Must(t, err)
	var serving sync.WaitGroup
	var addresses []string
	t.Cleanup(serving.Wait)
	for range 3 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		testkit.Must(t, err)
		ctx, stop := context.WithCancel(t.Context())
		m := &member{address: listener.Addr().String(), stop: stop, elected: make(chan struct{}), asked: make(Bell, 1), reports: make(chan *wire.NodeReport, 100)}
		routes := http.NewServeMux()
		routes.Handle(wire.NewNodeServiceHandler(m, Options()))
		routes.Handle(wire.NewLeaderServiceHandler(m, Options()))
		handler := Guard(Announcing(routes, m.term.Load), func(r *http.Request) (context.Context, func(), error) {
			m.calls.Add(1)
			ctx, end := context.WithCancelCause(r.Context())
			context.AfterFunc(ctx, func() { _ = r.Body.Close() })
			m.end.Store(&end)
			return ctx, func() { end(nil) }, nil
		})
		serving.Go(func() { _ = Serve(ctx, listener, config.Clone(), handler) })
		members, addresses = append(members, m), append(addresses, m.address)
	}
	members[0].lead(1)
	return members, NewCluster(NewClient(creds.Pinned(pin), ""), func() []string { return addresses })
}

// attend holds the session of a node in some state, and returns how that ends.
func attend(t *testing.T, cluster *Cluster, node *wire.Node) <-chan error {
	ended := make(chan error, 1)
	go func() {
		ended <- AttendAsNode(t.Context(), cluster, NewBell(), func() *wire.NodeReport { return &wire.NodeReport{Node: node} }, func(*wire.Assignment) error { return nil })
	}()
	return ended
}

func TestANodeDescribesItselfOnceToEachLeader(t *testing.T) {
	members, cluster := startMembers(t)
	health := strings.Repeat("longer than a frame ", 5000)
	attend(t, cluster, &wire.Node{Id: "n", HealthReport: health})
	for i, m := range members[:2] {
		if i > 0 { // while the last leader says nothing of it, as one that is frozen would not
			m.lead(2)
		}
		first, beat := (<-m.reports).Node, (<-m.reports).Node
		testkit.Equal(t, []string{first.Id, first.HealthReport, beat.Id, beat.HealthReport}, []string{"n", health, "", health})
	}
}

func TestASessionAsksNothingDuringAnElection(t *testing.T) {
	members, cluster := startMembers(t)
	attend(t, cluster, &wire.Node{Id: "n"})
	<-members[1].asked
	<-members[2].asked
	members[0].stop()
	time.Sleep(300 * time.Millisecond) // in which it would have asked several times
	members[2].lead(2)
	testkit.Equal(t, (<-members[2].reports).Node.Id, "n")
	testkit.Equal(t, []int64{members[1].calls.Load(), members[2].calls.Load()}, []int64{1, 2})
}

func TestASessionGoesBackToALeaderThatIsStillThere(t *testing.T) {
	members, cluster := startMembers(t)
	attend(t, cluster, &wire.Node{Id: "n"})
	<-members[1].asked
	<-members[2].asked
	<-members[0].reports
	(*members[0].end.Load())(nil)
	for report := range members[0].reports {
		if report.Node.GetId() != "" {
			break
		}
	}
	testkit.Equal(t, []int64{members[1].calls.Load(), members[2].calls.Load()}, []int64{1, 1})
}

func TestAStreamThatHasEndedLeavesTheBellToTheNext(t *testing.T) {
	changed := NewBell()
	ended := newReports(t.Context(), changed, nil)
	ended.finish()
	for range 100 {
		_, err := ended.Read(make([]byte, 100))
		testkit.Fails(t, err, "EOF")
	}
	testkit.Equal(t, len(changed), 1)
}

func TestACallerLearnsWhyItsSessionWasEnded(t *testing.T) {
	_, cluster := startMembers(t)
	testkit.Fails(t, <-attend(t, cluster, &wire.Node{State: wire.NodeState_NODE_STATE_SHUTDOWN}), "the node has left")
}
