package replica

import (
	"sync"

	"github.com/hashicorp/raft"
)

// Raft counts entries, and a busy cluster's are a thousand times the size of an idle one's. So
// it is told to count fewer as they grow, or the log, which is mapped into memory, would take gigabytes.
const snapshotBytes, trailingBytes, sampleBytes = 64 << 20, 16 << 20, 4 << 20

// A sizedLog is a log that keeps Raft's settings in step with the size of its entries.
type sizedLog struct {
	raft.LogStore
	most uint64 // entries between snapshots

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
			size := l.bytes/l.entries + 1
			config.SnapshotThreshold, config.TrailingLogs = min(l.most, snapshotBytes/size+1), min(l.most, trailingBytes/size+1)
			l.entries, l.bytes = 0, 0
		}
	})
	return l.LogStore.StoreLogs(logs)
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
