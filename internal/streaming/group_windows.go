package streaming

import (
	"os"
	"syscall"
)

func inOwnGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// killGroup ends only the script itself.
func killGroup(leader *os.Process) { _ = leader.Kill() } // it may have ended
