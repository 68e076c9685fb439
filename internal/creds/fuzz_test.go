package creds

import (
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func FuzzVerifyJob(f *testing.F) {
	keys, others := deriveKeys([]byte("ours")), deriveKeys([]byte("theirs"))
	f.Add("application_1_0001", int32(1), uint8(23), uint8(0), "0")
	f.Add("", int32(-1), uint8(0), uint8(4), "JOB:")
	f.Add("a", int32(2), uint8(255), uint8(0), ":")
	f.Fuzz(func(t *testing.T, application string, attempt int32, at, cut uint8, insert string) {
		token := keys.JobToken(application, attempt)
		if !strings.Contains(application, ":") { // as in every ID
			gotApplication, gotAttempt, ok := keys.VerifyJob(token)
			testkit.Equal(t, []any{gotApplication, gotAttempt, ok}, []any{application, attempt, true})
		}
		edited := token[:min(int(at), len(token))] + insert + token[min(int(at)+int(cut), len(token)):]
		for _, secret := range []string{edited, insert, others.JobToken(application, attempt)} {
			if _, _, ok := keys.VerifyJob(secret); ok && secret != token {
				t.Fatalf("%q passes, and only %q was given out", secret, token)
			}
		}
	})
}
