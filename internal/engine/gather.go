package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-mr/bobbin/internal/shuffle"
)

// A Feed tells a reduce attempt of the maps' outputs as they come to exist, move
// and are lost. It is safe for concurrent use.
type Feed struct {
	// Maps is the number of the job's map tasks.
	Maps int

	mu      sync.Mutex // guards what follows
	outputs []MapOutput
	grew    chan struct{}
}

// Add appends outputs. Of two for one task, the later is the better.
func (f *Feed) Add(outputs ...MapOutput) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.outputs = append(f.outputs, outputs...); f.grew != nil {
		close(f.grew)
		f.grew = nil
	}
}

// After returns the outputs that follow the first n, and a channel that is closed when there are more.
func (f *Feed) After(n int) ([]MapOutput, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.grew == nil {
		f.grew = make(chan struct{})
	}
	return f.outputs[n:], f.grew
}

const (
	// fetchers is how many maps' outputs a reducer copies at once.
	fetchers = 4
	// fetchPatience is how long a node that does not answer is tried. It outlasts
	// a pause, and the time in which the cluster finds a node lost and says so.
	fetchPatience = 12 * time.Second
)

// A gathering hands out the maps that a reducer still needs, each as it comes to have an output.
type gathering struct {
	feed *Feed

	mu     sync.Mutex // guards what follows
	seen   int
	latest []MapOutput
	ready  []int // maps that have an output, and no fetcher yet

}

// gather returns the segments of the attempt's partition, in input order, once
// every map has an output. Each of into takes one fetcher's copies.
func (a *attempt) gather(ctx context.Context, into []*shuffle.Output) ([]shuffle.Segment, error) {
	maps := a.task.Maps.Maps
	g, byMap := &gathering{feed: a.task.Maps, latest: make([]MapOutput, maps)}, make([][]shuffle.Segment, maps)
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for _, o := range into {
		group.Go(func() error {
			for n := int(taken.Add(1) - 1); n < maps; n = int(taken.Add(1) - 1) {
				err := g.fetch(ctx, n, func(from MapOutput) (err error) {
					byMap[from.Attempt.Index], err = a.job.Exchange.Fetch(ctx, from, a.task.Attempt.Index, o)
					return err
				})
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Concat(byMap...), err
}

// look returns the latest word on the nth map to have had an output, and a channel that is closed when there is news.
func (g *gathering) look(n int) (_ MapOutput, news <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()

	outputs, news := g.feed.After(g.seen)
	for _, output := range outputs {
		index := output.Attempt.Index
		if g.latest[index] == (MapOutput{}) {
			g.ready = append(g.ready, index)
		}
		g.seen, g.latest[index] = g.seen+1, output
	}
	if n >= len(g.ready) {
		return MapOutput{Lost: true}, news
	}
	return g.latest[g.ready[n]], news
}

// fetch copies the nth map to have had an output, from wherever that is by now.
func (g *gathering) fetch(ctx context.Context, n int, copyFrom func(MapOutput) error) error {
	var failure *FetchError
	var since time.Time
	for tries := 0; ; {
		from, news := g.look(n)
		if failure == nil || failure.From != from {
			since, tries = time.Now(), 0
		} else if tries > 1 && (!failure.Passing || time.Since(since) > fetchPatience) {
			return failure
		}
		var pause <-chan time.Time
		if !from.Lost {
			var unfetched bool
			err := copyFrom(from)
			if failure, unfetched = errors.AsType[*FetchError](err); !unfetched || ctx.Err() != nil {
				return err
			}
			tries++
			pause = time.After(time.Duration(min(tries, 10)) * 50 * time.Millisecond)
		}
		select {
		case <-news:
		case <-pause:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
