package resourcemanager

import (
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// fsm is the manager as Raft sees it.
type fsm struct{ *manager }

func (f fsm) Apply(log *raft.Log) any {
	entry, err := state.DecodeEntry(log.Data)
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil || f.stuck {
		// Going on without this entry would make this member's state differ from the others'.
		f.stuck = true
		f.fail(fmt.Errorf("entry %d of the log: %w", log.Index, err))
		return nil
	}
	changes := f.state.Apply(log.Index, entry)
	f.containers.Store(uint64(len(f.state.Containers)))
	f.remember()
	f.content.note(changes.Added, changes.Dropped)
	if changes.Audit {
		f.audited.Ring()
	}
	if f.leader != nil {
		f.leader.observe(changes)
	}
	return changes
}

// remember has the data folder and the bundle record that their cluster exists. The caller holds the lock.
func (f fsm) remember() {
	if f.state.Cluster != f.Lineage().GetEpoch() {
		f.SetLineage(f.state.Lineage())
		f.Bundle.MarkUsed()
	}
}

// Bulk implements replica.FSM. Only containers make a state large while its log's entries stay small.
func (f fsm) Bulk() uint64 { return f.containers.Load() * containerBytes }

// containerBytes is about what one takes in a snapshot.
const containerBytes = 150

func (f fsm) Snapshot() (raft.FSMSnapshot, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stuck {
		return nil, errors.New("the state lacks an entry of the log")
	}
	return snapshot{f.state.Freeze()}, nil
}

func (f fsm) Restore(from io.ReadCloser) error {
	data, err := io.ReadAll(from)
	if err != nil {
		return err
	}
	restored, err := state.Unmarshal(data)
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.state = restored
	f.audited.Ring()
	f.remember()
	for _, app := range restored.Apps {
		f.content.note(app.Items(), nil)
	}
	return nil
}

type snapshot struct{ *state.Frozen }

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	if err := s.Write(sink); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (snapshot) Release() {}
