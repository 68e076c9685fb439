package engine

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/shuffle"
)

const (
	// Each core that shares a file sorts in at least minShare bytes of the task's memory.
	minShare = 8 << 20
	// maxPiece bounds what the cores hold of the file's text, on the heap.
	maxPiece = 8 << 20
)

// sharers returns how many cores should map a split while another unpacks it, or 0. What
// belongs to a split as a whole, such as a named output or a list of skips, needs one mapper.
func (m *mapping) sharers(split input.Split) int {
	settings, n := m.job.Settings, min(m.task.Cores, m.heap.budget.Region/minShare)
	if n < 2 || !split.Packed() || !m.shape.Sources[split.Source].Lines || len(m.shape.Outputs) > 0 ||
		m.traces() || conf.SkipRecords.Get(settings) || conf.SkipFiles.Get(settings) {
		return 0
	}
	return n
}

// A turn is a piece, with its place among those that write their runs in order.
type turn struct {
	input.Piece
	mine, next chan struct{}
}

// mapShared unpacks a split while other cores map and sort its pieces.
func (m *mapping) mapShared(split input.Split, cores int, region []byte, output *shuffle.Output) error {
	group, ctx := errgroup.WithContext(m.scope.Context)
	turns, share := make(chan turn), len(region)/cores&^63
	size := min(share/4, maxPiece, int(m.heap.budget.Heap)/4/m.Cores()/(cores+1))
	for i := range cores {
		group.Go(func() error {
			return m.inLane(ctx, func(scope *Scope) error {
				lane := m.newMapping(scope)
				lane.reader.Reading = func() func() { return func() {} }
				for t := range turns {
					if err := lane.mapPiece(split, t, int64(size), region[i*share:][:share], output); err != nil {
						return err
					}
				}
				scope.Counters[counters.MapInputRecords] += lane.reader.Records()
				return nil
			})
		})
	}
	m.mapper, m.reader.Ahead = nil, false
	err := m.reader.Read(split, func() error {
		first := make(chan struct{})
		close(first)
		m.reader.Pieces(size, func(piece input.Piece) bool {
			t := turn{piece, first, make(chan struct{})}
			first = t.next
			select {
			case turns <- t:
				return true
			case <-ctx.Done():
				return false
			}
		})
		return nil
	})
	close(turns)
	m.reader.Ahead = true
	if mapErr := group.Wait(); err == nil { // damage to the file is the cause of whatever a mapper made of it
		return mapErr
	}
	return err
}

func (m *mapping) mapPiece(split input.Split, t turn, size int64, memory []byte, output *shuffle.Output) error {
	wait := func() error {
		select {
		case <-t.mine:
			return nil
		case <-m.scope.Context.Done():
			return context.Cause(m.scope.Context)
		}
	}
	config := m.sorterConfig(memory, output)
	config.Turn = wait
	m.mapper = m.job.Program.MapToSorter(m.scope, shuffle.NewSorter(m.scope.Context, config), size)
	err := m.mapWith(split, func(use func() error) error { return m.reader.ReadPiece(t.Piece, use) })
	if err == nil {
		err = m.mapper.Close()
	}
	if err == nil {
		err = wait()
	}
	if err == nil {
		close(t.next)
	}
	return err
}
