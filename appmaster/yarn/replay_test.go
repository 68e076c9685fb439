package yarn

import (
	"path/filepath"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestReplaySaysWhatIsWrongWithItsFolder(t *testing.T) {
	dir := t.TempDir()
	testkit.Fails(t, replayTask([]string{dir}, nil), filepath.Join(dir, ReplayFile), "bobbin job -replay")
	testkit.Files{ReplayFile: "\xff"}.Write(t, dir)
	testkit.Fails(t, replayTask([]string{dir}, nil), filepath.Join(dir, ReplayFile)+" is damaged")
}
