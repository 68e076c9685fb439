package mapreduce

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"unsafe"

	"github.com/bobbin-mr/bobbin/internal/codec"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/shuffle"
)

// A Group is the records that share a key, or with [Mapped.GroupBy] its leading
// fields. They come in key order, and those with equal keys in input order. If
// the job has a combiner, it has folded those into one.
//
// The records are streamed, so a group may be larger than memory, and can be
// ranged over once, before the next group comes. Trying again fails the job.
type Group[K, V any] struct {
	// Key is the first record's key.
	Key K

	from *reduction[K, V]
	turn int64
}

// Values yields the group's values.
func (g Group[K, V]) Values() iter.Seq[V] {
	return func(yield func(V) bool) {
		for g.from.open(g.turn); g.from.next(g.turn, false); {
			for r := g.from; ; r.again-- {
				if !yield(r.value) {
					return
				}
				if r.again == 0 || r.turn != g.turn || r.scope.Stopped() {
					break
				}
			}
		}
	}
}

// All yields the group's values, each with its own whole key.
func (g Group[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for g.from.open(g.turn); g.from.next(g.turn, true); {
			if !yield(g.from.key, g.from.value) {
				return
			}
		}
	}
}

// A reduction decodes groups, and folds the values of equal keys if there is a combiner.
type reduction[K, V any] struct {
	*typed[K, V]
	scope    *engine.Scope
	groups   *shuffle.Groups
	combiner func(V, V) V
	reversed bool
	decoder  codec.Decoder

	turn, opened int64 // the current group, and the last whose records were asked for
	ended        bool
	key          K
	value, read  V
	again        int // how often value comes again
	wholeKey     []byte
	// Folds counts the values made of several, and folded the values that this removed.
	folds, folded int64
	// passed is how many values the groups before the current one had, once folded.
	passed int64
}

func (p *typed[K, V]) newReduction(s *engine.Scope, groups *shuffle.Groups) *reduction[K, V] {
	return &reduction[K, V]{
		typed: p, scope: s, groups: groups,
		combiner: p.combinerFor(s), reversed: conf.Combining.Get(s.Settings) == "often",
	}
}

func (r *reduction[K, V]) nextGroup() bool {
	// Unread values are folded too, so that the count of them does not depend on the runs.
	for r.combiner != nil && r.groups.InGroup {
		r.readValue()
	}
	r.turn, r.again = r.turn+1, 0
	r.ended = r.scope.Stopped() || !r.groups.NextGroup()
	size := r.groups.RecordCount - r.folded - r.passed
	if r.passed += size; size > 1 && r.scope.Largest.Admits(size) {
		r.scope.Largest.Add(engine.Group{Key: fmt.Sprintf("%.200s", show(r.printers.key, &r.key)), Records: size})
	}
	if r.ended {
		return false
	}
	r.readKey()
	return true
}

func (r *reduction[K, V]) group() Group[K, V] { return Group[K, V]{r.key, r, r.turn} }

func (r *reduction[K, V]) open(turn int64) {
	if turn == r.opened {
		panic(errOnce("a group's values"))
	}
	r.opened = turn
}

func (r *reduction[K, V]) next(turn int64, withKey bool) bool {
	if turn != r.turn {
		panic(errOnce("a group's values"))
	}
	if !r.groups.InGroup || r.scope.Stopped() {
		return false
	}
	if withKey && (r.shape.GroupLen != nil || r.typed.key.Mutable) {
		r.readKey()
	}
	if !withKey && r.combiner == nil && r.typed.value.FlatSize >= 0 {
		r.again = r.groups.SkipRepeats()
	}
	r.readValue()
	return true
}

func (r *reduction[K, V]) readKey() {
	r.typed.key.Decode(&r.decoder, r.groups.Key, unsafe.Pointer(&r.key))
}

// take decodes the current value and moves past it.
func (r *reduction[K, V]) take() V {
	r.typed.value.Decode(&r.decoder, r.groups.Value, unsafe.Pointer(&r.read))
	r.groups.Advance()
	return r.read
}

// readValue sets value to the current one, folded with the others of its key.
func (r *reduction[K, V]) readValue() {
	if r.combiner != nil && r.shape.GroupLen != nil {
		r.wholeKey = append(r.wholeKey[:0], r.groups.Key...)
	}
	before := r.groups.RecordCount
	if r.value = r.take(); r.combiner == nil || !r.sameKey() {
		return
	}
	if r.reversed {
		r.foldBackwards()
	}
	for r.sameKey() {
		r.value = r.combiner(r.value, r.take())
	}
	r.folds++
	r.folded += r.groups.RecordCount - before - 1
}

func (r *reduction[K, V]) sameKey() bool {
	return r.groups.InGroup && (r.shape.GroupLen == nil || bytes.Equal(r.groups.Key, r.wholeKey))
}

// foldBackwards changes both the order and the bracketing of a fold, neither of
// which may matter to a combiner.
func (r *reduction[K, V]) foldBackwards() {
	values := []V{r.value}
	for r.sameKey() {
		values = append(values, r.take())
	}
	slices.Reverse(values)
	r.value = values[0]
	for _, value := range values[1:] {
		r.value = r.combiner(r.value, value)
	}
}

func (r *reduction[K, V]) place() string {
	switch {
	case r.ended:
		return "after the last key"
	case r.turn == 0:
		return "before the first key"
	}
	return "at the key " + r.quote(&r.key)
}
