//go:build unix

package nodemanager

import (
	"fmt"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/nodemanager/cgroup"
	"github.com/bobbin-mr/bobbin/nodemanager/keeper"
)

const noLimit = "none"

// openLimits finds how this node can hold containers to their sizes, and says so.
func (n *node) openLimits() {
	checked := conf.CheckMemory.Get(n.Settings)
	n.cgroups = cgroup.Open(n.ID, checked && conf.KernelMemory.Get(n.Settings), conf.KernelCPU.Get(n.Settings))
	n.self.MemoryLimit, n.self.CpuLimit = noLimit, noLimit
	if version := n.cgroups.Memory.Version; version != 0 {
		n.self.MemoryLimit = fmt.Sprint("cgroup v", version)
	} else if checked && keeper.WatchesMemory {
		n.self.MemoryLimit = "polling"
	}
	if version := n.cgroups.CPU.Version; version != 0 {
		n.self.CpuLimit = fmt.Sprint("cgroup v", version, map[bool]string{false: " shares", true: " quota"}[conf.StrictCPU.Get(n.Settings)])
	}
	n.Logger.Info("Containers' limits", "memory", n.self.MemoryLimit, "cpu", n.self.CpuLimit)
	if err := n.cgroups.MemoryErr; err != nil {
		n.Logger.Info("The kernel will not limit containers' memory: " + err.Error())
	}
	if err := n.cgroups.CPUErr; err != nil {
		n.Logger.Info("The kernel will not limit containers' CPU: " + err.Error())
	}
}

func (n *node) closeLimits() {
	if err := n.cgroups.Close(); err != nil {
		n.Logger.Warn("Cannot remove the node manager's cgroup: " + err.Error())
	}
}

func (n *node) checksMemory() bool { return n.self.MemoryLimit != noLimit }

func (n *node) limitsOf(size *wire.Size) cgroup.Limits {
	limits := cgroup.Limits{VCores: size.GetVcores(), Strict: conf.StrictCPU.Get(n.Settings)}
	if n.checksMemory() {
		limits.Memory = size.GetMemoryMb() << 20
	}
	return limits
}
