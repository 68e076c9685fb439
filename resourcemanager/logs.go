package resourcemanager

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// lastWords is how long an ended application's containers are waited for.
const lastWords = 10 * time.Second

// A logRelay passes one application's logs from its nodes to a user. Nodes then
// need know nothing of users' tokens, and users need reach no node.
type logRelay struct {
	caller
	request *wire.LogsRequest

	sending sync.Mutex // guards send and request.Offsets
	send    func(*wire.LogChunk) error
}

func (clientService) Logs(ctx context.Context, request *wire.LogsRequest, stream *connect.ServerStream[wire.LogChunk]) error {
	return callerOf(ctx).logs(ctx, request, stream.Send)
}

func (c caller) logs(ctx context.Context, request *wire.LogsRequest, send func(*wire.LogChunk) error) error {
	r := &logRelay{caller: c, request: request, send: send}
	if request.Offsets == nil {
		request.Offsets = map[string]int64{}
	}
	nodes, err := r.await(ctx)
	for i := 0; err == nil && i < len(nodes); i++ {
		missing := "the node is " + nodes[i].State.Name()
		if nodes[i].Active() {
			missing = r.copy(ctx, nodes[i], false)
		}
		if ctx.Err() != nil {
			return rpc.Ended(ctx)
		}
		if missing != "" {
			err = cmp.Or(r.sendTails(ctx, nodes[i].Address), send(&wire.LogChunk{NodeAddress: nodes[i].Address, Missing: missing}))
		}
	}
	return err
}

// await returns the application's nodes once it is time for a last reading of
// them. If the user asked for that, it follows them until the application ends.
func (r *logRelay) await(ctx context.Context) ([]*wire.Node, error) {
	changed, stop := r.watch(r.request.Application)
	defer stop()
	following, stopFollowing := context.WithCancel(ctx)
	var followers sync.WaitGroup
	defer followers.Wait()
	defer stopFollowing()
	var patience <-chan time.Time
	for followed := 0; ; {
		nodes, over, quiet, err := r.look()
		if err != nil || over && quiet || !over && !r.request.Follow {
			return nodes, err
		}
		if over && patience == nil {
			patience = time.After(lastWords)
		}
		for ; r.request.Follow && followed < len(nodes); followed++ {
			node := nodes[followed]
			followers.Go(func() { r.copy(following, node, true) }) // the last reading makes up for a failure
		}
		select {
		case <-ctx.Done():
			return nil, rpc.Ended(ctx)
		case <-patience:
			return nodes, nil
		case <-changed:
		}
	}
}

func (r *logRelay) look() (nodes []*wire.Node, over, quiet bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	app, err := r.find(r.request.Application, "read the logs of", r.reads)
	if err != nil {
		return nil, false, false, err
	}
	for _, id := range app.Nodes {
		node := &wire.Node{Address: id, State: wire.NodeState_NODE_STATE_LOST}
		if known := r.state.Nodes[id]; known != nil {
			node = known.Node
		}
		nodes = append(nodes, node)
	}
	return nodes, app.Over(), app.Live == 0, nil
}

// copy relays what a node has that the user has not, and says why if it cannot.
func (r *logRelay) copy(ctx context.Context, node *wire.Node, follow bool) (missing string) {
	r.sending.Lock()
	request := proto.CloneOf(r.request)
	r.sending.Unlock()
	request.Follow = follow
	stream, err := rpc.Stub(wire.NewAgentServiceClient, r.agents, node.Address).Logs(ctx, request)
	err = rpc.Each(stream, err, func(chunk *wire.LogChunk) error {
		r.sending.Lock()
		defer r.sending.Unlock()
		chunk.NodeAddress = node.Address
		chunk.Advance(r.request.Offsets)
		return r.send(chunk)
	})
	if err != nil {
		return rpc.Message(err)
	}
	return ""
}

// sendTails sends, in place of a node's logs, what the job's journal has of the attempts that failed there.
func (r *logRelay) sendTails(ctx context.Context, address string) error {
	attempts, _ := r.attempts(ctx, r.request.Application) // the node is reported missing in any case
	for _, a := range attempts {
		chunk := &wire.LogChunk{
			NodeAddress: address, Container: ids.Container(r.request.Application, int(a.Master), a.Container), Label: "worker", File: "stderr", Modified: a.Finished,
		}
		if a.NodeAddress != address || a.State != wire.TaskState_TASK_STATE_FAILED || r.request.Masters || r.request.Offsets[chunk.Container+"/stderr"] > 0 ||
			cmp.Or(r.request.Container, chunk.Container) != chunk.Container || len(r.request.Files) > 0 && !slices.Contains(r.request.Files, chunk.File) {
			continue
		}
		chunk.Data = fmt.Appendf(nil, "%s%s failed %s\n", a.StderrTail, ids.JobOf(r.request.Application).Attempt(a.Ref.ID()), a.Diagnostics)
		chunk.Length = int64(len(chunk.Data))
		if err := r.send(chunk); err != nil {
			return err
		}
	}
	return nil
}
