//go:build faults && linux

package test

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// Each mutation takes a safeguard out of a copy of one file, and the simulation must notice.
func TestFaultSimulationCatchesMissingSafeguards(t *testing.T) {
	t.Parallel()
	for name, m := range map[string]struct{ file, safeguard, without, complaint string }{
		"the refusal of a stale master":  {"resourcemanager/state/applications.go", "app.Attempt() != master.Attempt || !app.Attending()", "app.Master == nil", "has been replaced"},
		"the rerun of lost maps":         {"appmaster/tracker/nodes.go", "t.maps.undo(i)", "", "does not end"},
		"the redoing of reducers":        {"appmaster/tracker/outcomes.go", "t.redoReduces()", "", "mixes runs"},
		"the check of recalled reducers": {"appmaster/tracker/recall.go", "past.Result.Digest == t.inputs", "past.Result != nil", "mixes runs"},
		"the refusal of a late kill":     {"resourcemanager/state/applications.go", "case app.Committing:", "case false:", "its output says otherwise"},
	} {
		t.Run(name, func(t *testing.T) {
			source, dir := readFile(t, root, m.file), t.TempDir()
			testkit.Equal(t, strings.Count(source, m.safeguard), 1)
			overlay, err := json.Marshal(map[string]any{"Replace": map[string]string{filepath.Join(root, m.file): filepath.Join(dir, "mutant.go")}})
			testkit.Must(t, err)
			testkit.Files{"mutant.go": strings.Replace(source, m.safeguard, m.without, 1), "overlay.json": string(overlay)}.Write(t, dir)
			p := command(t, root, "go", "test", "-vet=off", "-overlay", filepath.Join(dir, "overlay.json"), "./test/simulation", "-run", "Promises").exits(t, 1)
			testkit.Fails(t, errors.New(p.stdout.String()), m.complaint, "to replay")
		})
	}
}
