package driver

import (
	"cmp"
	"context"
	"maps"
	"net"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A job that starts without knowing where its input is loses little, so the asking is cut short.
const locateTime, locateAtOnce = 3 * time.Second, 16

// A blockMap has files' blocks, by path, each with those of the cluster's nodes that hold it.
type blockMap map[string][]storage.Block

// locate finds the blocks of the input that is on HDFS, those of the largest files first.
func (p *plan) locate(ctx context.Context, c *Conn) blockMap {
	byRoot := map[string]map[string]int64{}
	for _, s := range p.splits {
		if root := storage.Root(s.Path); s.Size > 0 && strings.HasPrefix(root, "hdfs:") {
			if byRoot[root] == nil {
				byRoot[root] = map[string]int64{}
			}
			byRoot[root][s.Path] = s.Size
		}
	}
	if len(byRoot) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, locateTime)
	defer cancel()
	nodes, _ := List(ctx, c, wire.ClientServiceClient.ListNodes, func(n *wire.NodeStatus) *wire.NodeStatus { return n }) // submitting says what is wrong
	hosts, found := map[string]string{}, blockMap{}
	for _, n := range nodes {
		if host, _, err := net.SplitHostPort(n.GetNode().GetAddress()); err == nil && n.Usable {
			hosts[strings.ToLower(host)] = host
		}
	}
	for root, sizes := range byRoot {
		paths := slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(cmp.Compare(sizes[b], sizes[a]), cmp.Compare(a, b)) })
		locator, err := storage.NewLocator(p.Settings, root)
		if err == nil && len(hosts) > 0 {
			err = found.fill(ctx, locator, paths, hosts)
		}
		if locator.Close(); err != nil {
			p.display.logger.Info("Not every map will prefer the nodes that hold its blocks of " + root + ": " + err.Error())
		}
	}
	return found
}

// fill stops at the first failure. Hosts has the nodes' hosts, by their names in lower case.
func (m blockMap) fill(ctx context.Context, locator *storage.Locator, paths []string, hosts map[string]string) error {
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(locateAtOnce)
	for _, path := range paths {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			blocks, err := locator.Blocks(ctx, path)
			for i := range blocks {
				var held []string
				for _, name := range blocks[i].Hosts {
					if host, ok := hosts[strings.ToLower(name)]; ok {
						held = append(held, host)
					}
				}
				blocks[i].Hosts = held
			}
			mu.Lock()
			defer mu.Unlock()
			m[path] = blocks
			return err
		})
	}
	return group.Wait()
}

// hosts returns those of the block that holds the middle of a split.
func (m blockMap) hosts(s input.Split) []string {
	blocks, middle := m[s.Path], s.Offset+s.Length/2
	if i := sort.Search(len(blocks), func(i int) bool { return blocks[i].Offset+blocks[i].Length > middle }); i < len(blocks) {
		return blocks[i].Hosts
	}
	return nil
}
