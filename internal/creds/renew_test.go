package creds

import (
	"crypto/x509"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func writePrivate(path string, data []byte) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600))
}

func TestRenewalsOutlastFailedWritesAndKeepOldClientsWorking(t *testing.T) {
	dir := t.TempDir()
	folders, err := Generate([]string{"rm.example.com", "192.0.2.1"}, "ada")
	testkit.Must(t, err)
	for folder, files := range folders {
		for name, data := range files {
			testkit.Must(t, writePrivate(filepath.Join(dir, folder, name), data))
		}
	}
	load := func() *Bundle {
		bundle, err := LoadBundle(filepath.Join(dir, string(ResourceManager)), ResourceManager)
		testkit.Must(t, err)
		return bundle
	}
	trusts := func(who, whom *Credentials) bool {
		var chain []*x509.Certificate
		for _, der := range whom.Certificate.Certificate {
			c, err := x509.ParseCertificate(der)
			testkit.Must(t, err)
			chain = append(chain, c)
		}
		return who.verify(chain, "rm.example.com") == nil && who.verify(chain, "192.0.2.1") == nil
	}
	first := load()
	for step := range (maxBridges + 1) * RenewalSteps {
		before := load().Current()
		for allowed := 0; ; allowed++ { // the disk fills at each write in turn
			renewal, err := OpenRenewal(dir)
			testkit.Must(t, err)
			testkit.Equal(t, renewal.Done, step%RenewalSteps)
			left := allowed
			if renewal.Step(func(path string, data []byte) error {
				if left--; left < 0 {
					return errors.New("full")
				}
				return writePrivate(path, data)
			}) == nil {
				break
			}
			testkit.Equal(t, load().Cluster, first.Cluster)
		}
		now := load().Current()
		testkit.Equal(t, trusts(before, now) && trusts(now, before) && now.Digest() != before.Digest(), true)
		testkit.Equal(t, trusts(now, first.Current()), step < RenewalSteps-1)
		testkit.Equal(t, trusts(first.Current(), now), step <= maxBridges*RenewalSteps)
	}
}
