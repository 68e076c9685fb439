package engine

import (
	"context"

	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/shuffle"
)

// A mapping is a map attempt at work.
type mapping struct {
	*attempt
	scope  *Scope
	reader *input.Reader
	mapper Mapper
}

func (a *attempt) newMapping(scope *Scope) *mapping {
	m := &mapping{attempt: a, scope: scope}
	m.reader = input.NewReader(scope.Context, a.job.Settings)
	m.reader.Stdin, m.reader.Consumed, m.reader.Reading = a.job.Stdin, a.advance, a.progress.during(counters.Reading)
	m.reader.BadText = func(message string) { a.job.Notify("encoding", message) }
	m.reader.BetweenBlocks = func() error {
		if m.mapper != nil {
			m.mapper.Release()
		}
		return m.scope.Err()
	}
	return m
}

func (a *attempt) runMap(ctx context.Context) error {
	a.progress.enter(counters.Mapping)
	m := a.newMapping(a.newScope(ctx, a.result.Counters))
	m.reader.Ahead = a.task.Cores > 1
	defer m.reader.Expect(a.task.Splits, a.heap.budget.Heap/4/int64(a.Cores()))()
	for _, split := range a.task.Splits {
		a.progress.Total.Add(split.Length)
	}
	var err error
	if a.job.Reduces == 0 {
		err = m.scope.run(m.toParts)
	} else {
		err = m.toShuffle()
	}
	read := a.progress.Done.Load() - m.reader.Generated
	a.result.Counters.Add(counters.Set{counters.MapInputRecords: m.reader.Records(), counters.BytesRead: read, counters.FileBytesRead: read})
	for _, split := range a.task.Splits {
		if split.Tag != "" { // it is remote
			counter, _ := counters.OfScheme(split.FS.Scheme())
			a.result.Counters.Add(counters.Set{counter: split.Length, counters.FileBytesRead: -split.Length})
		}
	}
	return err
}

func (m *mapping) mapSplit(split input.Split) error {
	m.scope.Logger.Debug("Mapping a split", "file", split.Name, "offset", split.Offset, "length", split.Length)
	return m.mapWith(split, func(use func() error) error { return m.reader.Read(split, use) })
}

// mapWith maps what read has at hand of a split.
func (m *mapping) mapWith(split input.Split, read func(use func() error) error) error {
	m.scope.Split, m.scope.Place = split, m.reader.Place
	writeSkips := m.watchSkips()
	err := read(func() error {
		err := m.mapper.Map(split, m.reader)
		m.mapper.Release()
		return err
	})
	if err == nil {
		m.scope.Place, err = nil, writeSkips()
	}
	m.scope.Fail(err)
	return m.scope.Err()
}

// toParts writes each split's records as a part.
func (m *mapping) toParts() error {
	m.mapper = m.job.Program.MapToOutput(m.scope)
	for _, split := range m.task.Splits {
		show := m.traceOutput(m.scope)
		err := m.mapSplit(split)
		if show(); err != nil {
			return err
		}
	}
	return m.mapper.Close()
}

// toShuffle sorts the records of all the splits, and keeps them for the reducers.
func (m *mapping) toShuffle() error {
	region, err := m.regions.Take()
	if err != nil {
		return err
	}
	defer m.regions.Give(region)
	output := m.store.NewOutput()
	err = m.scope.run(func() error {
		show := m.traceEmitted()
		for splits := m.task.Splits; len(splits) > 0; {
			var err error
			n := 1
			if cores := m.sharers(splits[0]); cores > 0 {
				err = m.mapShared(splits[0], cores, region, output)
			} else {
				for n < len(splits) && m.sharers(splits[n]) == 0 {
					n++
				}
				err = m.mapAlone(splits[:n], region, output)
			}
			if splits = splits[n:]; err != nil {
				return err
			}
		}
		return show(output, region)
	})
	if err != nil {
		output.Release()
		return err
	}
	m.progress.enter(counters.Spilling)
	m.countSpills(output.Stats)
	m.result.Counters[counters.MaterializedBytes] = output.Size()
	m.result.Digest, err = m.job.Exchange.Keep(m.task.Attempt, output, m.job.Reduces)
	return err
}

func (m *mapping) sorterConfig(memory []byte, output *shuffle.Output) shuffle.SorterConfig {
	return shuffle.SorterConfig{
		Memory: memory, Output: output, Partitions: m.job.Reduces, Partition: m.partitioner(m.scope),
		Combine: m.job.Program.Combiner(m.scope, true), Recombine: m.job.Program.Combiner(m.scope, false),
	}
}

// mapAlone maps splits on this core, through one sorter.
func (m *mapping) mapAlone(splits []input.Split, region []byte, output *shuffle.Output) error {
	var cost int64
	for _, split := range splits {
		cost += split.Cost()
	}
	config := m.sorterConfig(region, output)
	config.Spilling = m.progress.during(counters.Spilling)
	m.mapper = m.job.Program.MapToSorter(m.scope, shuffle.NewSorter(m.scope.Context, config), cost)
	for _, split := range splits {
		if err := m.mapSplit(split); err != nil {
			return err
		}
	}
	return m.mapper.Close()
}
