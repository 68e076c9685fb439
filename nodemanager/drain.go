//go:build unix

package nodemanager

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/nodemanager/keeper"
)

var errDrained = errors.New("its node was leaving")

func (s agentService) Drain(_ context.Context, request *wire.DrainRequest) (*wire.Empty, error) {
	select {
	case s.dismissed <- time.Duration(request.Seconds) * time.Second:
	default: // it has been asked already
	}
	return &wire.Empty{}, nil
}

// drain takes no more containers, gives those that run two thirds of the time,
// and in the rest copies unfinished jobs' map output to the nodes that the leader names.
func (n *node) drain(ctx context.Context, within time.Duration) {
	within = cmp.Or(within, time.Duration(conf.DrainTime.Get(n.Settings))*time.Second)
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	n.Logger.Info("Draining", "within", within)
	n.mu.Lock()
	n.draining = n.assigned != nil
	n.mu.Unlock()
	n.changed.Ring()

	cutOff := time.Now().Add(within*2/3 - keeper.Grace)
	n.until(ctx, func() (quiet bool) {
		quiet = true
		for _, c := range n.containers {
			if quiet = quiet && c.exit != nil; time.Now().After(cutOff) {
				c.stop(errDrained)
			}
		}
		return quiet
	})
	n.mu.Lock()
	n.bequests = map[string]string{}
	for id := range n.tenants {
		if len(n.outputsOf(id)) > 0 {
			n.bequests[id] = ""
		}
	}
	n.mu.Unlock()
	n.changed.Ring()
	if left := n.handOn(ctx); left > 0 {
		n.Logger.Warn("Leaving with map output that no other node has; its maps will run again", "applications", left)
	}
}

// until calls done, under the lock, until it returns true or ctx ends.
func (n *node) until(ctx context.Context, done func() bool) {
	for tick := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-tick {
		n.mu.Lock()
		stop := done()
		if n.mu.Unlock(); stop {
			return
		}
	}
}

// handOn returns how many tenants' output it has failed to leave with an heir.
func (n *node) handOn(ctx context.Context) (left int) {
	heirs, sending := rpc.NewClient(n.Bundle.Dialing(creds.NodeManager), ""), map[string]bool{}
	defer heirs.Close()
	n.until(ctx, func() bool {
		open := slices.DeleteFunc(slices.Clone(n.assigned.GetTenants()), func(t *wire.Tenant) bool {
			_, has := n.bequests[t.Id]
			return !has || t.Handed
		})
		for _, t := range open {
			if t.HeirAddress == "" || sending[t.Id] || n.bequests[t.Id] == t.HeirAddress {
				continue
			}
			sending[t.Id] = true
			go func() {
				err := n.bequeath(ctx, rpc.Stub(wire.NewHeirServiceClient, heirs, t.HeirAddress), t.Id)
				if err != nil {
					time.Sleep(100 * time.Millisecond) // the heir may not yet know of the job
				}
				n.mu.Lock()
				defer n.mu.Unlock()
				if sending[t.Id] = false; err == nil {
					n.bequests[t.Id] = t.HeirAddress
					n.changed.Ring()
				}
			}()
		}
		left = len(open)
		return left == 0
	})
	return left
}

// outputsOf returns the paths in an application's shared folders. A reducer says which are missing, if a disk cannot be read.
func (n *node) outputsOf(application string) (paths []string) {
	for _, d := range n.ownDisks() {
		paths = append(paths, pathsIn(d.shared(application))...)
	}
	return paths
}

func (n *node) bequeath(ctx context.Context, heir wire.HeirServiceClient, application string) error {
	for _, path := range n.outputsOf(application) {
		file, _, unfit := openOutput(filepath.Dir(path), filepath.Base(path))
		if unfit != nil {
			continue
		}
		if err := errors.Join(sendBequest(ctx, heir, &wire.Bequest{Application: application, File: filepath.Base(path)}, file), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func sendBequest(ctx context.Context, heir wire.HeirServiceClient, head *wire.Bequest, file io.Reader) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := heir.Inherit(ctx)
	if err != nil {
		return err
	}
	if err = stream.Send(head); err == nil {
		err = rpc.SendChunks(file, func(chunk *wire.Chunk) error { return stream.Send(&wire.Bequest{Data: chunk.Data}) })
	}
	if err == nil {
		_, err = stream.CloseAndReceive()
	}
	return err
}

// heirService takes map output from nodes that are leaving.
type heirService struct{ *node }

func (s heirService) Inherit(_ context.Context, stream *connect.ClientStream[wire.Bequest]) (*wire.Empty, error) {
	if !stream.Receive() || !wire.IsWord(stream.Msg().File) {
		return nil, rpc.Errorf(connect.CodeInvalidArgument, "a bequest starts with a file's name")
	}
	head := stream.Msg()
	s.mu.Lock()
	t := s.tenants[head.Application]
	s.mu.Unlock()
	if t == nil {
		return nil, rpc.Errorf(connect.CodeNotFound, "%.80q is not on this node", head.Application)
	}
	owner, err := t.prepare()
	if err != nil {
		return nil, err
	}
	d := append(s.localDisks(t.id, owner), s.disks[0])[0]
	// The file is filled where the job cannot reach, and a rename follows no link.
	file, err := os.OpenFile(d.path("tmp", rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // it has usually been moved
	for err == nil && stream.Receive() {
		_, err = file.Write(stream.Msg().Data)
	}
	if err = errors.Join(err, stream.Err(), file.Close(), owner.give(file.Name())); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.draining {
		return nil, rpc.Errorf(connect.CodeFailedPrecondition, "this node is leaving too")
	}
	return &wire.Empty{}, os.Rename(file.Name(), filepath.Join(d.shared(t.id), head.File))
}
