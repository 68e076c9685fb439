// Package journal keeps the task attempts of one job. The job's master keeps one,
// and sends what changes to the leader, whose copy is shown to users, stored with
// the job, and handed to the next master.
package journal

import (
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// maxSize is the most bytes in a journal, which is room for some 300,000 attempts.
// Those past it are not shown, and a next master runs their tasks again.
const maxSize = wire.MaxReport - 2*wire.MaxMessage - 8<<20

// A Journal is safe for concurrent use. Its zero value is empty. The attempts in it never change.
type Journal struct {
	mu       sync.Mutex // guards what follows
	attempts []*wire.TaskAttempt
	at       map[ids.Attempt]int
	size     int
	version  int64
	unsorted bool
}

// Add puts attempts in place of what was known of them, and reports whether
// there was room for all. Word that an attempt is running never undoes its end.
func (j *Journal) Add(attempts ...*wire.TaskAttempt) (room bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if room = true; j.at == nil {
		j.at = make(map[ids.Attempt]int, len(attempts))
	}
	const overhead = 32 // so that empty attempts fill it too
	for _, a := range attempts {
		id, size := a.GetRef().ID(), proto.Size(a)+overhead
		i, known := j.at[id]
		if known {
			if j.attempts[i].State != wire.TaskState_TASK_STATE_RUNNING {
				continue
			}
			size -= proto.Size(j.attempts[i]) + overhead
		}
		switch {
		case j.size+size > maxSize:
			room = false
			continue
		case known:
			j.attempts[i] = a
		default:
			j.unsorted = j.unsorted || len(j.attempts) > 0 && j.attempts[len(j.attempts)-1].Ref.ID().Compare(id) > 0
			j.at[id], j.attempts = len(j.attempts), append(j.attempts, a)
		}
		j.size, j.version = j.size+size, j.version+1
	}
	return room
}

// Get returns what is known of an attempt, or nil.
func (j *Journal) Get(id ids.Attempt) *wire.TaskAttempt {
	j.mu.Lock()
	defer j.mu.Unlock()
	if i, ok := j.at[id]; ok {
		return j.attempts[i]
	}
	return nil
}

// All returns the attempts by phase, task and number.
func (j *Journal) All() []*wire.TaskAttempt {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.unsorted {
		slices.SortFunc(j.attempts, func(a, b *wire.TaskAttempt) int { return a.Ref.ID().Compare(b.Ref.ID()) })
		for i, a := range j.attempts {
			j.at[a.Ref.ID()] = i
		}
		j.unsorted = false
	}
	return slices.Clone(j.attempts)
}

// Version returns a number that grows with each change, and the journal's size in bytes.
func (j *Journal) Version() (version int64, size int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.version, j.size
}
