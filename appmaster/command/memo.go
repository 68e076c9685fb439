package command

import (
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/wire"
)

// memo tells a next master which copies have ended for good.
func (m *master) memo() []byte {
	memo := &wire.CommandMemo{Next: int32(m.next), Failed: int32(m.failed), ExitCode: m.outcome.ExitCode, Diagnostics: m.outcome.Diagnostics}
	for _, c := range m.asked {
		memo.Open, memo.Runs = append(memo.Open, int32(c.index)), append(memo.Runs, int32(c.runs))
		memo.Failures = append(memo.Failures, int32(c.failures))
	}
	data, _ := proto.Marshal(memo) // its text came in messages
	return data
}

func (m *master) recall(data []byte) {
	memo := new(wire.CommandMemo)
	if proto.Unmarshal(data, memo) != nil || len(memo.Open) != len(memo.Runs) || len(memo.Open) != len(memo.Failures) {
		return
	}
	if m.next, m.ended, m.failed = int(memo.Next), int(memo.Next)-len(memo.Open), int(memo.Failed); m.failed > 0 {
		m.outcome = &wire.Outcome{FinalStatus: wire.FinalStatus_FINAL_STATUS_FAILED, Diagnostics: memo.Diagnostics, ExitCode: memo.ExitCode}
	}
	for i, index := range memo.Open {
		m.ask(&instance{index: int(index), runs: int(memo.Runs[i]), failures: int(memo.Failures[i])})
	}
}
