package gossip

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bobbin-mr/bobbin/internal/creds"
)

const (
	// RejoinEvery is how often some member of a large pool joins the seeds again.
	RejoinEvery = time.Second
	smallPool   = 32
)

// due reports whether a member should join again after a pause. A join trades the whole
// list, so if all took every turn, the seeds' work would grow as the square of the pool.
func due(members int, pause time.Duration) bool {
	return members <= smallPool || rand.N(time.Duration(members)*RejoinEvery) < pause
}

// following returns the addresses that come next after a member's own, so that
// when all restart they do not all call the same few.
func following(own string, addresses []string) []string {
	slices.Sort(addresses)
	at, _ := slices.BinarySearch(addresses, own)
	return slices.Concat(addresses[at:], addresses[:at])[:min(len(addresses), remembered)]
}

// Run joins the seeds, and leaves when ctx ends. It joins again from time to
// time, since the sides of a long partition forget each other.
func (p *Pool) Run(ctx context.Context) {
	complaint, fresh := "", true
	var known, helpers sync.WaitGroup
	var first sync.Once
	for _, address := range p.config.Known {
		known.Go(func() { _, _ = p.list.Join([]string{address}) }) // it may be long gone
	}
	helpers.Go(func() { p.remember(ctx) })
	go p.watchUDP(ctx)
	defer helpers.Wait()
	for pause := 50 * time.Millisecond; ctx.Err() == nil; pause = min(pause*3/2, 20*time.Second) {
		p.mu.Lock()
		if p.lonely() {
			pause = min(pause, time.Second)
		}
		p.mu.Unlock()
		joined := make(chan error, 1)
		if fresh || due(p.Size(), pause) {
			go func() { joined <- p.join() }() // which has its own timeout, and no way to cancel it
		} else {
			joined <- nil
		}
		fresh = false
		select {
		case <-ctx.Done():
		case err := <-joined:
			first.Do(func() {
				go func() {
					known.Wait()
					close(p.tried)
				}()
			})
			if err != nil && err.Error() != complaint && pause > 500*time.Millisecond {
				complaint = err.Error()
				p.config.Logger.Warn("Cannot join the cluster yet: " + complaint)
			}
		}
		select {
		case <-ctx.Done():
		case <-p.bereft:
		case <-time.After(pause):
		}
	}
	_ = p.list.Leave(100 * time.Millisecond) // others will notice in any case
	_ = p.list.Shutdown()
}

// lonely reports whether this daemon should look harder for resource managers. The caller holds the lock.
func (p *Pool) lonely() bool {
	return len(p.managers) == 0 || len(p.managers) < len(p.config.Seeds) && p.config.Self.Role == string(creds.ResourceManager)
}

// Tried returns a channel that is closed once the members that this one was told of have had a chance to answer.
func (p *Pool) Tried() <-chan struct{} { return p.tried }

// remembered is how many members' addresses are kept.
const remembered = 16

func (p *Pool) remember(ctx context.Context) {
	var last []string
	own := net.JoinHostPort(p.config.AdvertiseIP, strconv.Itoa(p.config.Port))
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.stirred:
		}
		var addresses []string
		for _, peer := range p.others() {
			addresses = append(addresses, peer.Address())
		}
		if addresses = following(own, addresses); len(addresses) > 0 && !slices.Equal(addresses, last) {
			last = addresses
			p.config.Remember(addresses)
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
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
