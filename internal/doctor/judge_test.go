package doctor

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

func TestFaultsOfALargeClusterMakeAShortReport(t *testing.T) {
	examination := &wire.Examination{Sampled: true}
	for i := range 10_000 {
		examination.Checkups = append(examination.Checkups, &wire.Checkup{
			Daemon: &wire.Patient{Role: "nodemanager", Address: fmt.Sprint("n", i)}, Version: daemon.Version, Keys: "a", Expires: time.Now().Add(2 * soon).UnixMilli(),
			BrokenPaths: []*wire.BrokenPath{{Address: "rm", By: "UDP"}, {Address: fmt.Sprint("n", i+1), By: "TCP"}},
		})
	}
	c := examination.Checkups
	c[1].SkewMs, c[2].SkewMs, c[3].Version, c[4].Keys, c[5].Expires, c[6].Failure = -90_000, 4000, "next", "b", time.Now().Add(time.Hour).UnixMilli(), "refused"
	e := new(exam)
	e.judge(examination, nil)
	for _, want := range []Finding{
		{"clocks", Warning, "clock, n1 is 1m30s behind", ""}, {"versions", Warning, "next on n3", ""}, {"credentials", Warning, "b on n4", ""},
		{"credentials", Warning, "expires soon", ""}, {"cluster", Error, "n6 (refused)", ""},
		{"network", Error, "rm cannot be reached by UDP from n0, ", ""}, {"network", Error, "9970 more ports", ""}, {"network", Skipped, "large", ""},
	} {
		if !slices.ContainsFunc(e.findings, func(f Finding) bool {
			return f.Check == want.Check && f.Level == want.Level && strings.Contains(f.What, want.What) && f.Advice != ""
		}) {
			t.Errorf("no finding is like %v", want)
		}
	}
	if report := fmt.Sprint(e.findings); len(report) > 10_000 || strings.Contains(report, "n2 is") {
		t.Errorf("the report is too long, or minds a small skew: %s", report)
	}
}
