package tracker

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func parseAttempt(t *testing.T, s string) (a ids.Attempt) {
	_, err := fmt.Sscanf(s, "%c_%d_%d", &a.Phase, &a.Index, &a.Number)
	testkit.Must(t, err)
	return a
}

func parseEvent(t *testing.T, d *datadriven.TestData) Event {
	var first string
	if len(d.CmdArgs) > 0 {
		first = d.CmdArgs[0].Key
	}
	var cause error
	if d.Input != "" {
		cause = errors.New(d.Input)
	}
	switch d.Cmd {
	case "join": // a worker is named for its node, and a number
		return WorkerJoined{Worker: Worker(first), Node: first[:1]}
	case "lose":
		return WorkerLost{Worker: Worker(first)}
	case "tick":
		return Tick{}
	case "limit":
		n, err := strconv.Atoi(first)
		testkit.Must(t, err)
		return Limit{n}
	case "succeed":
		e := AttemptSucceeded{Attempt: parseAttempt(t, first), Result: engine.Result{Counters: counters.Set{{Group: "own", Name: d.Input}: 1}}}
		if d.HasArg("differently") {
			e.Digest = 1
		}
		if e.Attempt.Phase == ids.Reduce {
			e.Parts = []commit.Part{{Attempt: e.Attempt}}
		}
		return e
	case "fail":
		if len(d.CmdArgs) > 1 {
			cause = &engine.FetchError{Map: parseAttempt(t, d.CmdArgs[1].Vals[0]), Err: errors.New("gone")}
		}
		return AttemptFailed{Attempt: parseAttempt(t, first), Err: cause}
	case "job":
		return Start{}
	case "kill":
		return Kill{Reason: cause}
	case "committed":
		return CommitEnded{Err: cause}
	}
	t.Fatalf("%s: no such event", d.Pos)
	return nil
}

func TestScenarios(t *testing.T) {
	datadriven.Walk(t, "testdata/scenarios", func(t *testing.T, path string) {
		var tracker *Tracker
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			switch d.Cmd {
			case "job":
				tasks := Tasks{MaxRunning: 9, MaxFailures: 1}
				d.MaybeScanArgs(t, "failures", &tasks.MaxFailures)
				d.MaybeScanArgs(t, "running", &tasks.MaxRunning)
				config := Config{Maps: tasks, Reduces: tasks, MaxCounters: 2, Remote: d.HasArg("remote")}
				d.ScanArgs(t, "maps", &config.Maps.Count)
				d.ScanArgs(t, "reduces", &config.Reduces.Count)
				tracker = New(config)
			case "counters":
				return tracker.Counters().String()
			}
			var lines []string
			for _, effect := range tracker.Step(parseEvent(t, d)) {
				lines = append(lines, strings.TrimPrefix(fmt.Sprintf("%T %v", effect, effect), "tracker."))
			}
			return strings.Join(lines, "\n")
		})
	})
}
