package resourcemanager

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
	"github.com/hashicorp/raft"
	"golang.org/x/sync/singleflight"

	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/content"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// replicatedContent keeps this member's store in step with the log. An item is
// on a majority before an entry names it, and each member that then finds it
// missing, a new one too, fetches it from another.
type replicatedContent struct {
	*content.Store
	m        *manager
	fetching singleflight.Group
	work     rpc.Bell
	bobbin   atomic.Pointer[string] // the digest of this executable, once it has been stored

	mu sync.Mutex // guards items
	// items holds what the log has named since it was last seen to: true to have it, false to destroy it.
	items map[state.Item]bool
}

// transferTime bounds the copying of one item between members.
const transferTime = 10 * time.Minute

func newReplicatedContent(m *manager, store *content.Store) *replicatedContent {
	return &replicatedContent{Store: store, m: m, work: rpc.NewBell(), items: map[state.Item]bool{}}
}

func (c *replicatedContent) note(added, dropped []state.Item) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, item := range added {
		c.items[item] = true
	}
	for _, item := range dropped {
		c.items[item] = false
	}
	if len(added)+len(dropped) > 0 {
		c.work.Ring()
	}
}

// complete reports whether this member has every item that its state needs.
func (c *replicatedContent) complete() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.items) == 0
}

func (c *replicatedContent) run(ctx context.Context) error {
	var retry <-chan time.Time
	for collect := time.Tick(5 * time.Minute); ; {
		select {
		case <-ctx.Done():
			return nil
		case now := <-collect:
			// A member that is behind does not know what is needed.
			if c.m.replica.LeaderAddress() != "" && c.m.replica.AppliedIndex() >= c.m.replica.CommitIndex() {
				c.Collect(c.needed(), now)
			}
		case <-c.work:
		case <-retry:
		}
		if c.catchUp(ctx); !c.complete() {
			retry = time.After(time.Second)
		}
	}
}

func (c *replicatedContent) needed() map[state.Item]bool {
	needed := map[state.Item]bool{}
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	for _, app := range c.m.state.Apps {
		for _, item := range app.Items() {
			needed[item] = true
		}
	}
	return needed
}

func (c *replicatedContent) catchUp(ctx context.Context) {
	c.mu.Lock()
	items := maps.Clone(c.items)
	c.mu.Unlock()
	var needed map[state.Item]bool
	for item, keep := range items {
		if !keep {
			c.Remove(item)
		} else if !c.Has(item) {
			if needed == nil { // replaying the log names many that are long gone
				needed = c.needed()
			}
			if needed[item] && c.obtain(ctx, item) != nil {
				continue
			}
		}
		c.mu.Lock()
		if c.items[item] == keep {
			delete(c.items, item)
		}
		c.mu.Unlock()
	}
}

// obtain makes sure that an item is here.
func (c *replicatedContent) obtain(ctx context.Context, item state.Item) error {
	if c.Has(item) {
		return nil
	}
	fetched := c.fetching.DoChan(item.User+"/"+item.Digest, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), transferTime) // others may wait for it too
		defer cancel()
		for _, address := range append([]string{c.m.replica.LeaderAddress()}, c.m.Gossip.ManagerAddresses()...) {
			if address != "" && address != c.m.Address && c.fetch(ctx, address, item) == nil {
				return nil, nil
			}
		}
		return nil, rpc.Errorf(connect.CodeDataLoss, "no resource manager that is up has the file %.80s", item.Digest)
	})
	select {
	case result := <-fetched:
		return result.Err
	case <-ctx.Done():
		return rpc.Ended(ctx)
	}
}

func (c *replicatedContent) fetch(ctx context.Context, address string, item state.Item) error {
	return rpc.GetFrom(ctx, c.m.replica.Peers, address, &wire.Item{User: item.User, Digest: item.Digest}, func(r io.Reader) error {
		_, err := c.Put(item, r)
		return err
	})
}

// spread returns once a majority of the voters, this one among them, have the items on disk.
func (c *replicatedContent) spread(ctx context.Context, items []state.Item) error {
	request := new(wire.HoldRequest)
	for _, item := range items {
		if err := c.obtain(ctx, item); err != nil {
			return err
		}
		request.Items = append(request.Items, &wire.Item{User: item.User, Digest: item.Digest})
	}
	servers, others := c.m.replica.Servers(), 0
	answers := make(chan error, len(servers))
	asking, cancel := context.WithCancel(ctx) // the slower members go on by themselves
	defer cancel()
	for _, s := range servers {
		if s.Suffrage == raft.Voter && string(s.ID) != c.m.ID {
			others++
			go func() {
				_, err := rpc.Stub(wire.NewPeerServiceClient, c.m.replica.Peers, c.m.replica.AddressOf(s.ID)).Hold(asking, request)
				answers <- err
			}()
		}
	}
	var failures error
	for need := (others + 1) / 2; need > 0; others-- {
		if others == 0 {
			return rpc.Errorf(connect.CodeUnavailable, "the files could not be stored on a majority of the resource managers: %v", failures)
		}
		if err := <-answers; err != nil {
			failures = errors.Join(failures, err)
		} else {
			need--
		}
	}
	return nil
}

// write stores what a job cannot go on without. If it cannot, the caller should try again, with another leader.
func (c *replicatedContent) write(user string, data []byte) (state.Item, error) {
	item, err := c.Put(state.Item{User: user}, bytes.NewReader(data))
	if err != nil {
		go c.m.replica.StepDown()
		err = c.diskFailure(connect.CodeUnavailable, err)
	}
	return item, err
}

// explain takes an error that has no code for a failure of the disk.
func (c *replicatedContent) explain(err error) error {
	if _, coded := errors.AsType[*connect.Error](err); err == nil || coded {
		return err
	}
	return c.diskFailure(connect.CodeResourceExhausted, err)
}

func (c *replicatedContent) diskFailure(code connect.Code, err error) error {
	return connect.NewError(code, fmt.Errorf("the resource manager at %s cannot store a file: %w", c.m.Address, err))
}

func (c *replicatedContent) open(ctx context.Context, item state.Item) (*os.File, error) {
	if err := c.obtain(ctx, item); err != nil {
		return nil, err
	}
	path, _ := c.Path(item) // it is there
	return os.Open(path)
}

func (c *replicatedContent) read(ctx context.Context, item state.Item) ([]byte, error) {
	file, err := c.open(ctx, item)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// putBobbin stores this member's own executable for a user.
func (c *replicatedContent) putBobbin(user string) (state.Item, error) {
	if digest := c.bobbin.Load(); digest != nil && c.Has(state.Item{User: user, Digest: *digest}) {
		return state.Item{User: user, Digest: *digest}, nil
	}
	path, err := os.Executable()
	if err != nil {
		return state.Item{}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return state.Item{}, err
	}
	defer file.Close()
	item, err := c.Put(state.Item{User: user}, file)
	if err == nil {
		c.bobbin.Store(&item.Digest)
	}
	return item, c.explain(err)
}
