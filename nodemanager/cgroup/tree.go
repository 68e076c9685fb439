//go:build unix

package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// ours matches the names that a node manager gives, and not those of a service such as bobbin-nodemanager.service.
var ours = regexp.MustCompile(`^bobbin-\w+-(daemon|trial|container_\w+)$`)

// A Home is the node manager's own cgroup, in the hierarchy that has some controller.
type Home struct {
	Dir string
	// Version is 1 or 2, or 0 if the controller is not used.
	Version int
}

// A Tree says where one node's cgroups are made. The zero Tree makes none.
type Tree struct {
	// Prefix starts the names of this node's.
	Prefix      string
	Memory, CPU Home
}

// A Claim is a node manager's hold on its Tree.
type Claim struct {
	Tree
	// Why the kernel does not limit these, if it was asked to and does not.
	MemoryErr, CPUErr error

	leaf    *folder  // where this process has moved to, on version 2
	enabled []string // the controllers that it has since turned on
}

// Open finds which of the wanted controllers this process may use, by trying
// them. It clears what dead node managers have left. The caller must Close the claim.
func Open(node string, memory, cpu bool) *Claim {
	c := &Claim{Prefix: "bobbin-" + node + "-"}
	// Both are found first, since using one may move this process.
	memoryHome, memoryErr := ownHome("memory")
	cpuHome, cpuErr := ownHome("cpu")
	if memory {
		if c.MemoryErr = c.try("memory", Tree{Prefix: c.Prefix, Memory: memoryHome}, memoryErr); c.MemoryErr == nil {
			c.Memory = memoryHome
		}
	}
	if cpu {
		if c.CPUErr = c.try("cpu", Tree{Prefix: c.Prefix, CPU: cpuHome}, cpuErr); c.CPUErr == nil {
			c.CPU = cpuHome
		}
	}
	return c
}

// try starts a program that does not exist in a tree of one controller, which goes through every step of a real start.
func (c *Claim) try(controller string, t Tree, notFound error) error {
	if notFound != nil {
		return notFound
	}
	t.Sweep()
	if home := t.homes()[0]; home.Version == 2 {
		if err := c.enable(home.Dir, controller); err != nil {
			return err
		}
	}
	g, err := t.Create("trial", Limits{Memory: 64 << 20, VCores: 1})
	if err != nil {
		return err
	}
	defer g.Remove()
	if _, err := g.OutOfMemory(); err != nil {
		return err
	}
	if _, err = g.Start("", []string{""}, &syscall.ProcAttr{Sys: &syscall.SysProcAttr{}}); errors.Is(err, syscall.ENOENT) {
		return nil
	}
	return fmt.Errorf("starting a process in a cgroup: %w", err)
}

// enable lets the children of a cgroup of version 2 use a controller. Only a cgroup with no
// processes can, so this one first moves into a child. It leaves alone a cgroup that it shares.
func (c *Claim) enable(dir, controller string) error {
	if slices.Contains(words(dir, "cgroup.subtree_control"), controller) {
		return nil
	}
	const advice = "give the node manager a cgroup of its own, as systemd does with Delegate=yes"
	if c.leaf == nil {
		if !slices.Equal(words(dir, "cgroup.procs"), []string{strconv.Itoa(os.Getpid())}) {
			return fmt.Errorf("other processes share %s; %s", dir, advice)
		}
		leaf, err := makeFolder(filepath.Join(dir, c.Prefix+"daemon"))
		if err == nil {
			if err = write(leaf.Name(), "cgroup.procs", 0); err != nil {
				leaf.remove()
			}
		}
		if err != nil {
			return fmt.Errorf("%w; %s", err, advice)
		}
		c.leaf = leaf
	}
	err := write(dir, "cgroup.subtree_control", "+"+controller)
	if err == nil {
		c.enabled = append(c.enabled, controller)
	}
	return err
}

// Close leaves the node manager's cgroup as Open found it. No container or keeper may be running.
func (c *Claim) Close() (err error) {
	c.Sweep()
	if c.leaf == nil {
		return nil
	}
	dir := filepath.Dir(c.leaf.Name())
	for _, controller := range c.enabled {
		err = errors.Join(err, write(dir, "cgroup.subtree_control", "-"+controller))
	}
	if err = errors.Join(err, write(dir, "cgroup.procs", 0)); err == nil {
		c.leaf.remove()
	}
	return err
}

// homes returns each hierarchy once.
func (t Tree) homes() []Home {
	return slices.DeleteFunc(slices.Compact([]Home{t.Memory, t.CPU}), func(h Home) bool { return h.Version == 0 })
}

// Sweep removes the cgroups whose makers are dead. It kills what is left in this
// node's, and takes another node's only if it is empty.
func (t Tree) Sweep() {
	for _, home := range t.homes() {
		entries, _ := os.ReadDir(home.Dir) // making a cgroup says what is wrong
		for _, entry := range entries {
			if !entry.IsDir() || !ours.MatchString(entry.Name()) {
				continue
			}
			switch f, err := lockFolder(filepath.Join(home.Dir, entry.Name())); {
			case err != nil:
			case strings.HasPrefix(entry.Name(), t.Prefix):
				f.clear()
			default:
				f.remove()
			}
		}
	}
}

// words returns those of one of a cgroup's files, or none if it cannot be read.
func words(dir, file string) []string {
	text, _ := os.ReadFile(filepath.Join(dir, file))
	return strings.Fields(string(text))
}

func write(dir, file string, value any) error {
	f, err := os.OpenFile(filepath.Join(dir, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprint(f, value)
	return errors.Join(err, f.Close())
}

// ifPresent forgives the lack of a file that only some kernels have.
func ifPresent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
