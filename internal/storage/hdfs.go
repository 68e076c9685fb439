package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"

	"github.com/colinmarc/hdfs/v2"
)

// Scheme implements FS.
func (*HDFS) Scheme() string { return "hdfs" }

func (h *HDFS) infoOf(stat fs.FileInfo) Info {
	file, id := stat.(*hdfs.FileInfo), stat.Sys().(*hdfs.FileStatus).GetFileId()
	return Info{
		Mode: file.Mode(), Mine: file.Owner() == h.config.user, Owner: file.Owner(), Group: file.OwnerGroup(),
		Replication: file.Replication(), BlockSize: file.BlockSize(), Accessed: file.AccessTime().UnixNano(),
		Size: file.Size(), Modified: file.ModTime().UnixNano(), ID: id, Tag: fmt.Sprintf("%d.%d", id, file.ModTime().UnixMilli()),
	}
}

// Stat implements FS.
func (h *HDFS) Stat(path string) (info Info, err error) {
	err = h.call("stat", path, func(c *hdfs.Client, name string) error {
		stat, err := c.Stat(name)
		if err == nil {
			info = h.infoOf(stat)
		}
		return err
	})
	// A namenode denies the way through a file, as through a closed folder.
	if errors.Is(err, fs.ErrPermission) && Dir(path) != path {
		if parent, err := h.Stat(Dir(path)); errors.Is(err, syscall.ENOTDIR) || err == nil && !parent.Mode.IsDir() {
			return info, pathError("stat", path, syscall.ENOTDIR)
		}
	}
	return info, err
}

// List implements FS.
func (h *HDFS) List(dir, prefix string) (entries []Entry, err error) {
	err = h.call("list", dir, func(c *hdfs.Client, name string) error {
		folder, err := c.Open(name)
		if errors.Is(err, hdfs.ErrErasureCoded) || err == nil && !folder.Stat().IsDir() {
			return refusal{syscall.ENOTDIR}
		} else if err != nil {
			return err
		}
		stats, err := folder.Readdir(0)
		if err != nil { // which comes with the pages so far, and the next try lists those again
			return err
		}
		for _, stat := range stats {
			if strings.HasPrefix(stat.Name(), prefix) {
				entries = append(entries, Entry{stat.Name(), h.infoOf(stat)})
			}
		}
		return nil
	})
	return entries, err
}

// RealPath implements FS. It does not ask whether the path exists.
func (h *HDFS) RealPath(path string) (string, error) {
	root := Root(path)
	if host := strings.TrimPrefix(root, "hdfs://"); net.JoinHostPort(host, defaultNamenodePort) == h.config.namenodes {
		root += ":" + defaultNamenodePort
	}
	return Join(root, within(path)), nil
}

// IsMountPoint implements FS.
func (*HDFS) IsMountPoint(dir string) bool { return within(dir) == "/" }

// Mkdir implements FS.
func (h *HDFS) Mkdir(dir string, perm fs.FileMode) error {
	tries := 0
	return h.call("mkdir", dir, func(c *hdfs.Client, name string) error {
		err := c.Mkdir(name, perm&^h.config.umask)
		if tries++; tries > 1 && errors.Is(err, fs.ErrExist) { // the answer to an earlier try was lost
			return nil
		}
		return err
	})
}

// MkdirAll implements FS.
func (h *HDFS) MkdirAll(dir string) error {
	return h.call("mkdir", dir, func(c *hdfs.Client, name string) error { return c.MkdirAll(name, fs.ModePerm&^h.config.umask) })
}

// Remove implements FS.
func (h *HDFS) Remove(path string) error { return h.call("remove", path, (*hdfs.Client).Remove) }

// RemoveAll implements FS.
func (h *HDFS) RemoveAll(path string) error {
	if h.IsMountPoint(path) {
		return pathError("remove", path, errRoot)
	}
	return h.call("remove", path, (*hdfs.Client).RemoveAll)
}

// Chmod implements FS.
func (h *HDFS) Chmod(path string, mode fs.FileMode) error {
	bits := mode.Perm()
	if mode&fs.ModeSticky != 0 {
		bits |= 0o1000
	}
	return h.call("chmod", path, func(c *hdfs.Client, name string) error { return c.Chmod(name, bits) })
}

// Rename implements FS. The library can only rename over what is there, so it looks
// first. What appears in between is safe if it is another job's output, since HDFS
// never replaces a folder that has entries.
func (h *HDFS) Rename(from, to string) error { return h.rename(from, to, false) }

func (h *HDFS) rename(from, to string, replace bool) error {
	moved, err := h.Stat(from)
	if err == nil {
		err = h.call("rename", from, func(c *hdfs.Client, name string) error {
			switch there, err := c.Stat(within(to)); {
			case err == nil && name != within(to) && h.infoOf(there).ID == moved.ID: // the answer to an earlier try was lost
				return nil
			case err == nil && !replace:
				return fs.ErrExist
			case err != nil && !errors.Is(err, fs.ErrNotExist):
				return err
			}
			err := c.Rename(name, within(to))
			if remote, ok := errors.AsType[exception](err); ok && strings.Contains(remote.Message(), "directory is not empty") {
				return fs.ErrExist
			}
			return err
		})
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: Cause(err)}
	}
	return nil
}

// Exchange implements FS.
func (*HDFS) Exchange(_, _ string) error { return errors.ErrUnsupported }

// SyncDir implements FS. A namenode has logged a change before it answers.
func (*HDFS) SyncDir(string) error { return nil }

// HasTrash reports whether the namenode of a path keeps a trash, which only its clients fill.
func (h *HDFS) HasTrash(path string) (has bool, err error) {
	err = h.call("remove", path, func(c *hdfs.Client, _ string) error {
		defaults, err := c.ServerDefaults()
		has = defaults.TrashInterval > 0
		return err
	})
	return has, err
}
