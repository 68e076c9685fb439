package wire

import (
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/ids"
)

// RefOf converts an attempt to the protocol's form.
func RefOf(a ids.Attempt) *AttemptRef {
	return &AttemptRef{Reduce: a.Phase == ids.Reduce, Index: int32(a.Index), Number: int32(a.Number)}
}

// ID undoes RefOf.
func (r *AttemptRef) ID() ids.Attempt {
	a := ids.Attempt{Phase: ids.Map, Index: int(r.GetIndex()), Number: int(r.GetNumber())}
	if r.GetReduce() {
		a.Phase = ids.Reduce
	}
	return a
}

// OutputFile is the name, in SharedDir, of a map attempt's output.
func (r *AttemptRef) OutputFile() string { return r.ID().String() }

// Name returns Hadoop's name for the state.
func (s TaskState) Name() string { return strings.TrimPrefix(s.String(), "TASK_STATE_") }

// OutputNode returns where a map attempt's output is after an application's departures, or "" if it is lost.
func (a *TaskAttempt) OutputNode(departures []*Departure) string {
	node := a.NodeAddress
	for _, d := range departures[min(max(int(a.Departures), 0), len(departures)):] {
		if d.NodeAddress == node {
			node = d.HeirAddress
		}
	}
	return node
}

// CounterList converts counters to the form that names each.
func CounterList(set counters.Set) (list []*Counter) {
	for _, key := range set.Keys() {
		list = append(list, &Counter{Group: []byte(key.Group), Name: []byte(key.Name), Value: set[key]})
	}
	return list
}

// CounterSet undoes CounterList.
func CounterSet(list []*Counter) counters.Set {
	set := counters.Set{}
	for _, c := range list {
		set[counters.Key{Group: string(c.Group), Name: string(c.Name)}] = c.Value
	}
	return set
}

// CountersOf converts packed counters to the protocol's form, which shares their values.
func CountersOf(p counters.Packed) *Counters {
	return &Counters{BuiltIn: p.BuiltIn, Values: p.Values, Own: CounterList(p.Own)}
}

// Packed undoes CountersOf.
func (c *Counters) Packed() counters.Packed {
	p := counters.Packed{BuiltIn: c.GetBuiltIn(), Values: c.GetValues()}
	if len(c.GetOwn()) > 0 {
		p.Own = CounterSet(c.Own)
	}
	return p
}

// Micros converts times to the protocol's form.
func Micros(t counters.Times) []int64 {
	micros := make([]int64, len(t))
	for stage, d := range t {
		micros[stage] = d.Microseconds()
	}
	return micros
}

// TimesOf undoes Micros.
func TimesOf(micros []int64) (t counters.Times) {
	for stage := range min(len(micros), len(t)) {
		t[stage] = time.Duration(micros[stage]) * time.Microsecond
	}
	return t
}

// CutShort returns a running attempt as it is once its master has gone: killed, when it was last heard of.
func (a *TaskAttempt) CutShort(reason string) *TaskAttempt {
	a = proto.CloneOf(a)
	a.State, a.Stage, a.Diagnostics, a.Finished = TaskState_TASK_STATE_KILLED, 0, reason, a.Started
	for _, d := range TimesOf(a.Times) {
		a.Finished += d.Milliseconds()
	}
	return a
}
