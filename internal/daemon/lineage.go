package daemon

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A data folder remembers which cluster it has been part of, so that a second is
// never founded beside that, and some of its members, in case all the seeds have moved.
const lineageFile, peersFile = "lineage.json", "peers"

func (d *Daemon) loadLineage() error {
	lineage := new(wire.Lineage)
	text, err := os.ReadFile(filepath.Join(d.Dir, lineageFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err == nil {
		err = json.Unmarshal(text, lineage)
	}
	if d.lineage.Store(lineage); err != nil {
		return fmt.Errorf("%s: %w", lineageFile, err)
	}
	return nil
}

// Lineage returns the cluster that the data folder has been part of, or nil.
func (d *Daemon) Lineage() *wire.Lineage { return d.lineage.Load() }

// SetLineage records the cluster that the daemon is part of.
func (d *Daemon) SetLineage(lineage *wire.Lineage) {
	if proto.Equal(d.lineage.Swap(lineage), lineage) {
		return
	}
	text, _ := json.Marshal(lineage) // which has only plain fields
	if err := storage.WriteFile(filepath.Join(d.Dir, lineageFile), text); err != nil {
		d.Logger.Warn("Cannot record which cluster this is: " + err.Error())
	}
	d.Gossip.Season()
}

func (d *Daemon) loadPeers() []string {
	text, _ := os.ReadFile(filepath.Join(d.Dir, peersFile)) // the seeds will usually do
	return strings.Fields(string(text))
}

func (d *Daemon) savePeers(addresses []string) {
	_ = storage.WriteFile(filepath.Join(d.Dir, peersFile), []byte(strings.Join(addresses, "\n"))) // likewise
}
