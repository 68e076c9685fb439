package commit

import (
	"errors"
	"io"
	"io/fs"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

var (
	oldOutput = testkit.Files{"_SUCCESS": "", "part-r-00000": "old", "part-r-00001": "old"}
	newOutput = testkit.Files{"_SUCCESS": "", "part-r-00000": "new"}
)

func target(t *testing.T, overwrite bool) Target {
	target, err := Locate(new(conf.Settings), "out")
	testkit.Must(t, err)
	target.Overwrite = overwrite
	return target
}

func stagePart(t *testing.T, target Target) (*Staging, []Part) {
	staging, err := target.Prepare()
	testkit.Must(t, err)
	return staging, []Part{write(t, staging, "part-r-00000", "new")}
}

func write(t *testing.T, staging *Staging, name, text string) Part {
	w, err := staging.Create(ids.Attempt{Phase: ids.Reduce}, name)
	testkit.Must(t, err)
	defer w.Abort()
	_, err = io.WriteString(w, text)
	testkit.Must(t, err)
	part, err := w.Close()
	testkit.Must(t, err)
	return part
}

// A mortalFS changes nothing after a number of steps, as if its process had died.
type mortalFS struct {
	storage.FS
	steps     *int
	exchanges bool
}

var errDead = errors.New("the process died")

func (m mortalFS) step(change func() error) error {
	if *m.steps--; *m.steps < 0 {
		return errDead
	}
	return change()
}

func (m mortalFS) Mkdir(dir string, perm fs.FileMode) error {
	return m.step(func() error { return m.FS.Mkdir(dir, perm) })
}

func (m mortalFS) Rename(from, to string) error {
	return m.step(func() error { return m.FS.Rename(from, to) })
}

func (m mortalFS) SyncDir(dir string) error {
	return m.step(func() error { return m.FS.SyncDir(dir) })
}

func (m mortalFS) Exchange(a, b string) error {
	if !m.exchanges {
		return errors.ErrUnsupported
	}
	return m.step(func() error { return m.FS.Exchange(a, b) })
}

func TestDeathAtAnyStepOfOverwritingLeavesAWholeOutput(t *testing.T) {
	for _, exchanges := range []bool{true, false} {
		outcomes := map[string]bool{}
		for steps, err := 0, errDead; err != nil; steps++ {
			t.Chdir(t.TempDir())
			oldOutput.Write(t, "out")
			dying := target(t, true)
			staging, parts := stagePart(t, dying)
			staging.FS = mortalFS{storage.Local{}, new(steps), exchanges}
			if err = staging.Publish(dying, parts); err != nil && !errors.Is(err, errDead) {
				t.Fatal(err)
			}
			staging.unlock()

			_, refusal := target(t, false).Prepare() // the next run
			testkit.Fails(t, refusal, "-overwrite")
			testkit.Equal(t, testkit.Names(t, "."), []string{"out"})
			got := testkit.Read(t, "out")
			want := map[string]testkit.Files{"old": oldOutput, "new": newOutput}[got["part-r-00000"]]
			testkit.Equal(t, got, want)
			outcomes[got["part-r-00000"]] = true
		}
		testkit.Equal(t, outcomes, map[string]bool{"old": true, "new": true})
	}
}

func TestOverwriteReplacesOnlyAJobsOutput(t *testing.T) {
	for want, files := range map[string]testkit.Files{
		"notes.txt":    {"out/_SUCCESS": "", "out/notes.txt": "mine"},
		"holds sub":    {"out/_SUCCESS": "", "out/sub/_SUCCESS": "", "out/sub/part-r-00000": "mine"},
		"no _SUCCESS":  {"out/part-r-00000": "mine"},
		"not a folder": {"out": "mine"},
	} {
		t.Chdir(t.TempDir())
		files.Write(t, ".")
		_, err := target(t, true).Prepare()
		testkit.Fails(t, err, want)
		testkit.Equal(t, testkit.Read(t, "."), files)
	}

	t.Chdir(t.TempDir())
	testkit.Files{"_SUCCESS": "", "._SUCCESS.crc": "", "part-00000": "", ".part-00000.crc": ""}.Write(t, "out")
	out := target(t, true)
	staging, parts := stagePart(t, out)
	testkit.Files{"late.txt": "mine"}.Write(t, "out")
	testkit.Fails(t, staging.Publish(out, parts), "late.txt")
	testkit.Must(t, staging.Discard())
}
