//go:build unix

package nodemanager

import (
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestAMonitorOutlastsTheLeaderUntilItsTokenExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &gate{cluster: rpc.NewCluster(rpc.NewClient(new(tls.Config), ""), func() []string { return nil }), asking: semaphore.NewWeighted(1)}
		defer g.cluster.Close()
		g.monitors.Store(sha256.Sum256([]byte("secret")), monitor{creds.NewToken("prometheus", creds.Viewer, nil, time.Hour), time.Now()})
		time.Sleep(time.Hour / 2)
		token, err := g.identifyMonitor(t.Context(), "secret")
		testkit.Must(t, err)
		testkit.Equal(t, token.User, "prometheus")
		time.Sleep(time.Hour / 2)
		_, err = g.identifyMonitor(t.Context(), "secret")
		testkit.Equal(t, errors.Is(err, rpc.ErrUnreachable), true)
	})
}
