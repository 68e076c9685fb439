//go:build unix

package streaming

import (
	"os"
	"syscall"
)

// killGroup ends a script's group, and the script even if it has left that. Either may have ended.
func killGroup(leader *os.Process) { _, _ = syscall.Kill(-leader.Pid, syscall.SIGKILL), leader.Kill() }
