package conf_test

import (
	"testing"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestAVariableThatIsNamedLikeACredentialIsSecret(t *testing.T) {
	for _, c := range []struct {
		key, value string
		secret     bool
	}{
		{"stream.env.API_KEY", "sesame", true},
		{"stream.env.DB_PASS", "sesame", true},
		{"stream.env.KEYBOARD", "dvorak", false},
		{"service.login", "${env.GITHUB_PAT:-none}", true},
		{"service.home", "${env.PATH}", false},
		{"mapreduce.map.env", "LANG=C,API_KEY=sesame", true},
		{"mapred.child.env", "TOKEN=sesame", true},
		{"stream.addenvironment", "LANG=C DB_PWD=sesame", true},
		{"mapreduce.reduce.env", "LANG=C,SORT_BY=key", false},
	} {
		s := new(conf.Settings)
		if s.Set(c.key, conf.Entry{Value: c.value}); (s.Shown(c.key) == conf.Redacted) != c.secret {
			t.Errorf("%s=%s is shown as %s", c.key, c.value, s.Shown(c.key))
		}
	}
}

func TestASiteFilesVariablesAreForJobsAndItsOtherSecretsAreNot(t *testing.T) {
	s := new(conf.Settings)
	s.Set("mapreduce.map.env", conf.Entry{Value: "LANG=C,API_KEY=sesame", Shared: true})
	s.Set("ssl.server.keystore.password", conf.Entry{Value: "sesame", Shared: true})
	testkit.Equal(t, s.IsSecret("mapreduce.map.env"), true)
	testkit.Equal(t, s.IsSiteCredential("mapreduce.map.env"), false)
	testkit.Equal(t, s.IsSiteCredential("ssl.server.keystore.password"), true)
}
