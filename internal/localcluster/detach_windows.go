package localcluster

import "syscall"

func detached() *syscall.SysProcAttr { return nil }
