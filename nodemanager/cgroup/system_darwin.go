package cgroup

import (
	"errors"
	"syscall"
)

func ownHome(string) (Home, error) { return Home{}, errors.New("only Linux has cgroups") }

// Start is syscall.ForkExec.
func (*Group) Start(program string, args []string, attributes *syscall.ProcAttr) (pid int, err error) {
	return syscall.ForkExec(program, args, attributes)
}
