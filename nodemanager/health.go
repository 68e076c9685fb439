//go:build unix

package nodemanager

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/storage"
)

// probation is how long a disk that has given back damaged data is left alone, at least.
const probation = 10 * time.Second

// checkDisk goes by free bytes: a large disk that is nearly full may still have plenty.
func (n *node) checkDisk(damaged time.Time) (trouble string) {
	var stat unix.Statfs_t
	least := uint64(conf.MinFreeDisk.Get(n.Settings))
	for try := range 2 {
		if err := unix.Statfs(n.Dir, &stat); err != nil {
			return fmt.Sprintf("its data folder %s cannot be read: %v", n.Dir, os.NewSyscallError("statfs", err))
		} else if stat.Bavail*uint64(stat.Bsize)>>20 >= least {
			break
		} else if try == 1 {
			return fmt.Sprintf("its disk is too full: %s has under %d MiB free (%s)", n.Dir, least, conf.MinFreeDisk.Name)
		}
		n.clearKept(0)
	}
	err := unix.Access(n.cache.temp, unix.W_OK) // a disk with errors is often made read-only
	switch {
	case err == nil && !damaged.IsZero() && time.Since(damaged) < probation:
		return "map output in " + n.Dir + " has failed its checksum"
	case err == nil && !damaged.IsZero():
		err = testDisk(filepath.Join(n.cache.temp, rand.Text()))
	}
	if err != nil {
		return fmt.Sprintf("its data folder %s cannot be written: %v", n.Dir, err)
	}
	return ""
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

// suspectDisk follows the reading of damaged data.
func (n *node) suspectDisk() {
	n.mu.Lock()
	n.damaged = time.Now()
	n.mu.Unlock()
	n.updateHealth()
}

func (n *node) updateHealth() (trouble string) {
	n.mu.Lock()
	damaged := n.damaged
	n.mu.Unlock()
	trouble = n.checkDisk(damaged)
	n.mu.Lock()
	defer n.mu.Unlock()
	if trouble == "" && n.damaged.Equal(damaged) {
		n.damaged = time.Time{}
	}
	if trouble != n.trouble {
		n.trouble = trouble
		n.Logger.Warn("The node's health has changed", "trouble", trouble)
		n.changed.Ring()
	}
	return trouble
}
