package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/input"
)

// Boundaries are rising keys. A key's partition is the number of them that are not above it.
type Boundaries [][]byte

func (b Boundaries) partition(key []byte) int {
	return sort.Search(len(b), func(i int) bool { return bytes.Compare(b[i], key) > 0 })
}

func (a *attempt) partitioner(s *Scope) func(key []byte) int {
	if a.shape.TotalOrder {
		return a.job.Boundaries.partition
	}
	return a.job.Program.Partitioner(s, a.job.Reduces)
}

const (
	// maxBoundary bytes of a key tell it from others well enough.
	maxBoundary = 256
	// maxSampleBlocks bounds the reading for a mapper that emits little.
	maxSampleBlocks = 8
	// samplers is set by the latency of remote files, not by cores.
	samplers = 8
)

var errSampled = errors.New("the sample is full")

// A sampledKey stands for so much of the job's map output.
type sampledKey struct {
	key    []byte
	weight float64
}

// Sample maps a little of the input at many places, and returns the boundaries that would
// share those keys evenly among the reducers. They depend only on the input and the settings.
func Sample(ctx context.Context, job Job, splits []input.Split) (Boundaries, error) {
	r := &Runner{job: job, shape: job.Program.Shape()}
	samples := input.Samples(job.Settings, splits, r.shape.Sources, min(max(10*job.Reduces, 100), 2000))
	keys := make([][]sampledKey, len(samples))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(samplers)
	for i, sample := range samples {
		group.Go(func() (err error) {
			most := max(100_000, 50*job.Reduces) / len(samples)
			if keys[i], err = r.sample(ctx, sample, most, false); err != nil && conf.SkipFiles.Get(job.Settings) {
				keys[i], err = r.sample(ctx, sample, most, true) // the mapper may have met text that a task would never give it
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("sampling the input for a total order: %w", err)
	}
	return divide(slices.Concat(keys...), job.Reduces), nil
}

// sample returns up to most keys. Only if wary does it first unpack all of a compressed file, to skip a damaged one.
func (r *Runner) sample(ctx context.Context, sample input.Sample, most int, wary bool) (keys []sampledKey, err error) {
	a := &attempt{Runner: r, task: Task{Attempt: ids.Attempt{Task: ids.Task{Phase: ids.Map}}}, progress: new(Progress)}
	m, blocks := a.newMapping(a.newScope(ctx, counters.Set{})), 0
	m.scope.Sampling, m.reader.Consumed = true, func(int64) {}
	if wary {
		m.reader.Skipped = func(bool, func() input.Skip) {}
	}
	m.mapper = r.job.Program.MapToKeys(m.scope, func(key []byte) {
		if r.shape.GroupLen != nil {
			key = key[:r.shape.GroupLen(key)]
		}
		if keys = append(keys, sampledKey{key: bytes.Clone(key[:min(len(key), maxBoundary)])}); len(keys) >= most {
			m.scope.Fail(errSampled)
		}
	})
	m.reader.BetweenBlocks = func() error {
		if blocks++; blocks > maxSampleBlocks && m.reader.Records() > 0 {
			m.scope.Fail(errSampled)
		}
		return m.scope.Err()
	}
	if err := m.scope.run(func() error { return m.mapSplit(sample.Split) }); err != nil && !errors.Is(err, errSampled) {
		return nil, err
	}
	for i := range keys {
		keys[i].weight = float64(sample.Weight) / float64(max(m.reader.Records(), 1))
	}
	return keys, nil
}

// divide returns up to n-1 boundaries. A key that outweighs a share leaves what follows to be shared afresh.
func divide(keys []sampledKey, n int) (boundaries Boundaries) {
	slices.SortStableFunc(keys, func(a, b sampledKey) int { return bytes.Compare(a.key, b.key) })
	var left, filled float64
	for _, k := range keys {
		left += k.weight
	}
	for i, k := range keys {
		parts := n - len(boundaries)
		if parts > 1 && filled+k.weight/2 >= left/float64(parts) && i > 0 && !bytes.Equal(k.key, keys[i-1].key) {
			boundaries, left, filled = append(boundaries, k.key), left-filled, 0
		}
		filled += k.weight
	}
	return boundaries
}
