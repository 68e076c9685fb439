package commit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/storage"
)

// A Claim is an application's work on a target, on a cluster. Beside the target
// it has, in place of a locked folder:
//
//	.bobbin-staging-1c-APPLICATION.0    an empty file, made by the client
//	.bobbin-staging-1c-APPLICATION.N    the staging folder of the master's attempt N
//
// A master that does not find the client's file is not looking at the client's
// folder, and writes nothing. Each later master renames the staging folder, which
// cuts off every earlier master and worker, since none of them ever makes it again.
//
// On S3 the client makes the one staging folder, APPLICATION.0, that all masters share.
type Claim struct {
	Target
	Application string
}

const (
	claimPrefix = storage.StagingPrefix + "1c-"
	deadSuffix  = "dead"
)

func (c Claim) path(suffix any) string {
	return storage.Join(storage.Dir(c.Path), fmt.Sprintf("%s%s.%v", claimPrefix, c.Application, suffix))
}

// Claimants returns the applications that have left something beside the target.
func (t Target) Claimants() (applications []string) {
	if t.FS == nil {
		return nil
	}
	entries, _ := t.FS.List(storage.Dir(t.Path), claimPrefix) // a folder that cannot be listed cannot be cleared either
	for _, entry := range entries {
		if rest, ok := strings.CutPrefix(entry.Name, claimPrefix); ok {
			application, _, _ := strings.Cut(rest, ".")
			applications = append(applications, application)
		}
	}
	return slices.Compact(applications)
}

// Announce is the client's part. It shows that the target's folder can be written.
func (c Claim) Announce() (err error) {
	switch m := c.Staging(0).method().(type) {
	case uploads:
		err = m.open()
	case folder:
		if err = c.FS.MkdirAll(storage.Dir(c.Path)); err == nil {
			err = touch(c.FS, c.path(0))
		}
	}
	if err != nil {
		return c.unwritable(err)
	}
	return nil
}

// Staging returns the staging folder of a master's attempt, for its workers.
func (c Claim) Staging(attempt int) *Staging {
	_, shared := c.FS.(*storage.S3)
	if shared {
		attempt = 0
	}
	return &Staging{FS: c.FS, Dir: c.path(attempt), Durable: true, Shared: shared, output: storage.Base(c.Path)}
}

// ErrNotShared is wrapped by the error of a node that sees other files than the client does.
var ErrNotShared = errors.New("this node does not see it as the client does; every node needs the same shared folder at that path")

// TakeOver gives a master's attempt its staging folder: the latest earlier one's,
// with what that holds, or else a new one.
func (c Claim) TakeOver(attempt int, committing bool) (*Staging, error) {
	s := c.Staging(attempt)
	switch m := s.method().(type) {
	case nowhere:
		return s, nil
	case uploads:
		if err := m.checkLive(); err != nil && !committing {
			return nil, fmt.Errorf("the staging folder that the client made: %w", err)
		}
		return s, nil
	}
	// Each stale master may still move the folder once, to a name that has been tried.
	for range attempt - 1 {
		for earlier := attempt - 1; earlier > 0; earlier-- {
			if err := c.FS.Rename(c.path(earlier), s.Dir); !errors.Is(err, fs.ErrNotExist) {
				return s, err
			}
		}
	}
	if committing { // it may have been published, and cleared
		return s, nil
	}
	if _, err := c.FS.Stat(c.path(0)); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the folder of the output, %s: %w", storage.Dir(c.Path), ErrNotShared)
	}
	if err := c.FS.Mkdir(s.Dir, 0o700); err != nil && storage.IsRemote(s.Dir) {
		return nil, c.unwritable(err)
	} else if err != nil {
		return nil, fmt.Errorf("the job, as OS user %d, %w", os.Geteuid(), c.unwritable(err))
	}
	return s, nil
}

// Clear removes all that an application which has ended has left, putting back
// any output that was moved aside.
func (c Claim) Clear() (err error) {
	if _, renames := c.Staging(0).method().(folder); !renames {
		return c.Withdraw()
	}
	err = c.Withdraw()
	entries, _ := c.FS.List(storage.Dir(c.Path), claimPrefix)
	dead := c.Staging(0)
	dead.Dir = c.path(deadSuffix)
	for _, entry := range entries {
		suffix, ours := strings.CutPrefix(entry.Name, claimPrefix+c.Application+".")
		if attempt, _ := strconv.Atoi(suffix); !ours || !entry.Mode.IsDir() {
			continue
		} else if attempt > 0 {
			// Renaming it first keeps a worker that still runs from adding to it.
			_ = dead.Discard()
			_ = c.FS.Rename(c.path(attempt), dead.Dir) // someone else may be at it too
		}
		if info, statErr := c.FS.Stat(dead.Dir); statErr == nil && info.Mine {
			err = errors.Join(err, dead.Discard())
		}
	}
	return err
}

// Withdraw removes the client's file, which only a job that has yet to commit needs.
func (c Claim) Withdraw() error {
	if _, renames := c.Staging(0).method().(folder); !renames {
		return c.Staging(0).Discard()
	}
	return c.FS.RemoveAll(c.path(0))
}
