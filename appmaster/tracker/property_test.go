package tracker

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// A model is the cluster around a tracker. Each rerun of a map gives other output.
type model struct {
	t       *rapid.T
	tracker *Tracker
	wanted  int
	made    int
	workers map[Worker]*Launch                  // nil while idle
	read    map[ids.Attempt]map[int]ids.Attempt // the maps that each reduce attempt was given first
	parts   []commit.Part
	ended   bool
}

func (m *model) step(event Event) {
	for _, effect := range m.tracker.Step(event) {
		switch e := effect.(type) {
		case Want:
			m.wanted = e.Workers
		case Release:
			delete(m.workers, e.Worker)
		case Launch:
			if running, known := m.workers[e.Worker]; running != nil || !known {
				m.t.Fatalf("%v is for a worker that is busy or gone", e)
			}
			m.workers[e.Worker], m.read[e.Attempt] = &e, map[int]ids.Attempt{}
			for _, output := range e.Maps {
				m.read[e.Attempt][output.Attempt.Index] = output.Attempt
			}
		case Offer:
			for _, launch := range m.workers {
				if launch != nil && !e.Map.Lost && m.read[launch.Attempt][e.Map.Attempt.Index] == (ids.Attempt{}) {
					m.read[launch.Attempt][e.Map.Attempt.Index] = e.Map.Attempt
				}
			}
		case Commit:
			m.parts, m.ended = e.Parts, true
		case Finish:
			m.t.Fatalf("%v", e)
		}
	}
}

// moves returns what could happen next.
func (m *model) moves(slots, maps int, faults bool) (moves []func()) {
	if len(m.workers) < min(m.wanted, slots) {
		moves = append(moves, func() {
			m.made++
			name := Worker(fmt.Sprint(m.made))
			m.workers[name] = nil
			m.step(WorkerJoined{Worker: name, Node: rapid.SampledFrom([]string{"a", "b"}).Draw(m.t, "node")})
		})
	}
	for _, name := range sortedNames(m.workers) {
		launch := m.workers[name]
		ending := func(event Event) func() {
			return func() {
				m.workers[name] = nil
				m.step(event)
				m.step(event) // a repeat changes nothing
			}
		}
		if launch != nil && (launch.Attempt.Phase == ids.Map || len(m.read[launch.Attempt]) == maps) {
			moves = append(moves, ending(AttemptSucceeded{launch.Attempt, engine.Result{
				Counters: counters.Set{counters.MapInputRecords: 1}, Parts: []commit.Part{{Attempt: launch.Attempt}}, Digest: uint32(launch.Attempt.Number),
			}}))
		}
		if faults && launch != nil {
			moves = append(moves, ending(AttemptFailed{launch.Attempt, errors.New("bad luck")}), func() {
				delete(m.workers, name)
				m.step(WorkerLost{name})
			})
			if output, ok := m.read[launch.Attempt][0]; ok && launch.Attempt.Phase == ids.Reduce {
				moves = append(moves, ending(AttemptFailed{launch.Attempt, &engine.FetchError{From: m.tracker.maps.tasks[output.Index].output, Err: errors.New("gone")}}))
			}
		}
	}
	return moves
}

func sortedNames(workers map[Worker]*Launch) []Worker { return slices.Sorted(maps.Keys(workers)) }

func TestOnceFaultsStopTheJobCommitsOneConsistentRun(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		for range 20 {
			tasks := func(label string) Tasks {
				return Tasks{Count: rapid.IntRange(1, 4).Draw(t, label), MaxRunning: rapid.IntRange(1, 5).Draw(t, "at once"), MaxFailures: 100}
			}
			config := Config{Maps: tasks("maps"), Reduces: tasks("reduces"), Remote: true}
			if rapid.Bool().Draw(t, "located") {
				config.Hosts = rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 0, 2), config.Maps.Count, config.Maps.Count).Draw(t, "hosts")
			}
			m := &model{t: t, tracker: New(config), workers: map[Worker]*Launch{}, read: map[ids.Attempt]map[int]ids.Attempt{}}
			m.step(Start{})
			slots, faulty := rapid.IntRange(1, 4).Draw(t, "slots"), rapid.IntRange(0, 25).Draw(t, "faulty steps")
			for step := 0; !m.ended; step++ {
				if step < faulty && slots > 1 && rapid.IntRange(0, 5).Draw(t, "a slot goes for good") == 0 {
					slots--
				}
				moves := m.moves(slots, config.Maps.Count, step < faulty && step%2 == 0)
				if len(moves) == 0 {
					moves = append(moves, func() { m.step(Tick{}) })
				}
				if step > 500 {
					t.Fatalf("the job is stuck at step %d", step)
				}
				moves[rapid.IntRange(0, len(moves)-1).Draw(t, "move")]()
			}
			testkit.Equal(t, len(m.parts), config.Maps.Count+config.Reduces.Count)
			reduced := m.parts[config.Maps.Count:]
			for _, part := range reduced {
				testkit.Equal(t, m.read[part.Attempt], m.read[reduced[0].Attempt])
			}
			for i, part := range m.parts[:config.Maps.Count] { // a map's named outputs go with the records that were reduced
				testkit.Equal(t, part.Attempt, m.read[reduced[0].Attempt][i])
			}
			testkit.Equal(t, m.tracker.Counters()[counters.MapInputRecords], int64(config.Maps.Count+config.Reduces.Count))
		}
	})
}
