//go:build unix

package nodemanager

import (
	"context"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bobbin-mr/bobbin/internal/conf"
)

const (
	healthEvery = 2 * time.Second
	cacheAge    = 7 * 24 * time.Hour
	// cacheFresh keeps an entry from being dropped between its fetching and its use.
	cacheFresh = 5 * time.Second
)

// tidy watches the disks and clears old files until ctx ends.
func (n *node) tidy(ctx context.Context) error {
	retention := time.Duration(conf.LogRetention.Get(n.Settings)) * time.Second
	health, clearing := time.Tick(healthEvery), time.Tick(min(max(retention, time.Second), time.Minute))
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-health:
			n.updateHealth()
		case <-clearing:
			var cached []string
			for _, user := range pathsIn(n.cache.dir) {
				cached = append(cached, pathsIn(user)...)
			}
			expire(cached, cacheFresh, cacheAge, conf.CacheSize.Get(n.Settings)<<20, n.cache.drop)
			logs := slices.DeleteFunc(pathsIn(n.path("logs")), func(dir string) bool { return n.houses(filepath.Base(dir)) })
			expire(logs, 0, retention, conf.LogsSize.Get(n.Settings)<<20, n.cache.drop)
			for _, d := range n.ownDisks() {
				d.clearKept(time.Duration(conf.FailedRetention.Get(n.Settings)) * time.Second)
			}
		}
	}
}

// pathsIn returns those of a folder's entries, or of as many as can be read.
func pathsIn(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		paths = append(paths, filepath.Join(dir, entry.Name()))
	}
	return paths
}

// expire removes the paths that are older than most, and the oldest of those
// past least that take the total over limit bytes. Age is from a path's last
// change of status, which making a hard link is.
func expire(paths []string, least, most time.Duration, limit int64, remove func(string)) {
	changed := map[string]time.Time{}
	for _, path := range paths {
		var stat unix.Stat_t
		if unix.Lstat(path, &stat) == nil {
			changed[path] = time.Unix(stat.Ctim.Unix())
		}
	}
	slices.SortFunc(paths, func(a, b string) int { return changed[b].Compare(changed[a]) })
	var total int64
	for _, path := range paths {
		size := treeSize(path)
		if age := time.Since(changed[path]); age > most || age >= least && total+size > limit {
			remove(path)
		} else {
			total += size
		}
	}
}

func treeSize(root string) (size int64) {
	_ = filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error { // what cannot be read counts for nothing
		if err == nil {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

// clearKept removes the map output that has been kept for replays, once it is so old.
func (d *disk) clearKept(age time.Duration) {
	expire(pathsIn(d.path("kept")), 0, age, math.MaxInt64, func(dir string) { _ = removeAll(dir) }) // the next round tries again
}
