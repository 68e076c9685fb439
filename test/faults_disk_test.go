//go:build faults && linux

package test

import (
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// mountDisk mounts a small disk on a new folder in dir. It needs root.
func mountDisk(t *testing.T, dir, name, size string) string {
	path := filepath.Join(dir, name)
	testkit.Must(t, unix.Mkdir(path, 0o777))
	testkit.Must(t, unix.Mount("tmpfs", path, "tmpfs", 0, "size="+size))
	t.Cleanup(func() { testkit.Must(t, unix.Unmount(path, unix.MNT_DETACH)) })
	return path
}

func TestFaultFullDisks(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeDistinct(t, dir, 500_000)
	disk := mountDisk(t, dir, "disk", "2m")
	bobbin(t, dir, "jar", "wordcount", "in", "disk/out").exits(t, 1, "writing part-r-00000 at byte offset", "no space left on device")
	bobbin(t, dir, "jar", "wordcount", smallBudget, "-Dmapreduce.cluster.local.dir=disk", "in", "out").
		exits(t, 1, "scratch folder disk", "no space left on device", "mapreduce.cluster.local.dir")
	testkit.Equal(t, testkit.Names(t, disk), nil)
	testkit.Equal(t, testkit.Names(t, dir), []string{"disk", "in"})
}

func TestFaultOutputIsAMountPoint(t *testing.T) {
	t.Parallel()
	dir := stallingInput(t)
	mountDisk(t, dir, "disk", "1m")
	bobbin(t, dir, "jar", "wordcount", "-overwrite", "other", "disk").exits(t, 1, "mount point", "sub-folder, such as disk/out")
	bobbin(t, dir, "jar", "wordcount", "other", "disk/out").exits(t, 0)
}
