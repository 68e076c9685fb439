//go:build unix

package nodemanager

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// An account is the OS user that a job runs as.
type account struct{ uid, gid int }

const (
	// Below firstOrdinary are the system's accounts and groups, and near nobody its shared ones.
	firstOrdinary, nobody = 1000, 65534
)

func accountFor(settings *conf.Settings, app *wire.Tenant) (account, error) {
	self := account{os.Geteuid(), os.Getegid()}
	switch {
	case app.Admin && (self.uid != 0 || conf.AdminsAsSelf.Get(settings)):
		return self, nil
	case self.uid != 0:
		return account{}, errors.New("this node manager is not root, so it serves only admins")
	case app.Account < 0 || app.Account >= wire.Accounts:
		return account{}, fmt.Errorf("the cluster has had over %d users", wire.Accounts)
	}
	assigned := int(conf.FirstUID.Get(settings)) + int(app.Account)
	found, err := user.Lookup(app.User)
	if err != nil {
		return account{assigned, assigned}, nil
	}
	ordinary := func(id string) int {
		if n, _ := strconv.Atoi(id); n >= firstOrdinary && n != nobody && n != nobody+1 {
			return n
		}
		return assigned
	}
	if ordinary(found.Uid) == assigned {
		return account{assigned, assigned}, nil
	}
	return account{ordinary(found.Uid), ordinary(found.Gid)}, nil
}

// give makes the account the owner of a path that the node manager has just made.
func (a account) give(path string) error {
	if a.uid == os.Geteuid() {
		return nil
	}
	return os.Lchown(path, a.uid, a.gid)
}

// mkdir makes a folder that only the account can enter.
func (a account) mkdir(path string) error {
	if err := mkdir(path, 0o700); err != nil {
		return err
	}
	return a.give(path)
}

// writeFile makes a file that only the account can read.
func (a account) writeFile(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o400)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close(), a.give(path))
}

// mkdir makes a folder, if need be, with exactly these permissions.
func mkdir(path string, perm fs.FileMode) error {
	if err := os.Mkdir(path, perm); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Chmod(path, perm)
}

// closedParent returns a folder above dir that only its owner and group can pass through, or "".
func closedParent(dir string) string {
	for dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		if info, err := os.Stat(dir); err == nil && info.Mode()&0o001 == 0 {
			return dir
		}
	}
	return ""
}

// removeAll follows no link. A node manager that is not root also has to open
// the folders that a job, as the same user, has closed.
func removeAll(path string) error {
	err := os.RemoveAll(path)
	if !errors.Is(err, syscall.EACCES) || os.Geteuid() == 0 {
		return err
	}
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) // the second removal reports what is still in the way
		}
		return nil
	})
	return os.RemoveAll(path)
}
