package state

import (
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

func TestAuditKeepsTheLatestSuccessesThroughASnapshot(t *testing.T) {
	s, record := New(), &wire.AuditRecord{User: "weaver"}
	entry := &Entry{Time: 1500, Commands: []*Command{{Kind: &Command_Kill{Kill: &Kill{Application: "absent"}}, Audit: record}}}
	for range auditKept + 2 {
		entry.Commands = append(entry.Commands, &Command{Kind: &Command_Note{Note: &wire.Empty{}}, Audit: record})
	}
	s.Apply(1, entry)
	data, err := s.Marshal()
	testkit.Must(t, err)
	s, err = Unmarshal(data)
	testkit.Must(t, err)
	testkit.Equal(t, string(s.Audit.After(0)[0]), `{"version":1,"number":3,"time":"1970-01-01T00:00:01.500Z","user":"weaver"}`)
	testkit.Equal(t, strings.HasPrefix(string(s.Audit.After(auditKept)[0]), `{"version":1,"number":5001,`), true)
	testkit.Equal(t, s.Audit.After(auditKept+3), nil)
}
