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

func (a *attempt) newMapping(ctx context.Context, into counters.Set) *mapping {
	m := &mapping{attempt: a, scope: a.newScope(ctx, into)}
	m.reader = input.NewReader(ctx, a.job.Settings)
	m.reader.Stdin, m.reader.Consumed, m.reader.Reading = a.job.Stdin, a.advance, a.progress.during(counters.Reading)
	m.reader.BadText = func(message string) { a.job.Notify("encoding", message) }
	m.reader.BetweenBlocks = func() error {
		m.mapper.Release()
		return m.scope.Err()
	}
	return m
}

func (a *attempt) runMap(ctx context.Context) error {
	a.progress.enter(counters.Mapping)
	m := a.newMapping(ctx, a.result.Counters)
	var cost int64
	for _, split := range a.task.Splits {
		a.progress.Total.Add(split.Length)
		cost += split.Cost()
	}
	var err error
	if a.job.Reduces == 0 {
		err = m.scope.run(m.toParts)
	} else {
		err = m.toShuffle(cost)
	}
	read := a.progress.Done.Load() - m.reader.Generated
	a.result.Counters.Add(counters.Set{counters.MapInputRecords: m.reader.Records(), counters.BytesRead: read, counters.FileBytesRead: read})
	return err
}

func (m *mapping) mapSplit(split input.Split) error {
	m.scope.Logger.Debug("Mapping a split", "file", split.Name, "offset", split.Offset, "length", split.Length)
	m.scope.Split, m.scope.Place = split, m.reader.Place
	writeSkips := m.watchSkips()
	err := m.reader.Read(split, func() error {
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
func (m *mapping) toShuffle(cost int64) error {
	region, err := m.regions.take()
	if err != nil {
		return err
	}
	defer m.regions.give(region)
	output, program := m.store.NewOutput(), m.job.Program
	err = m.scope.run(func() error {
		sorter := shuffle.NewSorter(m.scope.Context, shuffle.SorterConfig{
			Memory: region, Output: output, Spilling: m.progress.during(counters.Spilling),
			Partitions: m.job.Reduces, Partition: m.partitioner(m.scope),
			Combine: program.Combiner(m.scope, true), Recombine: program.Combiner(m.scope, false),
		})
		show := m.traceEmitted()
		m.mapper = program.MapToSorter(m.scope, sorter, cost)
		for _, split := range m.task.Splits {
			if err := m.mapSplit(split); err != nil {
				return err
			}
		}
		if err := m.mapper.Close(); err != nil {
			return err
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
