package daemon

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/storage"
)

// formatVersion is that of everything in a daemon's data folder.
const formatVersion = 1

const (
	lockFile     = "lock" // holds the process's ID
	identityFile = "identity.json"
)

type identity struct {
	Version int        `json:"version"`
	Role    creds.Role `json:"role"`
	ID      string     `json:"id"`
	// Cluster is a digest of the first certificate authority, and Machine of the machine and the folder.
	Cluster string `json:"cluster"`
	Machine string `json:"machine"`
}

// DataDir returns where a daemon of this kind keeps its data.
func (k Kind) DataDir(settings *conf.Settings) string {
	if dir := conf.DataDir.Get(settings); dir != "" {
		return dir
	} else if os.Geteuid() != 0 {
		return filepath.Join(conf.StateDir(), string(k.Role))
	}
	return filepath.Join("/var/lib/bobbin", string(k.Role))
}

func (d *Daemon) openDir() (err error) {
	dir := d.kind.DataDir(d.Settings)
	defer func() {
		if err != nil {
			err = fmt.Errorf("data folder %s (%s): %w", dir, conf.DataDir.Name, err)
		}
	}()
	// Jobs must pass through a node's folders to reach their own, and may list none.
	if err := os.MkdirAll(dir, 0o711); err != nil {
		return err
	}
	if d.Dir, err = (storage.Local{}).RealPath(dir); err != nil {
		return err
	}
	if err := d.checkIsOurs(); err != nil {
		return err
	}
	lock := filepath.Join(d.Dir, lockFile)
	for try := 0; d.unlock == nil; try++ { // Owner holds the lock for a moment
		time.Sleep(time.Duration(try) * 10 * time.Millisecond)
		if d.unlock, err = (storage.Local{}).TryLock(lock); err != nil {
			return err
		} else if d.unlock == nil && try == 5 {
			return errors.New("another daemon is using it")
		}
	}
	if err := os.WriteFile(lock, []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		return err
	}
	return errors.Join(d.identify(), d.loadLineage())
}

// checkIsOurs keeps a daemon, which clears folders of its own, out of one that holds other things.
func (d *Daemon) checkIsOurs() error {
	entries, err := os.ReadDir(d.Dir)
	foreign := func(e fs.DirEntry) bool { return e.Name() != "lost+found" }
	if err == nil && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == lockFile || e.Name() == identityFile }) &&
		slices.ContainsFunc(entries, foreign) {
		return errors.New("it is neither empty nor a daemon's; name a new folder")
	}
	return err
}

func (d *Daemon) identify() error {
	path := filepath.Join(d.Dir, identityFile)
	fresh := identity{
		Version: formatVersion, Role: d.kind.Role, ID: strings.ToLower(rand.Text()[:16]),
		Cluster: d.Bundle.Cluster, Machine: d.machine(),
	}
	var stored identity
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return fmt.Errorf("%s: %w", identityFile, err)
	case stored.Version != formatVersion:
		return fmt.Errorf("its format is version %d, and this build reads version %d; run the build that wrote it, or a later one", stored.Version, formatVersion)
	case stored.Role != fresh.Role:
		return fmt.Errorf("it is a %s's", stored.Role)
	case stored.Cluster != fresh.Cluster:
		return errors.New("it belongs to another cluster than this bundle does")
	case stored.Machine == fresh.Machine || stored.Role == creds.ResourceManager:
		// A resource manager's ID goes with its votes and its log, wherever they are moved.
		d.ID = stored.ID
		return nil
	}
	d.ID = fresh.ID
	text, _ = json.Marshal(fresh) // which has only plain fields
	return storage.WriteFile(path, text)
}

// machine differs between a disk and its clone, and between a folder and its copy.
func (d *Daemon) machine() string {
	name, _ := os.Hostname()
	facts := []string{name, d.Dir}
	for _, path := range []string{"/etc/machine-id", "/sys/class/dmi/id/product_uuid"} {
		text, _ := os.ReadFile(path) // not every system has them
		facts = append(facts, string(text))
	}
	return creds.Fingerprint(strings.Join(facts, "\x00"))
}

// Owner returns the ID of the process that holds a data folder, or 0 if none does.
func Owner(dir string) int {
	lock := filepath.Join(dir, lockFile)
	text, err := os.ReadFile(lock)
	if err != nil || !storage.Locked(lock) {
		return 0
	}
	pid, _ := strconv.Atoi(string(text)) // 0 while it is being written
	return pid
}

// Rename gives the data folder a new ID, and has it forget its cluster's epoch.
func (d *Daemon) Rename() error {
	for _, name := range []string{identityFile, lineageFile} {
		if err := os.RemoveAll(filepath.Join(d.Dir, name)); err != nil {
			return err
		}
	}
	return d.identify()
}
