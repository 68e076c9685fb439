package conf

import (
	"errors"
	"strconv"
	"strings"
)

// The settings of a node's limits and disks.
var (
	KernelMemory = declare("yarn.nodemanager.resource.memory.enabled", boolean, "true",
		"Whether the kernel limits containers' memory, where the node manager may make cgroups. Otherwise it is polled.")
	KernelCPU = declare("yarn.nodemanager.resource.cpu.enabled", boolean, "true",
		"Whether the kernel divides busy cores among containers by their vcores, where the node manager may make cgroups.")
	StrictCPU = declare("yarn.nodemanager.linux-container-executor.cgroups.strict-resource-usage", boolean, "false",
		"Whether the kernel also keeps a container from using idle cores beyond its vcores.")
	LocalDirs = declare("yarn.nodemanager.local-dirs", list, "",
		"Folders, one on each disk, that take spills and map output in turn. By default, the data folder.")
	MinHealthyDisks = declare("yarn.nodemanager.disk-health-checker.min-healthy-disks", fraction, "0.25",
		"A node with a smaller part of those folders in health, or with none, takes no new containers.")
)

var fraction = kind[float64]{"a number from 0 to 1", func(s string) (float64, error) {
	if n, err := strconv.ParseFloat(strings.TrimSpace(s), 64); err == nil && n >= 0 && n <= 1 {
		return n, nil
	}
	return 0, errors.New("want a number from 0 to 1")
}}
