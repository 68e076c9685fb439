package resourcemanager

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/launch"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/content"
	"github.com/bobbin-mr/bobbin/resourcemanager/rest"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// restView is the cluster as the REST API's caller may see it.
type restView struct {
	clientService
	adminService
}

func (restView) Caller(ctx context.Context) *wire.Token { return callerOf(ctx).token }

func (restView) Overview(ctx context.Context) rest.Overview {
	c := callerOf(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	o, all := c.overview(), c.queues().Usage
	o.Reserved, o.ReservedContainers = state.SizeOf(all.Reserved), int(all.ReservedContainers)
	return o
}

func (restView) Nodes(ctx context.Context) []*wire.NodeStatus { return callerOf(ctx).listNodes() }

func (restView) Applications(ctx context.Context, matches func(*wire.Application) bool, limit int) []*wire.ApplicationStatus {
	return callerOf(ctx).listApplications(matches, limit)
}

func (restView) Follow(ctx context.Context, id string, send func(*wire.ApplicationStatus) error) error {
	return callerOf(ctx).follow(ctx, id, send)
}

func (restView) May(ctx context.Context, doing, id string) error {
	c := callerOf(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.find(id, doing, c.reads)
	return err
}

func (restView) Access(ctx context.Context, id string) string {
	c := callerOf(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch app := c.state.Apps[id]; {
	case app != nil && c.controls(app):
		return "control"
	case app != nil && c.reads(app):
		return "read"
	}
	return "see"
}

func (restView) Attempts(ctx context.Context, id string) ([]*wire.TaskAttempt, error) {
	return callerOf(ctx).attempts(ctx, id)
}

func (restView) ReadLogs(ctx context.Context, request *wire.LogsRequest, send func(*wire.LogChunk) error) error {
	return callerOf(ctx).logs(ctx, request, send)
}

func (restView) WebURLs(ctx context.Context) map[string]string {
	c, urls := callerOf(ctx), map[string]string{}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, node := range c.state.Nodes {
		if node.Active() || urls[node.Address] == "" {
			urls[node.Address] = node.WebUrl
		}
	}
	return urls
}

func (restView) Containers(ctx context.Context, id string) (containers []rest.Container, err error) {
	c := callerOf(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	app, err := c.find(id, "read", c.sees)
	if err != nil {
		return nil, err
	}
	for _, live := range app.Containers() {
		containers = append(containers, rest.Container{ID: live.Id, Size: state.SizeOf(live.Size), Started: live.Started, Node: c.state.Nodes[live.Node].Node})
	}
	slices.SortFunc(containers, func(a, b rest.Container) int { return cmp.Compare(a.ID, b.ID) })
	return containers, nil
}

func (restView) Settings(ctx context.Context, id string) ([]*wire.Setting, error) {
	c := callerOf(ctx)
	item, err := c.jobFile(id, wire.SpecFile)
	if err != nil {
		return nil, err
	}
	spec := new(wire.JobSpec)
	data, err := c.content.read(ctx, item)
	if err == nil {
		err = proto.Unmarshal(data, spec)
	}
	for _, s := range spec.Settings {
		if conf.Sensitive(string(s.Key)) {
			s.Value = []byte(conf.Redacted)
		}
	}
	return spec.Settings, err
}

// An upload tells the sender's faults from the store's.
type upload struct{ io.Reader }

func (u upload) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // only the bare one ends a file
		err = rpc.Errorf(connect.CodeInvalidArgument, "the file was cut short: %v", err)
	}
	return n, err
}

// storeFailure calls a file too large only if it is, and not if the disk is full.
func (c caller) storeFailure(err error) error {
	if err = c.content.explain(err); connect.CodeOf(err) == connect.CodeResourceExhausted && !errors.Is(err, content.ErrTooLarge) {
		return rpc.Errorf(connect.CodeUnavailable, "%s", rpc.Message(err))
	}
	return err
}

func (restView) Store(ctx context.Context, file io.Reader) (rest.Stored, error) {
	c := callerOf(ctx)
	if err := c.maySubmit(); err != nil {
		return rest.Stored{}, err
	}
	item, err := c.content.Put(state.Item{User: c.token.User}, upload{file})
	if ctx.Err() != nil {
		return rest.Stored{}, rpc.Ended(ctx)
	} else if err != nil {
		return rest.Stored{}, c.storeFailure(err)
	}
	path, _ := c.content.Path(item)        // it is there
	platform, _ := launch.PlatformOf(path) // most files are not Go programs
	return rest.Stored{Digest: item.Digest, Platform: platform}, nil
}

func (restView) Bobbin(ctx context.Context, job string) (rest.Stored, error) {
	c := callerOf(ctx)
	if err := c.maySubmit(); err != nil {
		return rest.Stored{}, err
	}
	if job != "" && !slices.Contains(c.builtIns, job) {
		return rest.Stored{}, rpc.Errorf(connect.CodeInvalidArgument, "job: %.80q is not one of the built-in jobs, %v; upload an executable as job=@FILE", job, c.builtIns)
	}
	item, err := c.content.putBobbin(c.token.User)
	return rest.Stored{Digest: item.Digest, Platform: wire.Platform}, c.storeFailure(err)
}
