package replica

import (
	"sync"

	"github.com/hashicorp/raft"
)

// Raft counts entries, and a busy cluster's are a thousand times the size of an idle one's. So
// it is told to count fewer as they grow, or the log, which is mapped into memory, would take gigabytes.
const snapshotBytes, trailingBytes, sampleBytes = 64 << 20, 16 << 20, 4 << 20

// A snapshot of more than smallState bytes holds up grants, so it waits until the log has grown by twice the excess.
const smallState = 1 << 20

// A sizedLog is a log that keeps Raft's settings in step with the size of its entries.
type sizedLog struct {
	raft.LogStore
	most uint64 // entries between snapshots of a small state
	bulk func() uint64

	mu             sync.Mutex // guards what follows, and is held while Raft's settings are changed
	raft           *raft.Raft // nil until it has started
	entries, bytes uint64
}

func (l *sizedLog) StoreLogs(logs []*raft.Log) error {
	l.reconfigure(func(config *raft.ReloadableConfig) {
		for _, log := range logs {
			l.entries, l.bytes = l.entries+1, l.bytes+uint64(len(log.Data))
		}
		if l.bytes >= sampleBytes || l.entries >= l.most {
			config.SnapshotThreshold, config.TrailingLogs = l.counts(l.bytes/l.entries + 1)
			l.entries, l.bytes = 0, 0
		}
	})
	return l.LogStore.StoreLogs(logs)
}

// counts returns how many entries of a size should pass between snapshots, and how many be kept behind one.
func (l *sizedLog) counts(size uint64) (between, behind uint64) {
	worthwhile := 2 * (max(l.bulk(), smallState) - smallState) / (size + entryOverhead)
	return min(max(l.most, worthwhile), snapshotBytes/size+1), min(l.most, trailingBytes/size+1)
}

// entryOverhead is about what the store adds to an entry's data.
const entryOverhead = 128

// deleteAtOnce entries take a millisecond or so, in which no new one can be stored.
const deleteAtOnce = 1024

// DeleteRange drops the log's old entries a few at a time. Its latest go in one step, or a crash could leave a gap.
func (l *sizedLog) DeleteRange(from, to uint64) error {
	last, err := l.LastIndex()
	for ; err == nil && to < last && from+deleteAtOnce <= to; from += deleteAtOnce {
		err = l.LogStore.DeleteRange(from, from+deleteAtOnce-1)
	}
	if err != nil {
		return err
	}
	return l.LogStore.DeleteRange(from, to)
}

func (l *sizedLog) start(r *raft.Raft) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.raft = r
}

func (l *sizedLog) reconfigure(change func(*raft.ReloadableConfig)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.raft == nil {
		return
	}
	was := l.raft.ReloadableConfig()
	now := was
	if change(&now); now != was {
		_ = l.raft.ReloadConfig(now) // every value that is given is valid
	}
}
