//go:build interop

package storagetest

import (
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/testkit/servers"
)

func init() { places["hdfs"], places["s3a"] = OnHDFS, OnS3 }

// OnHDFS makes a place on HDFS, where files have blocks of 1 MiB.
func OnHDFS(t *testing.T) Place {
	return At(t, servers.SharedHDFS(t).NewPath(), map[string]string{"dfs.blocksize": "1m"})
}

// OnS3 makes a place on S3, where pieces have 5 MiB. The test fails if it leaves an upload unfinished.
func OnS3(t *testing.T) Place {
	server := servers.SharedS3(t)
	p := At(t, server.NewPath(), server.Settings()).With(map[string]string{"fs.s3a.multipart.size": "5m"})
	t.Cleanup(func() { testkit.Equal(t, server.Uploads(t, p.Dir), nil) })
	return p
}
