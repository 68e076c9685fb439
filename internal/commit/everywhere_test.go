package commit

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/storage/storagetest"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

type place = storagetest.Place

func everywhere(t *testing.T, test func(*testing.T, place)) {
	storagetest.Each(t, func(t *testing.T, p place) {
		t.Setenv("XDG_CACHE_HOME", t.TempDir())
		test(t, p)
	})
}

func targetIn(p place, overwrite bool) Target {
	target, err := Locate(p.Settings, p.Path("out"))
	testkit.Must(p.T, err)
	target.Overwrite = overwrite
	return target
}

var nested = testkit.Files{"_SUCCESS": "", "part-r-00000": "new", "dt=1/h=2/part-r-00000.parquet": "", "dt=2/errors-r-00001.jsonl.gz": "b"}

// fill writes the parts of an output, beside a loser's and one that is never closed.
func fill(t *testing.T, staging *Staging, output testkit.Files) (parts []Part) {
	for name, text := range output {
		if name != successMarker {
			parts = append(parts, write(t, staging, name, text))
		}
	}
	for i, name := range []string{"part-r-00000", "part-r-00007"} {
		w, err := staging.Create(ids.Attempt{Phase: ids.Reduce, Number: 1}, name)
		testkit.Must(t, err)
		_, err = w.Write([]byte("loser"))
		if testkit.Must(t, err); i == 0 {
			_, err = w.Close()
			testkit.Must(t, err)
		}
		t.Cleanup(w.Abort)
	}
	return parts
}

func prepare(t *testing.T, target Target) *Staging {
	staging, err := target.Prepare()
	testkit.Must(t, err)
	return staging
}

func TestPartsArePublishedAndReplaced(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		for _, want := range []testkit.Files{oldOutput, nested, {"_SUCCESS": ""}, newOutput} {
			out := targetIn(p, true)
			staging := prepare(t, out)
			parts := fill(t, staging, want)
			testkit.Must(t, errors.Join(staging.Publish(out, parts), staging.Discard()))
			testkit.Equal(t, p.Read("out"), want)
			testkit.Equal(t, p.Names(""), []string{"out"})
		}
		testkit.Fails(t, targetIn(p, false).Check(), "-overwrite")
		p.Write("out", testkit.Files{"dt=1/notes.txt": "mine"})
		testkit.Fails(t, targetIn(p, true).Check(), "dt=1/notes.txt")
	})
}

func TestNamesThatAreRefused(t *testing.T) {
	for _, name := range []string{"", "/a", "../a", "a/../b", "a//b", "a/", "_a", "a/.b", `a\b`, "a\nb", "\xff"} {
		testkit.Fails(t, checkName(name), "cannot be named")
	}
	testkit.Fails(t, checkNames([]Part{{Name: "a"}, {Name: "a"}}), "two tasks")
	testkit.Fails(t, checkNames([]Part{{Name: "a/b/c"}, {Name: "a"}}), "a file and a folder")
}

func TestAJobThatFailsLeavesNothing(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		out := targetIn(p, false)
		staging := prepare(t, out)
		parts := fill(t, staging, nested)
		_, err := p.FS.Stat(out.Path)
		testkit.Equal(t, []bool{errors.Is(err, fs.ErrNotExist), staging.Holds(parts[0])}, []bool{true, true})
		parts[0].Size++
		testkit.Fails(t, staging.Publish(out, parts), "where its task wrote")
		testkit.Must(t, staging.Discard())
		_, err = staging.Create(parts[0].Attempt, "late")
		testkit.Equal(t, []bool{errors.Is(err, fs.ErrNotExist), staging.Holds(parts[1])}, []bool{true, false})
		testkit.Equal(t, p.Names(""), nil)
	})
}

func TestOfTwoRacingJobsOneWins(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		out, outputs := targetIn(p, false), []testkit.Files{oldOutput, nested}
		var stagings []*Staging
		var parts [][]Part
		for _, output := range outputs { // the second must leave the first's staging alone
			stagings = append(stagings, prepare(t, out))
			parts = append(parts, fill(t, stagings[len(stagings)-1], output))
		}
		errs := make([]error, 2)
		testkit.Must(t, storage.EachAtOnce([]int{0, 1}, func(i int) error {
			errs[i] = stagings[i].Publish(out, parts[i])
			return stagings[i].Discard()
		}))
		winner := slices.Index(errs, nil)
		if winner < 0 || !errors.Is(errs[1-winner], ErrExists) {
			t.Fatal(errs)
		}
		testkit.Equal(t, p.Read("out"), outputs[winner])
		testkit.Equal(t, p.Names(""), []string{"out"})
	})
}

// mortalBucket is set where there is an S3 server.
var mortalBucket func(p place, steps int) storage.FS

