package streaming

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/shuffle"
)

// maxCombined is the most bytes that a combiner may print for one run, which has an eighth as many at most.
const maxCombined = 1 << 30

// Combiner implements engine.Program. It runs once on each record, and not again where runs are merged.
func (p *Program) Combiner(s *engine.Scope, fresh bool) shuffle.CombineFunc {
	if p.combiner == nil || !fresh || conf.Combining.Get(p.settings) == "never" {
		return nil
	}
	t, coder, held := p.newTask(s), p.keys.newCoder(s.Reduces()), new(combined)
	hold := func(key, value string) error { return held.add(coder.encode(key, value)) }
	return func(in shuffle.Records, emit func(key, value []byte)) error {
		held.arena, held.records = held.arena[:0], held.records[:0]
		records := shuffle.NewGroups(in, nil)
		coder.stayWith(records.Key)
		var taken int64
		err := p.combiner.run(t, func(put sink) (err error) {
			for key, value := range records.All {
				taken++
				if err = put(p.keys.decode(key, value)); err != nil {
					break
				}
			}
			return err
		}, hold)
		if err != nil {
			return err
		}
		s.Counters.Add(counters.Set{counters.CombineInputRecords: taken, counters.CombineOutputRecords: int64(len(held.records))})
		held.drain(emit)
		return nil
	}
}

// combined holds what a combiner has printed. One that prints a table, as awk
// does, loses the keys' order, on which the merge relies.
type combined struct {
	arena   []byte
	records []extent
}

type extent struct{ key, value, end uint32 }

func (c *combined) add(key, value string) error {
	if len(c.arena)+len(key)+len(value)+12*len(c.records) > maxCombined {
		return fmt.Errorf("the combiner has printed over %d bytes for one sorted run, which it should shrink", maxCombined)
	}
	at := len(c.arena)
	c.arena = append(append(c.arena, key...), value...)
	c.records = append(c.records, extent{uint32(at), uint32(at + len(key)), uint32(len(c.arena))})
	return nil
}

func (c *combined) drain(emit func(key, value []byte)) {
	order := func(a, b extent) int { return bytes.Compare(c.arena[a.key:a.value], c.arena[b.key:b.value]) }
	if !slices.IsSortedFunc(c.records, order) {
		slices.SortStableFunc(c.records, order)
	}
	for _, e := range c.records {
		emit(c.arena[e.key:e.value], c.arena[e.value:e.end])
	}
}
