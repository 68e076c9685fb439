package resourcemanager

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

func (clientService) ListAttempts(ctx context.Context, ref *wire.ApplicationRef, stream *connect.ServerStream[wire.Account]) error {
	attempts, err := callerOf(ctx).attempts(ctx, ref.Id)
	for some := range slices.Chunk(attempts, 1000) {
		if err == nil {
			err = stream.Send(&wire.Account{Attempts: some})
		}
	}
	return err
}

// A probe waits for an application's master to answer.
type probe struct {
	*wire.Probe
	answer chan *wire.Findings
}

const (
	maxProbes = 8
	// probePatience is how long a master may take, beyond a profile's own time.
	probePatience = 8 * time.Second
)

func (clientService) ProbeJob(ctx context.Context, request *wire.ProbeRequest) (*wire.Findings, error) {
	if seconds := request.Probe.GetSeconds(); request.Probe == nil || seconds < 0 || seconds > wire.MaxProbeSeconds {
		return nil, rpc.Errorf(connect.CodeInvalidArgument, "a profile lasts up to %d seconds", wire.MaxProbeSeconds)
	}
	c, id, p := callerOf(ctx), request.Application, &probe{request.Probe, make(chan *wire.Findings, 1)}
	p.Id = rand.Int64()
	changed, stop := c.watch(id)
	defer stop()
	if err := c.addProbe(id, p); err != nil {
		return nil, err
	}
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.probes.remove(id, p)
	}()
	for late := time.After(time.Duration(p.Seconds)*time.Second + probePatience); !c.isOver(id); {
		select {
		case findings := <-p.answer:
			return findings, nil
		case <-late:
			return nil, rpc.Errorf(connect.CodeFailedPrecondition, "the master of %s does not answer", id)
		case <-ctx.Done():
			return nil, rpc.Ended(ctx)
		case <-changed:
		}
	}
	return nil, rpc.Errorf(connect.CodeFailedPrecondition, "%s has ended, so it has no tasks to ask", id)
}

func (c caller) addProbe(id string, p *probe) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch app, err := c.find(id, "probe the tasks of", c.controls); {
	case err != nil:
		return err
	case app.Spec.Type != wire.TypeMapReduce:
		return rpc.Errorf(connect.CodeNotFound, "%s is not a MapReduce job", id)
	case len(c.probes[id]) >= maxProbes:
		return rpc.Errorf(connect.CodeFailedPrecondition, "%s is answering %d probes, which is its limit", id, maxProbes)
	}
	c.probes.add(id, p)
	c.observeApp(id)
	return nil
}

func (masterService) Answer(ctx context.Context, findings *wire.Findings) (*wire.Empty, error) {
	c := callerOf(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	for p := range c.probes[c.master.Application] {
		if p.Id == findings.Probe && len(p.answer) == 0 {
			c.probes.remove(c.master.Application, p)
			p.answer <- findings
		}
	}
	return &wire.Empty{}, nil
}

// jobFile returns the item of one of a job's files, for those who may read it.
func (c caller) jobFile(id, name string) (state.Item, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	app, err := c.find(id, "read the files and settings of", c.reads)
	if err != nil {
		return state.Item{}, err
	}
	i := slices.IndexFunc(app.Spec.Files, func(f *wire.File) bool { return f.Name == name })
	switch {
	case i < 0 || app.Spec.Type != wire.TypeMapReduce:
		return state.Item{}, rpc.Errorf(connect.CodeNotFound, "%s is not a MapReduce job", id)
	case name == wire.ExecutableFile && app.User != c.token.User: // which would run as whoever asks
		return state.Item{}, c.denied("run another user's executable; name a build of your own")
	}
	return state.Item{User: app.User, Digest: app.Spec.Files[i].Digest}, nil
}

func (clientService) GetJobData(ctx context.Context, request *wire.JobDataRequest, stream *connect.ServerStream[wire.Chunk]) error {
	c := callerOf(ctx)
	if request.Map != nil {
		return c.relayOutput(ctx, request, stream.Send)
	}
	item, err := c.jobFile(request.Application, request.File)
	if err != nil {
		return err
	}
	file, err := c.content.open(ctx, item)
	if err != nil {
		return rpc.Errorf(connect.CodeNotFound, "the file %.80q of %s is no longer kept", request.File, request.Application)
	}
	defer file.Close()
	return rpc.SendChunks(file, stream.Send)
}

func (c caller) relayOutput(ctx context.Context, request *wire.JobDataRequest, send func(*wire.Chunk) error) error {
	c.mu.Lock()
	app, err := c.find(request.Application, "read the map output of", c.controls)
	if err != nil {
		c.mu.Unlock()
		return err
	}
	// Only nodes that the application has had are asked, whatever its master says.
	var nodes []string
	for _, id := range app.Nodes {
		if node := c.state.Nodes[id]; node != nil && node.Active() {
			nodes = append(nodes, node.Address)
		}
	}
	c.mu.Unlock()
	if !slices.Contains(nodes, request.NodeAddress) {
		return rpc.Errorf(connect.CodeNotFound, "the output of %v has gone with its node", request.Map.ID())
	}
	fetch := &wire.FetchRequest{Application: app.Id, File: request.Map.OutputFile(), Partition: request.Partition}
	chunks, err := rpc.Stub(wire.NewAgentServiceClient, c.agents, request.NodeAddress).Fetch(ctx, fetch)
	if err = rpc.Each(chunks, err, send); err != nil {
		return rpc.Errorf(connect.CodeNotFound, "the output of %v is no longer kept on %s: %s", request.Map.ID(), request.NodeAddress, rpc.Message(err))
	}
	return nil
}
