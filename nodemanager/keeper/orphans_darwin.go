package keeper

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// macOS has no subreaper, so what leaves a container's process group is known
// only by its environment.

func self() (string, error)              { return os.Executable() }
func adoptOrphans() error                { return nil }
func forbidNewPrivileges() error         { return nil }
func dieWithParent(*syscall.SysProcAttr) {}
func killAdopted(map[int]bool)           {}
func killLeftovers(marker string)        { KillMarked(marker) }

// marked returns the processes that were started with an entry in their environment.
func marked(marker string) (pids []int) {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range all {
		pid := int(all[i].Proc.P_pid)
		if text, err := unix.SysctlRaw("kern.procargs2", pid); err == nil && hasEntry(text, marker) {
			pids = append(pids, pid)
		}
	}
	return pids
}
