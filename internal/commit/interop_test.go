//go:build interop

package commit

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/storage/storagetest"
	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/testkit/servers"
)

// gated returns the bucket as seen by a process whose requests, from its first change after so many on, go to late.
func gated(p place, steps int, late func() bool) storage.FS {
	var changes atomic.Int64
	gate := servers.SharedS3(p.T).Gate(p.T, func(r *http.Request) bool {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			changes.Add(1)
		}
		return changes.Load() <= int64(steps) || late()
	})
	return p.With(map[string]string{"fs.s3a.endpoint": gate, "bobbin.storage.retry.ms": "0"}).FS
}

func init() {
	mortalBucket = func(p place, steps int) storage.FS { return gated(p, steps, func() bool { return false }) }
}

func TestARequestOfAFrozenMasterThatArrivesLateDoesNoHarm(t *testing.T) {
	for _, removed := range []bool{false, true} {
		for steps, frozen := 0, true; frozen; steps++ {
			t.Run(fmt.Sprint(removed, steps), func(t *testing.T) {
				p := storagetest.OnS3(t)
				p.Write("out", oldOutput)
				claim, stale, manifest := planned(p)
				held, wake, ended := make(chan bool, 100), make(chan struct{}), make(chan struct{})
				stale.FS = gated(p, steps, func() bool {
					held <- true
					<-wake
					return true
				})
				go func() {
					defer close(ended)
					_ = stale.RollForward(claim.Target, manifest)
					held <- false
				}()
				func() {
					defer close(wake)
					frozen = <-held
					if finish(p, claim, 2, manifest); removed {
						testkit.Must(t, p.FS.RemoveAll(claim.Path))
					}
				}()
				if <-ended; removed {
					testkit.Equal(t, p.Names(""), nil)
				} else {
					testkit.Equal(t, []any{p.Names(""), p.Read("out")}, []any{[]string{"out"}, nested})
				}
			})
			frozen = frozen && !t.Failed()
		}
	}
}

func TestADeathOnAnotherMachineIsNotAssumed(t *testing.T) {
	p := storagetest.OnS3(t)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	out := targetIn(p, true)
	staging := prepare(t, out)
	parts := fill(t, staging, nested)
	staging.FS = mortalBucket(p, 1)
	testkit.Fails(t, staging.Publish(out, parts))
	staging.release(true) // so this machine has no trace of it
	testkit.Fails(t, out.Check(), "another job is publishing it", "remove the folder")
	testkit.Equal(t, len(servers.SharedS3(t).Uploads(t, p.Dir)), len(parts)+2)
	testkit.Must(t, p.FS.RemoveAll(out.Path))
	testkit.Must(t, out.Check())
	staging.FS = p.FS
	testkit.Must(t, staging.Discard())
}
