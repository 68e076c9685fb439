//go:build unix

package cgroup

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
)

// Limits are what a container is held to.
type Limits struct {
	// Memory is in bytes, and 0 is no limit.
	Memory int64
	// VCores is its weight while the cores are busy. A master, which has none, weighs as one.
	VCores int64
	// Strict holds it to so many cores even while others are idle.
	Strict bool
}

// A Group is one container's cgroups.
type Group struct {
	tree    Tree
	limits  Limits
	folders map[Home]*folder
}

// Create makes a container's cgroups. The caller must Remove them.
func (t Tree) Create(name string, limits Limits) (*Group, error) {
	if limits.Memory == 0 {
		t.Memory = Home{}
	}
	g := &Group{t, limits, map[Home]*folder{}}
	for _, home := range t.homes() {
		f, err := makeFolder(filepath.Join(home.Dir, t.Prefix+name))
		if err != nil {
			g.Remove()
			return nil, err
		}
		g.folders[home] = f
	}
	if err := errors.Join(g.limitMemory(), g.limitCPU()); err != nil {
		g.Remove()
		return nil, err
	}
	return g, nil
}

// limitMemory allows no swap, which would turn a container that is too large into one that crawls.
func (g *Group) limitMemory() error {
	if g.tree.Memory.Version == 0 {
		return nil
	}
	dir, bytes := g.folders[g.tree.Memory].Name(), g.limits.Memory
	if g.tree.Memory.Version == 2 {
		return errors.Join(write(dir, "memory.max", bytes), ifPresent(write(dir, "memory.swap.max", 0)), write(dir, "memory.oom.group", 1))
	}
	// A child inherits the choice to freeze, and not to kill, at the limit.
	return errors.Join(write(dir, "memory.limit_in_bytes", bytes), ifPresent(write(dir, "memory.memsw.limit_in_bytes", bytes)),
		write(dir, "memory.swappiness", 0), write(dir, "memory.oom_control", 0))
}

// period is the kernel's default, in microseconds, over which a quota is counted.
const period = 100_000

func (g *Group) limitCPU() error {
	if g.tree.CPU.Version == 0 {
		return nil
	}
	dir, cores := g.folders[g.tree.CPU].Name(), max(g.limits.VCores, 1)
	// A vcore weighs as much as an ordinary process, up to the most that each version takes.
	weightFile, weight, quotaFile := "cpu.weight", min(100*cores, 10_000), "cpu.max"
	if g.tree.CPU.Version == 1 {
		weightFile, weight, quotaFile = "cpu.shares", min(1024*cores, 1<<18), "cpu.cfs_quota_us"
	}
	if err := write(dir, weightFile, weight); err != nil || !g.limits.Strict {
		return err
	}
	err := write(dir, quotaFile, cores*period)
	if g.tree.CPU.Version == 1 && errors.Is(err, syscall.EINVAL) { // the node manager's own quota is less, and holds it
		return nil
	}
	return err
}

// OutOfMemory reports whether the kernel has killed a process for the group's own
// limit, and not because the node manager's cgroup or the machine ran short.
func (g *Group) OutOfMemory() (bool, error) {
	if g.tree.Memory.Version == 0 {
		return false, nil
	}
	dir := g.folders[g.tree.Memory].Name()
	if g.tree.Memory.Version == 2 {
		kills, killsErr := count(dir, "memory.events", "oom_kill")
		atLimit, err := count(dir, "memory.events", "oom")
		return kills > 0 && atLimit > 0, errors.Join(killsErr, err)
	}
	// Version 1 does not say whose limit it was. A charge that fails may be of several pages.
	kills, killsErr := count(dir, "memory.oom_control", "oom_kill")
	peak, err := count(dir, "memory.max_usage_in_bytes", "")
	return kills > 0 && peak >= g.limits.Memory-4<<20, errors.Join(killsErr, err)
}

// count returns the number after a key in a file, or with no key its first.
func count(dir, file, key string) (int64, error) {
	all := append([]string{""}, words(dir, file)...)
	if i := slices.Index(all, key); i >= 0 && i+1 < len(all) {
		return strconv.ParseInt(all[i+1], 10, 64)
	}
	return 0, fmt.Errorf("%s does not give %s", filepath.Join(dir, file), cmp.Or(key, "a number"))
}

// Remove kills whatever is still in the cgroups, and removes them.
func (g *Group) Remove() {
	for _, f := range g.folders {
		f.clear()
	}
}
