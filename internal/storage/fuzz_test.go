package storage

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func FuzzFileURIs(f *testing.F) {
	dir := f.TempDir()
	f.Add("a b/50%/纺#?.txt", "")
	f.Add("%2F/%zz", "localhost")
	f.Fuzz(func(t *testing.T, name, host string) {
		if !filepath.IsLocal(name) || len(name) > 200 {
			t.Skip("it is not a path in the test's folder")
		}
		want := filepath.Join(dir, name)
		uri := url.URL{Scheme: "file", Host: host, Path: "/" + strings.TrimPrefix(filepath.ToSlash(want), "/")}
		_, got, err := Resolve(new(conf.Settings), uri.String())
		if host == "" || strings.HasPrefix(strings.ToLower(uri.String()), "file://localhost/") {
			testkit.Equal(t, []any{got, err}, []any{want, nil})
		} else if filepath.Separator == '/' {
			testkit.Fails(t, err, "taken as a host")
		}
	})
}
