package engine

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/shuffle"
)

// A trace shows the records that really pass each step of one attempt, up to maxTraced of them.
type trace struct {
	lines []string
	cut   bool
}

const maxTraced = 100

func (a *attempt) traces() bool { return conf.Trace.Get(a.job.Settings) }

// add reports whether there was room for the line.
func (t *trace) add(format string, args ...any) bool {
	if t.cut = t.cut || len(t.lines) == maxTraced; !t.cut {
		t.lines = append(t.lines, fmt.Sprintf("%.500s", fmt.Sprintf(format, args...)))
	}
	return !t.cut
}

func (a *attempt) show(step string, t *trace) {
	if t.cut {
		t.lines = append(t.lines, "...")
	} else if len(t.lines) == 0 {
		t.lines = []string{"no records"}
	}
	a.job.Logger.Info(fmt.Sprintf("%v after %s:\n\t%s", a.task.Attempt.Task, step, strings.Join(t.lines, "\n\t")))
}

func (a *attempt) record(key, value []byte) string {
	k, v := a.job.Program.Show(key, value)
	return fmt.Sprintf("(%s, %s)", k, v)
}

// traceEmitted follows what a mapper emits, and returns how to show that and its output.
func (m *mapping) traceEmitted() func(output *shuffle.Output, memory []byte) error {
	if !m.traces() {
		return func(*shuffle.Output, []byte) error { return nil }
	}
	var mapped, partitioned, combined trace
	partition := func([]byte) int { return 0 }
	if m.job.Reduces > 1 {
		partition = m.partitioner(m.scope)
	}
	m.scope.Trace = func(key, value []byte) {
		if partitioned.cut = mapped.cut; !mapped.cut {
			mapped.add("%s", m.record(key, value))
			partitioned.add("%s to reducer %d", m.record(key, value), partition(key))
		}
	}
	return func(output *shuffle.Output, memory []byte) error {
		m.show("map", &mapped)
		m.show("partition", &partitioned)
		if !m.shape.HasCombiner {
			return nil
		}
		defer m.show("combine", &combined)
		for p := 0; p < m.job.Reduces && !combined.cut; p++ {
			merge := shuffle.NewMerge(m.scope.Context, output.Segments(p), shuffle.Span{}, memory)
			shuffle.NewGroups(merge, nil).All(func(key, value []byte) bool { return combined.add("%s to reducer %d", m.record(key, value), p) })
			if merge.Err() != nil {
				return merge.Err()
			}
		}
		return nil
	}
}

// traceSorted shows a reducer's input.
func (a *attempt) traceSorted(ctx context.Context, segments []shuffle.Segment, memory []byte) error {
	if !a.traces() {
		return nil
	}
	var sorted, grouped trace
	merge := shuffle.NewMerge(ctx, segments, shuffle.Span{}, memory)
	for groups := shuffle.NewGroups(merge, a.shape.GroupLen); !sorted.cut && groups.NextGroup(); {
		key, _ := a.job.Program.Show(groups.Key, groups.Value)
		var values []string
		for ; groups.InGroup && sorted.add("%s", a.record(groups.Key, groups.Value)); groups.Advance() {
			_, value := a.job.Program.Show(groups.Key, groups.Value)
			values = append(values, value)
		}
		if sorted.cut {
			values = append(values, "...")
		}
		grouped.add("(%s, [%s])", key, strings.Join(values, ", "))
	}
	grouped.cut = sorted.cut
	a.show("sort", &sorted)
	a.show("group", &grouped)
	return merge.Err()
}

// traceOutput follows the records that a scope writes, and returns how to show them.
func (a *attempt) traceOutput(s *Scope) (show func()) {
	if !a.traces() {
		return func() {}
	}
	written, step := new(trace), map[ids.Phase]string{ids.Map: "map", ids.Reduce: "reduce"}[a.task.Attempt.Phase]
	s.TraceOutput = func(line []byte) { written.add("%s", bytes.TrimSuffix(line, []byte("\n"))) }
	return func() { a.show(step, written) }
}
