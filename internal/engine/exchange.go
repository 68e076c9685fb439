package engine

import (
	"context"
	"sync"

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
	// Node is where it is.
	Node string
	// Lost says that it is no longer anywhere, and that another will follow.
	Lost bool
}

// A FetchError says that a reducer failed only because a map's output could not be had.
type FetchError struct {
	From MapOutput
	Err  error
	// Passing says that another try may succeed.
	Passing bool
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
