//go:build interop && linux

package test

import (
	"path/filepath"
	"testing"
)

func TestInteropYarnAPIClientListsInspectsSubmitsAndKills(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 1)
	s := c.site(follower)
	_, job, _ := c.stalledDriver(s)
	python := filepath.Join(root, ".cache", "yarnclient", "bin", "python")
	as(s.token, command(t, c.work, python, filepath.Join(root, "test", "yarnclient", "session.py"), s.url, job)).exits(t, 0)
}
