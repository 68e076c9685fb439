//go:build unix

package nodemanager

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// probation is how long a disk that has given back damaged data is left alone, at least.
const probation = 10 * time.Second

// check goes by free bytes: a large disk that is nearly full may still have plenty.
func (d *disk) check(leastMB uint64, damaged time.Time) (trouble string) {
	name := "its data folder " + d.dir
	if d.local {
		name = "its local dir " + d.dir
		if d.checkOwner() != nil || unix.Access(d.path("tmp"), unix.F_OK) != nil { // it may have been replaced
			if err := d.layOut(); err != nil {
				return fmt.Sprintf("%s cannot be used: %v", name, storage.Cause(err))
			}
		}
	}
	for try := range 2 {
		if free, err := d.free(); err != nil {
			return fmt.Sprintf("%s cannot be read: %v", name, err)
		} else if free>>20 >= leastMB {
			break
		} else if try == 1 {
			return fmt.Sprintf("its disk is too full: %s has under %d MiB free (%s)", d.dir, leastMB, conf.MinFreeDisk.Name)
		}
		d.clearKept(0)
	}
	err := unix.Access(d.path("tmp"), unix.W_OK) // a disk with errors is often made read-only
	switch {
	case err == nil && !damaged.IsZero() && time.Since(damaged) < probation:
		return "map output in " + d.dir + " has failed its checksum"
	case err == nil && !damaged.IsZero():
		err = testDisk(d.path("tmp", rand.Text()))
	}
	if err != nil {
		return fmt.Sprintf("%s cannot be written: %v", name, err)
	}
	return ""
}

func (d *disk) free() (bytes uint64, err error) {
	var stat unix.Statfs_t
	err = os.NewSyscallError("statfs", unix.Statfs(d.dir, &stat))
	return stat.Bavail * uint64(stat.Bsize), err
}

func testDisk(path string) error {
	written := make([]byte, 1<<20)
	rand.Read(written)
	if err := storage.WriteFile(path, written); err != nil {
		return storage.Cause(err)
	}
	read, err := os.ReadFile(path)
	if err = errors.Join(err, os.Remove(path)); err == nil && !bytes.Equal(read, written) {
		return errors.New("it gives back other bytes")
	}
	return err
}

// suspect follows the reading of damaged data.
func (n *node) suspect(d *disk) {
	n.mu.Lock()
	d.damaged = time.Now()
	n.mu.Unlock()
	n.updateHealth()
}

// updateHealth judges each disk, and reports whether the node is fit for containers.
func (n *node) updateHealth() (healthy bool) {
	for _, d := range n.disks {
		n.mu.Lock()
		damaged := d.damaged
		n.mu.Unlock()
		trouble := d.check(uint64(conf.MinFreeDisk.Get(n.Settings)), damaged)
		n.mu.Lock()
		if d.trouble = trouble; trouble == "" && d.damaged.Equal(damaged) {
			d.damaged = time.Time{}
		}
		n.mu.Unlock()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	var troubles []string
	for _, d := range n.disks {
		if d.trouble != "" {
			troubles = append(troubles, d.trouble)
		}
	}
	local := len(n.disks) - 1
	good := local - len(troubles)
	n.healthy = n.disks[0].trouble == "" && (local == 0 || good > 0 && float64(good)/float64(local) >= conf.MinHealthyDisks.Get(n.Settings))
	if trouble := wire.Text(strings.Join(troubles, "; "), 1024); trouble != n.trouble {
		n.trouble = trouble
		n.Logger.Warn("The node's health has changed", "trouble", trouble)
		n.changed.Ring()
	}
	return n.healthy
}
