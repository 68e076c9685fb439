package ids

import (
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func FuzzIDs(f *testing.F) {
	for _, seed := range []string{"application_1700000000000_0007", "job_01_7", "container_1_0007_01_000002", "job_1_9999999999999999999", "job_1_1\n"} {
		f.Add(seed, uint16(1), uint32(2))
	}
	f.Fuzz(func(t *testing.T, id string, attempt uint16, number uint32) {
		if app, _, err := ParseContainer(id); err == nil {
			_, _, err = ParseApplication(app)
			testkit.Must(t, err)
			testkit.Equal(t, strings.Trim(id, "0123456789_"), "container")
		}
		cluster, n, err := ParseApplication(id)
		app := Application(cluster, n)
		testkit.Equal(t, IsApplication(id), id == app)
		if err != nil {
			return
		}
		// It differs from the one right way by its prefix and its zeros at most.
		bare := strings.NewReplacer("job", "application", "0", "")
		testkit.Equal(t, bare.Replace(id), bare.Replace(app))
		gotCluster, gotN, err := ParseApplication(string(JobOf(app)))
		testkit.Equal(t, []any{gotCluster, gotN, err}, []any{cluster, n, nil})
		gotApp, gotAttempt, err := ParseContainer(Container(app, int(attempt), int64(number)))
		testkit.Equal(t, []any{gotApp, gotAttempt, err}, []any{app, int(attempt), nil})
	})
}
