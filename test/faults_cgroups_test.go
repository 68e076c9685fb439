//go:build faults && linux

package test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/jobclient"
)

// cgroupsOf returns the folders of a container's cgroups.
func cgroupsOf(container string) (dirs []string) {
	for depth := range 6 {
		dirs = append(dirs, glob("/sys/fs/cgroup"+strings.Repeat("/*", depth), "bobbin-*-"+container)...)
	}
	return dirs
}

// The machine's own cgroups are tested if the node manager can use them, which on version 2 it
// can only if the test runs in the root. TestFaultCgroupsInAGuest does not depend on the machine.
func TestFaultKernelLimitsOnThisMachine(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1, "-Dyarn.nodemanager.linux-container-executor.cgroups.strict-resource-usage=true")
	n := c.node("has joined", func(jobclient.Node) bool { return true })
	if n.MemoryLimit == "polling" {
		testkit.Fails(t, errors.New(readFile(t, c.dir, "nm1.log")), "The kernel will not limit containers' memory")
		testkit.Equal(t, glob("/sys/fs/cgroup/memory/tasks"), nil)
		return
	}
	t.Log(n.MemoryLimit)
	testkit.Equal(t, n.CPULimit, n.MemoryLimit+" quota")
	testkit.Fails(t, errors.New(c.bobbin("node", "-status", n.ID).text(t)), "Memory-Limit : "+n.MemoryLimit, "CPU-Limit : "+n.CPULimit)

	// A shell that outlives its child, or hides that it died, fails all the same.
	for _, then := range []string{"true", "sleep 600"} {
		c.bobbin("run", "-memory", "64", "-files", filepath.Join(bin, "jobs"), "--", "sh", "-c", "./jobs hog 130; "+then).
			exits(t, 1, "killed for needing more memory, where it had been granted 64 MB")
	}
	// Files pass through the cache, and a kill from outside is not mistaken for the kernel's.
	c.bobbin("run", "-memory", "64", "--", "sh", "-c", "head -c 200000000 /dev/zero >file && kill -9 $$").exits(t, 137)

	start := func() (container string) {
		id := c.bobbin("run", "-detach", "-memory", "70", "--", "sh", "-c", "env -i setsid sleep 600 & sleep 600").text(t)
		container = idOf("container", id, "_01_000002")
		eventually(t, "it runs", func() bool { return len(containerProcesses(container)) > 0 && len(cgroupsOf(container)) > 0 })
		t.Cleanup(func() { testkit.Equal(t, cgroupsOf(container), nil) })
		return container
	}
	container := start()
	var limits string
	for _, dir := range cgroupsOf(container) {
		for _, file := range []string{"memory.max", "memory.limit_in_bytes", "cpu.max", "cpu.cfs_quota_us"} {
			text, _ := os.ReadFile(filepath.Join(dir, file))
			limits += string(text)
		}
	}
	testkit.Fails(t, errors.New(limits), strconv.Itoa(70<<20), "100000")
	c.kill(named("nm"))
	eventually(t, "its keeper has removed its cgroups", func() bool { return cgroupsOf(container) == nil })

	// When the keeper dies too, the next node manager kills and removes what is left.
	c.start()
	c.bobbin("application", "-kill", "application"+strings.TrimSuffix(strings.TrimPrefix(container, "container"), "_01_000002")).exits(t, 0)
	container = start()
	var keeper int
	for _, pid := range containerProcesses(container) {
		status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
		if parent := regexp.MustCompile(`PPid:\t(\d+)`).FindSubmatch(status); parent != nil && strings.Contains(readFile(t, "/proc", string(parent[1]), "cmdline"), "-bobbin-keeper") {
			keeper, _ = strconv.Atoi(string(parent[1]))
		}
	}
	testkit.Equal(t, keeper > 0, true)
	testkit.Must(t, syscall.Kill(c.daemons()[1].PID, syscall.SIGSTOP))
	testkit.Must(t, syscall.Kill(keeper, syscall.SIGKILL))
	c.kill(named("nm"))
	c.start()
}

// A machine has only one version of each controller, so version 2 gets an emulated one, with no network.
func TestFaultCgroupsInAGuest(t *testing.T) {
	t.Parallel()
	command(t, root, "test/guest/install").exits(t, 0)
	guest, dir := filepath.Join(root, ".cache", "guest"), t.TempDir()
	command(t, dir, "sh", "-ec", `mkdir -p root/bin; cp "$0/busybox" "$1/bobbin" "$1/jobs" root/bin; cp "$2" root; cd root; find . | "$0/busybox" cpio -o -H newc >../initrd`,
		guest, bin, filepath.Join(root, "test", "guest", "init")).exits(t, 0)
	console := command(t, dir, "qemu-system-x86_64", "-accel", "tcg", "-m", "1536", "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot",
		"-kernel", filepath.Join(guest, "vmlinuz"), "-initrd", "initrd", "-append", "console=ttyS0 loglevel=1 panic=-1 mitigations=off").text(t)
	testkit.Fails(t, errors.New(console), "\nexit code 0")
}
