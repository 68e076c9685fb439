//go:build unix

package nodemanager

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/bobbin-mr/bobbin/internal/archive"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A cache keeps jobs' files, for each user apart, in a folder that no job can
// enter. Containers get hard links, so an entry can be dropped at any time.
type cache struct {
	dir, temp string
	cluster   *rpc.Cluster
	fetching  singleflight.Group
}

// Cached files are the node manager's and read-only. A job that runs as the node
// manager itself could still write to one, which would change this time.
var pristine = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

const fetchTime = 15 * time.Minute

var errAltered = errors.New("a job has altered the cached copy")

// provide puts a file, or an unpacked archive, in a container's folder.
func (c *cache) provide(ctx context.Context, user string, file *wire.File, dir string, owner account) (err error) {
	if !wire.IsDigest(file.Digest) || file.Archive != "" && !slices.Contains(wire.ArchiveFormats, file.Archive) {
		return errors.New("it is malformed")
	}
	if err := wire.CheckFileName(file.Name); err != nil {
		return err
	}
	entry, target := filepath.Join(c.dir, hex.EncodeToString([]byte(user)), file.Digest+file.Archive), filepath.Join(dir, file.Name)
	for try := 0; ; try++ {
		err = linkTree(entry, target, owner)
		if altered := errors.Is(err, errAltered); try == 2 || !altered && !errors.Is(err, fs.ErrNotExist) {
			return err
		} else if altered {
			c.drop(entry)
		}
		if err := os.RemoveAll(target); err != nil {
			return err
		}
		fetched := c.fetching.DoChan(entry, func() (any, error) {
			return nil, c.fetch(&wire.Item{User: user, Digest: file.Digest}, file.Archive, entry)
		})
		select {
		case result := <-fetched:
			if result.Err != nil {
				return result.Err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// linkTree makes target a copy of entry whose files are hard links.
func linkTree(entry, target string, owner account) error {
	return filepath.WalkDir(entry, func(path string, found fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		to := target + path[len(entry):]
		if found.IsDir() {
			if path == entry {
				_ = os.Chtimes(entry, time.Time{}, time.Now()) // for the janitor, who goes by when it last changed
			}
			return owner.mkdir(to)
		}
		if found.Type() == fs.ModeSymlink {
			points, err := os.Readlink(path)
			if err != nil {
				return err
			}
			return os.Symlink(points, to)
		}
		if info, err := found.Info(); err != nil {
			return err
		} else if !info.ModTime().Equal(pristine) || info.Mode().Perm() != sharedMode {
			return errAltered
		}
		return os.Link(path, to)
	})
}

// sharedMode lets any job that can reach a file read and run it. Only its user's can reach it.
const sharedMode = 0o555

func seal(path string) error {
	return errors.Join(os.Chmod(path, sharedMode), os.Chtimes(path, pristine, pristine))
}

func (c *cache) fetch(item *wire.Item, format, entry string) error {
	if _, err := os.Lstat(entry); err == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), fetchTime) // several containers may be waiting
	defer cancel()
	download := filepath.Join(c.temp, rand.Text())
	defer os.Remove(download) //nolint:errcheck // it has usually been moved
	err := c.cluster.Get(ctx, rpc.Forever, item, func(r io.Reader) error {
		_, err := storage.Install(c.temp, func(w io.Writer) (string, error) {
			hash := sha256.New()
			_, err := io.Copy(io.MultiWriter(w, hash), r)
			if err == nil && hex.EncodeToString(hash.Sum(nil)) != item.Digest {
				err = errors.New("the cluster's copy is damaged")
			}
			return download, err
		})
		return err
	})
	if err != nil {
		return err
	}
	ready := download
	if format == "" {
		err = seal(download)
	} else {
		ready += ".unpacked"
		defer os.RemoveAll(ready) //nolint:errcheck // likewise
		if err = archive.Unpack(download, format, ready, seal); err != nil {
			err = fmt.Errorf("unpacking it: %w", err)
		}
	}
	if err == nil {
		err = mkdir(filepath.Dir(entry), 0o700)
	}
	if err != nil {
		return err
	}
	return os.Rename(ready, entry)
}

// drop takes an entry away in one step, so that no container gets half of it.
func (c *cache) drop(entry string) {
	if gone := filepath.Join(c.temp, rand.Text()); os.Rename(entry, gone) == nil {
		_ = os.RemoveAll(gone) // a restart clears what is left
	}
}