// eachDeath has a process die at each step of publishing, until one lives through it.
func eachDeath(p place, publish func(p place, mortal storage.FS) error) {
	for _, old := range []testkit.Files{nil, oldOutput} {
		for steps, err := 0, errDead; err != nil; steps++ {
			own := p
			own.Dir = p.Path(fmt.Sprint(len(old), "-", steps))
			testkit.Must(p.T, p.FS.MkdirAll(own.Dir))
			own.Write("out", old)
			var mortal storage.FS = mortalFS{p.FS, new(steps), true}
			if p.FS.Scheme() == "s3a" {
				mortal = mortalBucket(own, steps)
			}
			if err = publish(own, mortal); err != nil && !errors.Is(err, errDead) && !errors.Is(err, storage.ErrGaveUp) {
				p.T.Fatal(err)
			}
		}
	}
}

// checkNoFalseSuccess fails if the output has _SUCCESS and is not whole. It returns what the output holds.
func checkNoFalseSuccess(p place) (got testkit.Files) {
	p.T.Helper()
	if slices.Contains(p.Names(""), "out") {
		got = p.Read("out")
	}
	delete(got, claimName)
	if _, done := got[successMarker]; done {
		testkit.Equal(p.T, got, map[string]testkit.Files{"old": oldOutput, "new": nested}[got["part-r-00000"]])
	}
	return got
}

func TestTheNextJobMendsWhatADeathInPublishingLeft(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		eachDeath(p, func(p place, mortal storage.FS) error {
			out := targetIn(p, true)
			before, staging := checkNoFalseSuccess(p), prepare(t, out)
			parts := fill(t, staging, nested)
			staging.FS = mortal
			err := staging.Publish(out, parts)
			checkNoFalseSuccess(p)
			staging.release(false)

			testkit.Must(t, out.Check())
			after := checkNoFalseSuccess(p)
			if _, whole := after[successMarker]; whole || err == nil || before != nil {
				testkit.Equal(t, []any{whole, p.Names("")}, []any{true, []string{"out"}})
			} else {
				testkit.Equal(t, p.Names(""), nil)
			}
			return err
		})
	})
}

func planned(p place) (Claim, *Staging, Manifest) {
	claim := Claim{targetIn(p, true), "application_1_0001"}
	testkit.Must(p.T, claim.Announce())
	staging, err := claim.TakeOver(1, false)
	testkit.Must(p.T, err)
	manifest, err := staging.Plan(fill(p.T, staging, nested))
	testkit.Must(p.T, err)
	return claim, staging, manifest
}

func finish(p place, claim Claim, attempt int, manifest Manifest) {
	p.T.Helper()
	next, err := claim.TakeOver(attempt, true)
	testkit.Must(p.T, err)
	testkit.Must(p.T, errors.Join(next.RollForward(claim.Target, manifest), claim.Clear()))
	testkit.Equal(p.T, p.Read("out"), nested)
	testkit.Equal(p.T, p.Names(""), []string{"out"})
}

func TestANewMasterFinishesTheCommit(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		eachDeath(p, func(p place, mortal storage.FS) error {
			claim, first, manifest := planned(p)
			testkit.Equal(t, claim.Claimants(), []string{claim.Application})
			first.FS = mortal
			err := first.RollForward(claim.Target, manifest)
			checkNoFalseSuccess(p)
			finish(p, claim, 2, manifest)
			finish(p, claim, 3, manifest) // which comes after the second has cleared up
			return err
		})
	})
}

func TestScratchHoldsOutputsAndGoesWithItsOwner(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		uri, discard, err := targetIn(p, false).Scratch()
		testkit.Must(t, err)
		inside := p
		inside.Dir = uri
		inside = inside.With(nil)
		claim, _, manifest := planned(inside)
		finish(inside, claim, 2, manifest)
		if info, err := p.FS.Stat(inside.Path("out/dt=1")); err != nil || info.Mode.Perm() != 0o777 && p.FS.Scheme() == "file" {
			t.Errorf("another OS user could not clear it: %v, %v", info.Mode, err)
		}
		planned(inside) // a job that is never finished
		testkit.Must(t, targetIn(p, false).Check())
		testkit.Equal(t, len(p.Names("")), 1)
		testkit.Must(t, discard())
		testkit.Equal(t, p.Names(""), nil)
	})
}

func TestAJobWithNoOutputTouchesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	claim := Claim{Application: "application_1_0001"}
	testkit.Must(t, claim.Announce())
	onCluster, err := claim.TakeOver(2, false)
	testkit.Must(t, err)
	for _, staging := range []*Staging{prepare(t, Target{}), onCluster} {
		testkit.Must(t, errors.Join(staging.Publish(Target{}, fill(t, staging, nested)), staging.Discard(), claim.Clear()))
	}
	testkit.Equal(t, testkit.Names(t, "."), nil)
}
