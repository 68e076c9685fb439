package state

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

const founding = 1_700_000_000_000

// apply passes commands through their stored form, as Raft does.
func apply(t testkit.T, s *State, commands ...*Command) []Result {
	data, err := proto.Marshal(&Entry{Version: Version, Time: founding + int64(s.Index), History: 3, Commands: commands})
	entry := new(Entry)
	testkit.Must(t, errors.Join(err, proto.Unmarshal(data, entry)))
	return s.Apply(s.Index+1, entry).Results
}

func founded(t testkit.T) *State {
	s := New()
	apply(t, s, &Command{Kind: &Command_Found{Found: &Found{Tokens: []*wire.Token{{Id: "first"}}}}})
	for range 12 {
		apply(t, s, &Command{Kind: &Command_Reserve{Reserve: &wire.Empty{}}})
	}
	return s
}

func appID(n int) string { return ids.Application(founding, int64(n)) }

func submit(n int, user, key string) *Command {
	return &Command{Kind: &Command_Submit{Submit: &wire.Application{Id: appID(n), User: user, Spec: &wire.ApplicationSpec{
		Key: key, MaxAttempts: 2, Master: &wire.Launch{Size: &wire.Size{MemoryMb: 128}}, Worker: &wire.Launch{Size: &wire.Size{MemoryMb: 512, Vcores: 1}},
	}}}}
}

func node(id, incarnation string, state wire.NodeState) *Command {
	return &Command{Kind: &Command_UpdateNode{UpdateNode: &wire.Node{
		Id: id, Address: id, Incarnation: incarnation, State: state, Capacity: &wire.Size{MemoryMb: 1500, Vcores: 2},
	}}}
}

func grant(n int, node string, ask int64) *Command {
	c := &wire.Container{Application: appID(n), Node: node}
	if ask != 0 {
		c.Ask = &wire.Ask{Id: ask}
	}
	return &Command{Kind: &Command_Grant{Grant: c}}
}

func end(container string, status int32) *Command {
	return &Command{Kind: &Command_End{End: &End{Container: container, Exit: &wire.Exit{Status: status}}}}
}

func kill(n int) *Command { return &Command{Kind: &Command_Kill{Kill: &Kill{Application: appID(n)}}} }

func beginCommit(master *MasterRef) *Command {
	return &Command{Kind: &Command_BeginCommit{BeginCommit: &BeginCommit{Master: master, Report: fmt.Sprint(master.Attempt)}}}
}

func finish(master *MasterRef, status wire.FinalStatus) *Command {
	return &Command{Kind: &Command_Finish{Finish: &Finish{Master: master, FinalStatus: status}}}
}

func drawCommand(t *rapid.T, s *State) *Command {
	n, on := rapid.IntRange(1, 12).Draw(t, "app"), rapid.SampledFrom([]string{"a", "b"}).Draw(t, "node")
	if live := slices.DeleteFunc(byID(s.Apps), (*App).Over); len(live) > 0 && rapid.IntRange(0, 3).Draw(t, "live") > 0 {
		n = int(rapid.SampledFrom(live).Draw(t, "which").Number)
	}
	master := &MasterRef{Application: appID(n), Attempt: rapid.Int32Range(1, 2).Draw(t, "attempt")}
	container := rapid.SampledFrom(append(slices.Sorted(maps.Keys(s.Containers)), "none")).Draw(t, "container")
	return rapid.SampledFrom([]*Command{
		grant(n, on, 0), grant(n, on, rapid.Int64Range(1, 4).Draw(t, "ask")), node(on, "1", 0),
		submit(n, on, rapid.SampledFrom([]string{"", "k"}).Draw(t, "key")), grant(n, on, 5), grant(n, on, 0),
		end(container, rapid.SampledFrom([]int32{0, 1, wire.ExitAborted}).Draw(t, "status")), {Kind: &Command_Release{Release: container}},
		node(on, rapid.SampledFrom([]string{"1", "2"}).Draw(t, "incarnation"), wire.NodeState(rapid.IntRange(0, 3).Draw(t, "state"))),
		kill(n), beginCommit(master), finish(master, wire.FinalStatus(rapid.IntRange(1, 2).Draw(t, "final"))),
		{Kind: &Command_Register{Register: master}}, {Kind: &Command_Expire{Expire: master}},
	}).Draw(t, "command")
}

