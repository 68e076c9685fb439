//go:build unix

package nodemanager

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A disk is the data folder, or this node's folder in one of its local dirs.
type disk struct {
	dir string
	// local says that it is not the data folder.
	local bool

	// The node's lock guards these.
	trouble string
	damaged time.Time // when it last served damaged output, until it has passed a test
}

func (d *disk) path(names ...string) string { return filepath.Join(d.dir, filepath.Join(names...)) }

func (d *disk) shared(app string) string { return d.path("apps", app, "container", wire.SharedDir) }

// disksOf returns the data folder, and then the local dirs.
func disksOf(settings *conf.Settings, dataDir, node string) ([]*disk, error) {
	disks := []*disk{{dir: dataDir}}
	for _, dir := range conf.LocalDirs.Get(settings) {
		if dir = strings.TrimPrefix(dir, "file://"); !filepath.IsAbs(dir) {
			return nil, settings.Invalid(conf.LocalDirs.Name, fmt.Errorf("%s is not an absolute path", dir))
		}
		// Nodes on one machine may be given the same list.
		dir = filepath.Join(dir, "bobbin-"+node)
		if !slices.ContainsFunc(disks, func(d *disk) bool { return d.dir == dir }) {
			disks = append(disks, &disk{dir: dir, local: true})
		}
	}
	return disks, nil
}

// checkOwner refuses a folder that someone else has put in the place of the node's, as they could in /tmp.
func (d *disk) checkOwner() error {
	info, err := os.Lstat(d.dir)
	if err == nil && d.local && (!info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid()) {
		return errors.New("it is a link, or another user's")
	}
	return err
}

// layOut makes whichever of the disk's folders are lacking.
func (d *disk) layOut() error {
	if d.local {
		if err := os.MkdirAll(filepath.Dir(d.dir), 0o755); err != nil {
			return err
		}
		_ = os.Mkdir(d.dir, 0o711) // what is there is judged next
		if err := d.checkOwner(); err != nil {
			return err
		}
		if err := os.Chmod(d.dir, 0o711); err != nil {
			return err
		}
	}
	return errors.Join(mkdir(d.path("apps"), 0o711), mkdir(d.path("kept"), 0o700), mkdir(d.path("tmp"), 0o700))
}

// clear removes what does not outlive the node manager.
func (d *disk) clear() error {
	if d.checkOwner() != nil {
		return nil
	}
	err := errors.Join(removeAll(d.path("apps")), removeAll(d.path("tmp")))
	if d.local && os.Remove(d.path("kept")) == nil {
		err = errors.Join(err, os.Remove(d.dir))
	}
	return err
}

// house makes an application's folders.
func (d *disk) house(app string, owner account) error {
	if err := mkdir(d.path("apps", app), 0o711); err != nil {
		return err
	}
	return owner.mkdir(d.shared(app))
}

// ownDisks returns those in which the node manager may read and remove.
func (n *node) ownDisks() []*disk {
	return slices.DeleteFunc(slices.Clone(n.disks), func(d *disk) bool { return d.local && d.checkOwner() != nil })
}

// localDisks returns the healthy local dirs that an account can reach, with the application's
// folders made on each. Each call starts with another, so that small jobs use them all too.
func (n *node) localDisks(app string, owner account) []*disk {
	n.mu.Lock()
	disks := slices.DeleteFunc(slices.Clone(n.disks), func(d *disk) bool { return !d.local || d.trouble != "" })
	n.turn++
	first := n.turn % max(len(disks), 1)
	n.mu.Unlock()
	return slices.DeleteFunc(slices.Concat(disks[first:], disks[:first]), func(d *disk) bool {
		return owner.uid != os.Geteuid() && closedParent(d.dir) != "" || d.house(app, owner) != nil
	})
}

// openDisks clears what an earlier process left. Only the data folder's failure stops the node.
func (n *node) openDisks() (err error) {
	if n.disks, err = disksOf(n.Settings, n.Dir, n.ID); err != nil {
		return err
	}
	for _, d := range n.disks {
		if err := errors.Join(d.clear(), d.layOut()); err != nil && !d.local {
			return err
		}
		if closed := closedParent(d.dir); closed != "" && d.local && os.Geteuid() == 0 {
			n.Logger.Warn(fmt.Sprintf("Users' jobs will not use %s, since they cannot pass through %s", filepath.Dir(d.dir), closed))
		}
	}
	n.updateHealth()
	return nil
}

func (n *node) closeDisks() (err error) {
	for _, d := range n.disks {
		if failure := d.clear(); d.trouble == "" || !d.local {
			err = errors.Join(err, failure)
		}
	}
	return err
}
