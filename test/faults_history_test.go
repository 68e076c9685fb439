//go:build faults && linux

package test

import (
	"slices"
	"strings"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// A request is what a client asked of the jobs that share one key. Its answer is
// a job's ID, a state, tooLate, or unknown if the client got none.
type request struct{ verb, job string }

const unknown, tooLate = "", "too late"

// A keyed is the state of one key, as a single machine that never fails would have it.
type keyed struct {
	// job has the key. It is "?" if no client has yet learned its ID.
	job string
	// sealed says that it can no longer be killed.
	sealed, succeeded bool
	killed            string // IDs, each followed by a space
}

func (k keyed) wasKilled(job string) bool { return strings.Contains(k.killed, job+" ") }

func (k keyed) step(r request, answer string) (next []any) {
	allow := func(allowed bool, state keyed) {
		if allowed {
			next = append(next, state)
		}
	}
	allow(answer == unknown, k)
	own := r.job == k.job
	switch {
	case r.verb == "submit" && answer == unknown:
		allow(k.job == "", keyed{job: "?", killed: k.killed})
	case r.verb == "submit":
		allow(k.job == answer, k)
		allow((k.job == "" || k.job == "?") && !k.wasKilled(answer), keyed{job: answer, killed: k.killed})
	case answer == "KILLED" || r.verb == "kill" && answer == unknown:
		allow(k.wasKilled(r.job), k)
		allow(r.verb == "kill" && own && !k.sealed, keyed{killed: k.killed + r.job + " "})
	case answer == tooLate || answer == "SUCCEEDED":
		allow(own, keyed{k.job, true, k.succeeded || answer == "SUCCEEDED", k.killed})
	case answer == "RUNNING":
		allow(own && !k.succeeded, k)
	}
	return next
}

var keyModel = (&porcupine.NondeterministicModel{
	Init: func() []any { return []any{keyed{}} },
	Step: func(state, input, output any) []any { return state.(keyed).step(input.(request), output.(string)) },
}).ToModel()

func TestFaultModelRefusesWhatThePromisesRuleOut(t *testing.T) {
	t.Parallel()
	for history, legal := range map[string]bool{
		"submit - a, status a RUNNING, kill a KILLED, submit - b, status b SUCCEEDED, submit - b": true,
		"submit - a, submit - b":                           false,
		"submit - a, status a LOST":                        false,
		"submit - a, status a FAILED":                      false,
		"submit - a, status a SUCCEEDED, status a RUNNING": false,
		"submit - a, kill a KILLED, status a SUCCEEDED":    false,
		"submit - a, status a SUCCEEDED, kill a KILLED":    false,
		"submit - a, status a KILLED":                      false,
	} {
		var operations []porcupine.Operation
		for i, words := range slices.Collect(slices.Chunk(strings.Fields(strings.ReplaceAll(history, ",", "")), 3)) {
			operations = append(operations, porcupine.Operation{Input: request{words[0], words[1]}, Output: words[2], Call: int64(2 * i), Return: int64(2*i + 1)})
		}
		testkit.Equal(t, []any{history, porcupine.CheckOperations(keyModel, operations)}, []any{history, legal})
	}
}