func checkInvariants(t *rapid.T, s *State, outcomes map[string]wire.FinalStatus) {
	used := map[string]Size{}
	for _, c := range s.Containers {
		if app := s.Apps[c.Application]; c.Exit == nil {
			used[c.Node] = used[c.Node].Plus(SizeOf(c.Size), 1)
		} else if app.Over() {
			t.Fatalf("%s is kept for a master that has gone", c.Id)
		}
	}
	for id, n := range s.Nodes {
		if n.Used != used[id] || !SizeOf(n.Capacity).Holds(n.Used) || !n.Active() && len(n.Live) > 0 {
			t.Fatalf("node %s holds %v, and counts %v", id, used[id], n.Used)
		}
	}
	for id, app := range s.Apps {
		if before := outcomes[id]; before != 0 && before != app.FinalStatus {
			t.Fatalf("%s was %v and is %v", id, before, app.FinalStatus)
		}
		if outcomes[id] = app.FinalStatus; app.Committing && app.State == wire.ApplicationState_APPLICATION_STATE_KILLED {
			t.Fatalf("%s was killed in its commit", id)
		}
	}
}

func TestAnyLogKeepsTheInvariantsAndASnapshotStandsForIt(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		whole, restored, outcomes := founded(t), founded(t), map[string]wire.FinalStatus{}
		for range 150 {
			command := drawCommand(t, whole)
			testkit.Equal(t, fmt.Sprint(apply(t, restored, command)), fmt.Sprint(apply(t, whole, command)))
			checkInvariants(t, whole, outcomes)
			want, wantErr := whole.Marshal()
			got, gotErr := restored.Marshal()
			if testkit.Must(t, errors.Join(wantErr, gotErr)); !bytes.Equal(got, want) {
				t.Fatalf("the states differ after %v", command)
			}
			var err error
			restored, err = Unmarshal(got)
			testkit.Must(t, err)
		}
	})
}

func TestAKillComesFirstOrTooLateAndAStaleMasterIsRefused(t *testing.T) {
	s := founded(t)
	first, second := &MasterRef{Application: appID(1), Attempt: 1}, &MasterRef{Application: appID(1), Attempt: 2}
	apply(t, s, node("a", "1", 0), submit(1, "u", ""), submit(2, "u", ""), grant(1, "a", 0), grant(2, "a", 0))
	results := apply(t, s, kill(2), beginCommit(&MasterRef{Application: appID(2), Attempt: 1}))
	testkit.Equal(t, errors.Is(results[1].Err, ErrOver), true)

	// The node restarts, which costs no attempt.
	results = apply(t, s, node("a", "2", 0), grant(1, "a", 0), beginCommit(first), beginCommit(second), kill(1), finish(first, 1))
	testkit.Equal(t, []bool{errors.Is(results[2].Err, ErrStale), results[3].Err == nil, errors.Is(results[4].Err, ErrRefused), errors.Is(results[5].Err, ErrStale)},
		[]bool{true, true, true, true})
	// Having begun to commit, it outlasts its two failures.
	app := s.Apps[appID(1)]
	for range 3 {
		apply(t, s, end(app.Master.Id, 1), grant(1, "a", 0))
	}
	testkit.Equal(t, []any{app.Over(), app.Report}, []any{false, "2"})
}

func TestKeysAndRepeatedSubmissions(t *testing.T) {
	s := founded(t)
	idOf := func(c *Command) string { return apply(t, s, c)[0].Application }
	apply(t, s, node("a", "1", 0))
	testkit.Equal(t, []string{idOf(submit(1, "u", "k")), idOf(submit(1, "u", "k")), idOf(submit(2, "u", "k")), idOf(submit(3, "v", "k"))},
		[]string{appID(1), appID(1), appID(1), appID(3)})
	testkit.Fails(t, apply(t, s, submit(1, "v", ""))[0].Err, "taken")
	testkit.Fails(t, apply(t, s, submit(13, "v", ""))[0].Err, "not this cluster's")

	apply(t, s, kill(1)) // which frees the key
	testkit.Equal(t, idOf(submit(4, "u", "k")), appID(4))
	apply(t, s, kill(3), kill(4), submit(5, "u", ""), kill(5))
	// The first has left the history, and must not run again.
	testkit.Fails(t, apply(t, s, submit(1, "u", ""))[0].Err, "too old")
	_, err := s.Find(appID(1))
	testkit.Equal(t, errors.Is(err, ErrOver), true)
}

func TestLaterFormatIsRefused(t *testing.T) {
	data, err := proto.Marshal(&Snapshot{Version: Version + 1})
	testkit.Must(t, err)
	_, err = Unmarshal(data)
	testkit.Fails(t, err, "version 2", "later build")
}
