package engine

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/shuffle"
)

// An Exchange is where map tasks leave their output, and reduce tasks find it.
type Exchange interface {
	// Keep takes over an attempt's output, and returns a digest of it.
	Keep(attempt ids.Attempt, output *shuffle.Output, partitions int) (digest uint32, err error)
	// Fetch returns a partition of a map's output. If it has to copy that, it does so into o.
	Fetch(ctx context.Context, from MapOutput, partition int, o *shuffle.Output) ([]shuffle.Segment, error)
	// Close frees what Keep has kept in this process.
	Close()
}

// A MapOutput is the output of a map attempt that succeeded.
type MapOutput struct {
	Attempt ids.Attempt
	Node    string
}

// A FetchError says that a reducer failed only because a map's output could not be had.
type FetchError struct {
	Map ids.Attempt
	Err error
}

func (e *FetchError) Error() string { return e.Err.Error() }
func (e *FetchError) Unwrap() error { return e.Err }

// InMemory returns the exchange of a job whose tasks all run in this process,
// and hand their output over as it is.
func InMemory() Exchange { return &inMemory{outputs: map[ids.Attempt]*shuffle.Output{}} }

type inMemory struct {
	mu      sync.Mutex // guards outputs
	outputs map[ids.Attempt]*shuffle.Output
}

func (x *inMemory) Keep(attempt ids.Attempt, output *shuffle.Output, _ int) (uint32, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.outputs[attempt] = output
	return 0, nil // which is never lost, so never made again
}

func (x *inMemory) Fetch(_ context.Context, from MapOutput, partition int, _ *shuffle.Output) ([]shuffle.Segment, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.outputs[from.Attempt].Segments(partition), nil
}

func (x *inMemory) Close() {
	for _, output := range x.outputs {
		output.Release()
	}
}

// A Feed tells a reduce attempt of the maps' outputs as they come to exist. It
// is safe for concurrent use.
type Feed struct {
	// Maps is the number of the job's map tasks.
	Maps int

	mu      sync.Mutex // guards what follows
	outputs []MapOutput
	grew    chan struct{}
}

// Add appends outputs. Of two for one task, either will do.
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

// fetchers is how many maps' outputs a reducer copies at once.
const fetchers = 4

// gather returns the segments of the attempt's partition, in input order, once
// every map has an output. Each of into takes one fetcher's copies.
func (a *attempt) gather(ctx context.Context, into []*shuffle.Output) ([]shuffle.Segment, error) {
	feed := a.task.Maps
	byMap, wanted := make([][]shuffle.Segment, feed.Maps), make(chan MapOutput)
	group, ctx := errgroup.WithContext(ctx)
	for _, o := range into {
		group.Go(func() (err error) {
			for from := range wanted {
				if byMap[from.Attempt.Index], err = a.job.Exchange.Fetch(ctx, from, a.task.Attempt.Index, o); err != nil {
					return err
				}
			}
			return nil
		})
	}
	group.Go(func() error {
		defer close(wanted)
		return feed.each(ctx, wanted)
	})
	err := group.Wait()
	return slices.Concat(byMap...), err
}

// each sends one output for each map.
func (f *Feed) each(ctx context.Context, to chan<- MapOutput) error {
	sent := make([]bool, f.Maps)
	for seen, left := 0, f.Maps; left > 0; {
		outputs, grew := f.After(seen)
		for _, output := range outputs {
			if seen++; sent[output.Attempt.Index] {
				continue
			}
			sent[output.Attempt.Index], left = true, left-1
			select {
			case to <- output:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		if left > 0 {
			select {
			case <-grew:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
	return nil
}
