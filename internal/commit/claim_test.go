package commit

import (
	"errors"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func assembled(t *testing.T) (Claim, *Staging, Manifest) {
	t.Chdir(t.TempDir())
	oldOutput.Write(t, "out")
	claim := Claim{target(t, true), "application_1_0001"}
	_, err := claim.TakeOver(1, false)
	testkit.Equal(t, errors.Is(err, ErrNotShared), true)
	testkit.Must(t, claim.Announce())
	staging, err := claim.TakeOver(1, false)
	testkit.Must(t, err)
	manifest, err := staging.Plan([]Part{write(t, staging, "part-r-00000", "new")})
	testkit.Must(t, err)
	return claim, staging, manifest
}

func TestNextMasterFinishesACommitFromAnyStep(t *testing.T) {
	for _, exchanges := range []bool{true, false} {
		for steps, err := 0, errDead; err != nil; steps++ {
			claim, first, manifest := assembled(t)
			first.FS = mortalFS{storage.Local{}, new(steps), exchanges}
			if err = first.RollForward(claim.Target, manifest); err != nil && !errors.Is(err, errDead) {
				t.Fatal(err)
			}
			for attempt := 2; attempt <= 3; attempt++ { // the third comes after the second has cleared up
				next, err := claim.TakeOver(attempt, true)
				testkit.Must(t, err)
				testkit.Must(t, errors.Join(next.RollForward(claim.Target, manifest), claim.Clear()))
				testkit.Equal(t, testkit.Read(t, "out"), newOutput)
				testkit.Equal(t, testkit.Names(t, "."), []string{"out"})
			}
		}
	}
}

func TestMasterThatWakesAfterItsSuccessorCanDoNothing(t *testing.T) {
	claim, stale, manifest := assembled(t)
	_, err := claim.TakeOver(2, false)
	testkit.Must(t, err)
	testkit.Fails(t, stale.RollForward(claim.Target, manifest), "neither")
	_, err = stale.Plan(nil)
	testkit.Fails(t, err, "assembling")
	testkit.Equal(t, claim.Claimants(), []string{claim.Application})
	testkit.Must(t, claim.Clear())
	testkit.Equal(t, testkit.Names(t, "."), []string{"out"})
	testkit.Equal(t, testkit.Read(t, "out"), oldOutput)
}
