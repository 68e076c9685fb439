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

func parseEvent(t *testing.T, d *datadriven.TestData, tracker *Tracker) Event {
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
		joined := WorkerJoined{Worker: Worker(first), Node: first[:1]}
		d.MaybeScanArgs(t, "memory", &joined.MemoryMB)
		return joined
	case "expect":
		return WorkerComing{Worker: Worker(first), Node: first[:1]}
	case "retire":
		return Retire{Worker: Worker(first)}
	case "leave":
		left := NodeLeft{Node: first}
		d.MaybeScanArgs(t, "heir", &left.Heir)
		return left
	case "straggle":
		return Straggling{Attempt: parseAttempt(t, first)}
	case "lose":
		return WorkerLost{Worker: Worker(first)}
	case "tick":
		return Tick{}
	case "limit":
		n, err := strconv.Atoi(first)
		testkit.Must(t, err)
		return Limit{Workers: n}
	case "succeed":
		e := AttemptSucceeded{Attempt: parseAttempt(t, first), Counters: counters.Set{{Group: "own", Name: d.Input}: 1}}
		if d.HasArg("differently") {
			e.Digest = 1
		}
		if e.Attempt.Phase == ids.Reduce {
			e.Parts = []commit.Part{{Attempt: e.Attempt}}
		}
		return e
	case "fail":
		switch {
		case d.HasArg("fetching"):
			from := parseAttempt(t, d.CmdArgs[1].Vals[0])
			cause = &engine.FetchError{From: engine.MapOutput{Attempt: from, Node: tracker.maps.tasks[from.Index].output.Node}, Err: errors.New("gone")}
		case d.HasArg("disk"):
			cause = engine.DiskError{Err: errors.New("full")}
		case d.HasArg("memory"):
			cause = ErrOutOfMemory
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
				d.MaybeScanArgs(t, "shun", &config.NodeFailures)
				d.MaybeScanArgs(t, "memory", &config.MemoryMB, &config.MaxMemoryMB)
				d.ScanArgs(t, "maps", &config.Maps.Count)
				d.ScanArgs(t, "reduces", &config.Reduces.Count)
				if d.HasArg("hosts") { // each map's, a letter for each
					var hosts []string
					d.ScanArgs(t, "hosts", &hosts)
					for _, letters := range hosts {
						config.Hosts = append(config.Hosts, strings.Split(strings.Trim(letters, "-"), ""))
					}
				}
				tracker = New(config)
			case "counters":
				return tracker.Counters().String()
			}
			var lines []string
			for _, effect := range tracker.Step(parseEvent(t, d, tracker)) {
				if line := describe(effect); line != "" {
					lines = append(lines, line)
				}
			}
			return strings.Join(lines, "\n")
		})
	})
}

// describe leaves out what is usual.
func describe(effect Effect) string {
	switch e := effect.(type) {
	case Settle:
		if e.State != Killed {
			return ""
		}
		return fmt.Sprintf("Killed %v: %v", e.Attempt, e.Cause)
	case Want:
		if e.Local {
			return fmt.Sprintf("Want {%d %v local}", e.Workers, e.Avoid)
		} else if e.MemoryMB == 0 {
			return fmt.Sprintf("Want {%d %v}", e.Workers, e.Avoid)
		}
	}
	return strings.NewReplacer("tracker.", "", " false}", "}").Replace(fmt.Sprintf("%T %v", effect, effect))
}
