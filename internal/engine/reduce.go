package engine

import (
	"context"
	"io"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/shuffle"
)

// spanSize is how much of a partition one core reduces at a time.
const spanSize = 4 << 20

func (a *attempt) runReduce(ctx context.Context) error {
	a.progress.enter(counters.Fetching)
	fetched := make([]*shuffle.Output, min(fetchers, a.task.Maps.Maps))
	for i := range fetched {
		fetched[i] = a.store.NewOutput()
		defer fetched[i].Release()
	}
	segments, err := a.gather(ctx, fetched)
	if err != nil {
		return err
	}
	a.progress.enter(counters.Spilling)
	size := shuffle.TotalSize(segments)
	maps := int64(a.task.Maps.Maps)
	a.result.Counters.Add(counters.Set{counters.ShuffleBytes: size, counters.ShuffledMaps: maps, counters.MergedMapOutputs: maps})

	cores := 1
	// Each lane holds a few copies of a record on the heap, so large ones get one lane.
	if a.shape.SplitReduce && !a.traces() && shuffle.Widest(segments) < a.heap.budget.Region/128 {
		cores = int(max(1, min(int64(a.task.Cores), shuffle.Weight(segments)/spanSize)))
	}
	memory := make([][]byte, cores)
	for i := range memory {
		if memory[i], err = a.regions.Take(); err != nil {
			return err
		}
		defer a.regions.Give(memory[i])
	}
	lanes := newLanes(memory)

	merged := a.store.NewOutput()
	defer merged.Release()
	scope := a.newScope(ctx, a.result.Counters)
	err = scope.run(func() (err error) {
		segments, err = merged.Narrow(ctx, segments, len(lanes[0].reading), a.job.Program.Combiner(scope, false), memory[0])
		if err != nil {
			return err
		}
		return a.traceSorted(ctx, segments, memory[0])
	})
	if err != nil {
		return err
	}
	a.progress.enter(counters.Reducing)
	a.countSpills(merged.Stats)
	a.progress.Total.Store(shuffle.Weight(segments))
	if len(lanes) == 1 {
		return a.inLane(ctx, func(scope *Scope) error {
			defer a.traceOutput(scope)()
			return a.reduceSpan(scope, shuffle.NewMerge(ctx, segments, shuffle.Span{}, lanes[0].reading), nil)
		})
	}
	return a.inLane(ctx, func(scope *Scope) error {
		part, err := a.job.Program.OpenPart(scope)
		if err == nil {
			err = a.reduceInLanes(ctx, segments, lanes, part)
		}
		if err != nil {
			return err
		}
		return part.Close()
	})
}

// inLane runs work in a scope of its own, and adds what that counts to the result.
func (a *attempt) inLane(ctx context.Context, work func(*Scope) error) error {
	scope := a.newScope(ctx, counters.Set{})
	err := scope.run(func() error { return work(scope) })
	a.mu.Lock()
	defer a.mu.Unlock()
	a.result.Counters.Add(scope.Counters)
	a.result.Largest.Add(scope.Largest...)
	return err
}

// A lane is the memory of one goroutine that reduces.
type lane struct {
	reading, writing []byte
}

// newLanes gives each core two lanes, so that it has work while one waits its
// turn to write. A single core has nothing to wait for.
func newLanes(regions [][]byte) (lanes []lane) {
	if len(regions) == 1 {
		return []lane{{reading: regions[0]}}
	}
	for _, r := range regions {
		quarter := len(r) / 4
		lanes = append(lanes, lane{r[:quarter], r[quarter : 2*quarter]}, lane{r[2*quarter : 3*quarter], r[3*quarter:]})
	}
	return lanes
}

// reduceInLanes has the lanes take spans of keys in turn, and writes their records in order.
func (a *attempt) reduceInLanes(ctx context.Context, segments []shuffle.Segment, lanes []lane, part io.Writer) error {
	spans := shuffle.Spans(segments, spanSize, a.shape.GroupLen)
	relay := newRelay(part, len(spans))
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for _, l := range lanes {
		group.Go(func() error {
			return a.inLane(ctx, func(scope *Scope) error {
				for n := int(taken.Add(1) - 1); n < len(spans); n = int(taken.Add(1) - 1) {
					leg := relay.leg(ctx, n, l.writing)
					if err := a.reduceSpan(scope, shuffle.NewMerge(ctx, segments, spans[n], l.reading), leg); err != nil {
						return err
					}
					if err := leg.finish(); err != nil {
						return err
					}
				}
				return nil
			})
		})
	}
	return group.Wait()
}

func (a *attempt) reduceSpan(scope *Scope, merge *shuffle.Merge, share io.Writer) error {
	merge.Progress = a.advance
	groups := shuffle.NewGroups(merge, a.shape.GroupLen)
	err := a.job.Program.Reduce(scope, groups, share)
	// Values that were cut short are the cause of whatever the reducer made of that.
	scope.Fail(merge.Err())
	if scope.Fail(err); scope.Stopped() {
		return scope.Err()
	}
	scope.Counters[counters.ReduceInputGroups] += groups.GroupCount
	scope.Counters[counters.ReduceInputRecords] += groups.RecordCount
	return nil
}
