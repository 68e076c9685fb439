package streaming

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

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
	const groupField, firstTime, lastTime = 2, 11, 14 // counted from the state
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		stat, _ := os.ReadFile(path) // it may have just ended
		fields := strings.Fields(string(stat[strings.LastIndexByte(view(stat), ')')+1:]))
		if len(fields) > lastTime && fields[groupField] == strconv.Itoa(group) {
			for _, field := range fields[firstTime : lastTime+1] {
				n, _ := strconv.ParseInt(field, 10, 64)
				ticks += n
			}
		}
	}
	return ticks
}
