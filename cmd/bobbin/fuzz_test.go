package main

import (
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func FuzzParseLifetime(f *testing.F) {
	inDays := regexp.MustCompile(`^([0-9]+)d$`)
	for _, seed := range []string{"90d", "1h30m", "65535d", "213504d", "-1d", "1.5d", "d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		got, err := parseLifetime(s)
		want, wantErr := time.ParseDuration(s)
		if match := inDays.FindStringSubmatch(s); match != nil {
			// Too many days may be refused, but must not wrap round.
			if days, _ := strconv.ParseFloat(match[1], 64); err == nil || days <= 3660 {
				testkit.Equal(t, []any{got.Hours(), err}, []any{24 * days, nil})
			}
		} else if testkit.Equal(t, err == nil, wantErr == nil); err == nil {
			testkit.Equal(t, got, want)
		}
	})
}
