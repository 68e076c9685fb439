package replica

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

func storeDir(d *daemon.Daemon) string { return filepath.Join(d.Dir, "raft") }

func logPath(d *daemon.Daemon) string { return filepath.Join(storeDir(d), "log.db") }

func openSnapshots(d *daemon.Daemon, logger hclog.Logger) (*raft.FileSnapshotStore, error) {
	if err := os.MkdirAll(storeDir(d), 0o700); err != nil {
		return nil, err
	}
	return raft.NewFileSnapshotStoreWithLogger(storeDir(d), 2, logger)
}

func openLog(d *daemon.Daemon, readOnly bool) (*raftboltdb.BoltStore, error) {
	return raftboltdb.New(raftboltdb.Options{
		Path:        logPath(d),
		BoltOptions: &bbolt.Options{Timeout: time.Second, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType, ReadOnly: readOnly},
	})
}

// checkStore reads all that Raft will, so that damage is a clear refusal, and not a panic or a wrong vote.
func checkStore(d *daemon.Daemon) error {
	if info, err := os.Stat(logPath(d)); (errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0) && d.Lineage() == nil {
		return nil
	}
	_, err := ReadState(d)
	return err
}

// ReadState returns the state after every entry that a stopped member has, committed or not.
func ReadState(d *daemon.Daemon) (s *state.State, err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // the log is mapped into memory, and trusted by its library
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v", r)
		}
		if errors.Is(err, state.ErrLater) {
			err = fmt.Errorf("%s: %w", storeDir(d), err)
		} else if err != nil {
			err = fmt.Errorf("%s is damaged: %w\nIf a majority of the resource managers is well, move %s away and start this one again: it will join as a new member. "+
				`Otherwise run "bobbin rmadmin -recover" on one that is well, or "bobbin rmadmin -restoreSnapshot FILE" on an empty folder`, storeDir(d), err, d.Dir)
		}
	}()
	log, err := openLog(d, true)
	if err != nil {
		return nil, err
	}
	defer log.Close() //nolint:errcheck // it was only read
	s, index, err := readSnapshot(d)
	first, firstErr := log.FirstIndex()
	last, lastErr := log.LastIndex()
	if err = errors.Join(err, firstErr, lastErr); err != nil {
		return nil, err
	}
	if first > index+1 || max(last, index) == 0 && d.Lineage() != nil {
		return nil, fmt.Errorf("the log lacks entry %d", index+1)
	}
	for i := first; i <= last && i > 0; i++ {
		var stored raft.Log
		var entry *state.Entry
		// A snapshot that the leader sent may leave a gap behind it.
		if err = log.GetLog(i, &stored); errors.Is(err, raft.ErrLogNotFound) && i <= index {
			continue
		} else if err == nil && stored.Type == raft.LogCommand {
			entry, err = state.DecodeEntry(stored.Data)
		} else if err == nil && stored.Type == raft.LogConfiguration {
			raft.DecodeConfiguration(stored.Data) // which panics if it cannot
		}
		if err != nil || stored.Index != i {
			return nil, errors.Join(fmt.Errorf("entry %d of the log", i), err)
		}
		if entry != nil && i > index {
			s.Apply(i, entry)
		}
	}
	return s, nil
}

// readSnapshot returns the latest snapshot's state and index, or an empty state and 0.
func readSnapshot(d *daemon.Daemon) (*state.State, uint64, error) {
	snapshots, err := openSnapshots(d, hclog.NewNullLogger())
	if err != nil {
		return nil, 0, err
	}
	list, err := snapshots.List()
	if len(list) == 0 {
		return state.New(), 0, err
	}
	meta, file, err := snapshots.Open(list[0].ID)
	if err != nil {
		return nil, 0, fmt.Errorf("the snapshot %s: %w", list[0].ID, err)
	}
	data, err := io.ReadAll(file)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, 0, err
	}
	s, err := state.Unmarshal(data)
	return s, meta.Index, err
}

// HasStore reports whether a data folder has a log.
func HasStore(d *daemon.Daemon) bool {
	_, err := os.Stat(logPath(d))
	return err == nil
}

// Refound makes a stopped member, under a new ID, the only one of a group with
// the given state. It returns where it has moved any earlier store.
func Refound(d *daemon.Daemon, s *state.State) (aside string, err error) {
	data, err := s.Marshal()
	if err == nil && HasStore(d) {
		aside = fmt.Sprintf("%s.before-%d", storeDir(d), s.Cluster)
		err = os.Rename(storeDir(d), aside)
	}
	if err == nil {
		err = d.Rename()
	}
	if err != nil {
		return "", err
	}
	snapshots, err := openSnapshots(d, hclog.NewNullLogger())
	if err != nil {
		return "", err
	}
	_, transport := raft.NewInmemTransport("")
	sink, err := snapshots.Create(raft.SnapshotVersionMax, s.Index, 1, raft.Configuration{Servers: []raft.Server{server(d.ID)}}, s.Index, transport)
	if err != nil {
		return "", err
	}
	_, err = sink.Write(data)
	if err = errors.Join(err, sink.Close()); err != nil {
		return "", err
	}
	log, err := openLog(d, false)
	if err != nil {
		return "", err
	}
	return aside, errors.Join(log.SetUint64([]byte("CurrentTerm"), 1), log.Close())
}
