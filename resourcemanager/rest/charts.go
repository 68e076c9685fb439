package rest

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// These views of a job's tasks stay small however many it has.

func attemptPage(t *taskSet) (any, error) {
	q := query{Values: t.URL.Query()}
	states, order := q.choice([]string{"RUNNING", "SUCCEEDED", "FAILED", "KILLED"}, "state"), q.choice([]string{"ID", "SLOWEST"}, "order")
	offset, limit := q.page()
	phases, err := t.phases()
	if err = cmp.Or(q.err, err); err != nil {
		return nil, err
	}
	attempts := slices.DeleteFunc(t.attempts, func(a *wire.TaskAttempt) bool {
		return !slices.Contains(phases, a.Ref.ID().Phase) || len(states) > 0 && !states.allows(a.State.Name())
	})
	if order["SLOWEST"] {
		slices.SortFunc(attempts, func(a, b *wire.TaskAttempt) int {
			if longer := cmp.Compare(t.elapsed(b), t.elapsed(a)); longer != 0 {
				return longer
			}
			return a.Ref.ID().Compare(b.Ref.ID())
		})
	}
	page := attempts[min(offset, len(attempts)):]
	return object{"total": len(attempts), "attempts": t.attemptsOf(page[:min(limit, len(page))])}, nil
}

// A span is an attempt in a timeline, or some short ones that follow each other.
type span struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	State    string `json:"state"`
	Start    int64  `json:"start"`
	End      int64  `json:"end"`
	Attempts int    `json:"attempts"`

	first *wire.TaskAttempt
}

const maxLanes, maxSpans = 200, 3000

// timeline puts each node's attempts in as few lanes as hold them.
func timeline(t *taskSet) (any, error) {
	slices.SortFunc(t.attempts, func(a, b *wire.TaskAttempt) int { return cmp.Compare(a.Started, b.Started) })
	start, end, workers := int64(math.MaxInt64), int64(0), map[[2]int64]bool{}
	for _, a := range t.attempts {
		start, end = min(start, a.Started), max(end, a.Started+t.elapsed(a))
		workers[[2]int64{int64(a.Master), a.Container}] = true
	}
	var grain int64 // attempts are joined into spans of up to this length
	if len(t.attempts) > maxSpans {
		grain = (end-start)*int64(min(len(workers), maxLanes))/maxSpans + 1
	}
	byNode, lanes, omitted := map[string][][]*span{}, 0, 0
	for _, a := range t.attempts {
		own := byNode[a.NodeAddress]
		i := slices.IndexFunc(own, func(lane []*span) bool { return lane[len(lane)-1].End <= a.Started })
		finished := a.Started + t.elapsed(a)
		switch {
		case i < 0 && lanes == maxLanes:
			omitted++
			continue
		case i < 0:
			i, own, lanes = len(own), append(own, nil), lanes+1
			byNode[a.NodeAddress] = own
		default:
			if last := own[i][len(own[i])-1]; finished-last.Start < grain && last.first.State == a.State && last.first.Ref.GetReduce() == a.Ref.GetReduce() {
				last.End, last.Attempts = finished, last.Attempts+1
				continue
			}
		}
		own[i] = append(own[i], &span{t.job.Attempt(a.Ref.ID()), typeNames[a.Ref.ID().Phase], a.State.Name(), a.Started, finished, 1, a})
	}
	nodes := []object{}
	for _, node := range slices.Sorted(maps.Keys(byNode)) {
		nodes = append(nodes, object{"node": node, "lanes": byNode[node]})
	}
	return object{"start": min(start, end), "end": end, "nodes": nodes, "omitted": omitted}, nil
}

const maxBars, maxGroups = 200, 10

// skew gives the input of each reducer that has finished. If there are many, a bar is the largest of some neighbours.
func skew(t *taskSet) (any, error) {
	type bar struct {
		Reducer int   `json:"reducer"`
		Records int64 `json:"records"`
		Bytes   int64 `json:"bytes"`
	}
	type group struct {
		Key     string `json:"key"`
		Records int64  `json:"records"`
		Reducer int    `json:"reducer"`
	}
	perBar := max((t.count(ids.Reduce)+maxBars-1)/maxBars, 1)
	bars, groups, finished, records := []bar{}, []group{}, 0, int64(0)
	seen := -1
	for _, a := range slices.Backward(t.attempts) { // so that a task's last success comes first
		index, counted := int(a.Ref.GetIndex()), a.Counters.Packed()
		if !a.Ref.GetReduce() || a.State != succeeded || index == seen {
			continue
		}
		b := bar{index, counted.Get(counters.ReduceInputRecords), counted.Get(counters.ShuffleBytes)}
		seen, finished, records = index, finished+1, records+b.Records
		if last := len(bars) - 1; last < 0 || bars[last].Reducer/perBar != index/perBar {
			bars = append(bars, b)
		} else if b.Records >= bars[last].Records {
			bars[last] = b
		}
		for _, g := range a.Largest {
			if len(groups) < maxGroups || g.GetRecords() > groups[maxGroups-1].Records {
				groups = append(groups, group{g.GetKey(), g.GetRecords(), index})
				slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(b.Records, a.Records) })
				groups = groups[:min(len(groups), maxGroups)]
			}
		}
	}
	slices.Reverse(bars)
	return object{
		"reducers": t.count(ids.Reduce), "finished": finished, "records": records, "reducersPerBar": perBar, "bars": bars, "largestGroups": groups,
	}, nil
}
