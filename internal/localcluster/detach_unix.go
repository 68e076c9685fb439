//go:build unix

package localcluster

import "syscall"

// detached keeps a daemon from ending with the terminal that started it.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
