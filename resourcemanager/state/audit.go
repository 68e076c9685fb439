package state

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/audit"
)

// auditKept is how many of the audit log's latest lines the state holds, for members that are new or have been away.
const auditKept = 5000

// audit numbers a record and keeps its line, unless its command has failed.
func (s *State) audit(record *wire.AuditRecord, r Result) {
	if record == nil || r.Err != nil {
		return
	}
	record = proto.CloneOf(record)
	record.Version = audit.Version
	record.Number, record.Time = s.Audit.GetLast()+1, time.UnixMilli(s.now).UTC().Format("2006-01-02T15:04:05.000Z07:00")
	record.Target = cmp.Or(r.Application, record.Target) // a submission may have attached to another
	line, _ := json.Marshal(record)                      // which has only strings and numbers
	// The old value is left as it was, for whoever is still reading it.
	lines := append(s.Audit.GetLines(), line)
	s.Audit, s.changes.Audit = &Audit{Last: record.Number, Lines: lines[max(len(lines)-auditKept, 0):]}, true
}

// After returns the lines that follow the one with a number, of those that are kept.
func (a *Audit) After(number uint64) [][]byte {
	lines := a.GetLines()
	return lines[len(lines)-int(min(a.GetLast()-min(number, a.GetLast()), uint64(len(lines)))):]
}

// Differences returns the paths of the queues that another policy would add, remove
// or change, after "general" if it differs in what is of no one queue.
func (t *Tree) Differences(other *Policy) (paths []string) {
	own := func(t *Tree, path string) *Queue {
		if t.byPath[path] == nil {
			return nil
		}
		q := proto.CloneOf(t.byPath[path].Queue)
		q.Children = nil
		return q
	}
	next := NewTree(other)
	for _, path := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(t.byPath)), maps.Keys(next.byPath))))) {
		if !proto.Equal(own(t, path), own(next, path)) {
			paths = append(paths, path)
		}
	}
	general := proto.CloneOf(other)
	if general.Root = t.Root; !proto.Equal(general, t.Policy) {
		paths = slices.Insert(paths, 0, "general")
	}
	return paths
}
