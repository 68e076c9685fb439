package cgroup

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/prometheus/procfs"
)

// ownHome returns this process's cgroup in the hierarchy that has a controller.
func ownHome(controller string) (Home, error) {
	self, err := procfs.Self()
	if err != nil {
		return Home{}, err
	}
	groups, groupsErr := self.Cgroups()
	mounts, mountsErr := self.MountInfo()
	if err := errors.Join(groupsErr, mountsErr); err != nil {
		return Home{}, err
	}
	home, err := locate(controller, groups, mounts)
	if home.Version == 2 && !slices.Contains(words(home.Dir, "cgroup.controllers"), controller) {
		return Home{}, fmt.Errorf("%s has not been given the %s controller", home.Dir, controller)
	}
	return home, err
}

// locate prefers version 1, since a controller that it has is lacking from version 2.
func locate(controller string, groups []procfs.Cgroup, mounts []*procfs.MountInfo) (Home, error) {
	version, i := 1, slices.IndexFunc(groups, func(g procfs.Cgroup) bool { return slices.Contains(g.Controllers, controller) })
	if i < 0 {
		version, i = 2, slices.IndexFunc(groups, func(g procfs.Cgroup) bool { return g.HierarchyID == 0 })
	}
	// A path that starts with /.. lies outside this process's namespace.
	if i >= 0 && filepath.Clean(groups[i].Path) == groups[i].Path {
		for _, m := range slices.Backward(mounts) { // a later one may hide an earlier
			_, has := m.SuperOptions[controller]
			below, err := filepath.Rel(m.Root, groups[i].Path)
			if (version == 1 && m.FSType == "cgroup" && has || version == 2 && m.FSType == "cgroup2") && err == nil && filepath.IsLocal(below) {
				return Home{filepath.Join(m.MountPoint, below), version}, nil
			}
		}
	}
	return Home{}, fmt.Errorf("this process's %s cgroup is not mounted", controller)
}

// Start is syscall.ForkExec, for a process that is in the group from its first instruction.
func (g *Group) Start(program string, args []string, attributes *syscall.ProcAttr) (pid int, err error) {
	// Version 1 cannot fork into a cgroup, but lets one thread enter it, fork and come back.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for home, f := range g.folders {
		if home.Version == 2 {
			attributes.Sys.UseCgroupFD, attributes.Sys.CgroupFD = true, int(f.Fd())
			continue
		}
		// The way back is tried first.
		if err := write(home.Dir, "tasks", 0); err != nil {
			return 0, err
		}
		if err := write(f.Name(), "tasks", 0); err != nil {
			return 0, err
		}
		defer write(home.Dir, "tasks", 0) //nolint:errcheck // it has just worked
	}
	return syscall.ForkExec(program, args, attributes)
}
