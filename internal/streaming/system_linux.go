package streaming

import (
	"os"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

func inOwnGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// widen makes a pipe larger, if the user's allowance has room.
func widen(pipe *os.File) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, pipeSize) })
	}
}

// groupTicks returns the processor time of a group's processes and their dead children, in hundredths of a second.
func groupTicks(group int) (ticks int64) {
	all, _ := procfs.AllProcs() // what cannot be read is not counted
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && stat.PGRP == group {
			ticks += int64(stat.UTime+stat.STime) + int64(stat.CUTime+stat.CSTime)
		}
	}
	return ticks
}
