package creds

import (
	"path/filepath"

	"github.com/bobbin-mr/bobbin/internal/conf"
)

// LocalClientDir returns the client's folder of the cluster that "bobbin cluster start" makes by default.
func LocalClientDir() string { return filepath.Join(conf.LocalClusterDir(), ClientDir) }

// DirOf returns the folder of a client's credentials: that of its settings, or if they name no cluster the local one's.
func DirOf(settings *conf.Settings) string {
	if len(conf.ResourceManagers.Get(settings)) == 0 {
		return LocalClientDir()
	}
	return conf.CredentialsDir.Get(settings)
}
