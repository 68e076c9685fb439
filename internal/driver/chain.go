package driver

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"sync"

	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/storage"
)

// A chain is jobs that run one after another.
type chain struct {
	mu      sync.Mutex // guards what follows
	started []*Job
	news    *sync.Cond
	over    bool
	err     error // why a step was not started
}

// submitChain runs jobs one after another, as one. Each but the first reads what the one
// before wrote, in a hidden folder beside the last one's output that is removed at the end.
func submitChain(ctx context.Context, steps []Submission) (*Job, error) {
	steps = slices.Clone(steps)
	last := &steps[len(steps)-1]
	if last.Detach {
		return nil, errors.New("a chain's jobs are started by its driver, so it cannot be detached")
	}
	if job, err := rejoin(ctx, *last); job != nil || err != nil {
		return job, err
	}
	between, discard, err := scratchFor(*last, &steps[0])
	if err != nil {
		return nil, err
	}
	reduces := slices.ContainsFunc(steps, func(s Submission) bool { return s.Program.Shape().HasReducer })
	for i := range steps {
		steps[i].othersReduce = reduces
	}
	for i := range steps[1:] {
		steps[i].Output = between + "/" + strconv.Itoa(i+1)
		steps[i+1].Inputs = [][]string{{steps[i].Output}}
	}
	ctx, kill := context.WithCancelCause(ctx)
	first, err := submitOne(ctx, steps[0])
	if err != nil {
		kill(nil)
		return nil, errors.Join(err, discard())
	}
	c := &chain{started: []*Job{first}}
	c.news = sync.NewCond(&c.mu)
	job := &Job{id: first.id, display: first.display, chain: c, kill: kill, done: make(chan struct{})}
	go func() {
		defer close(job.done)
		defer kill(nil)
		err := c.run(ctx, steps)
		if c.succeeded(len(steps)) {
			if err := keepSkipped(steps); err != nil {
				job.display.logger.Warn(fmt.Sprintf("The list of the bad input that was skipped could not be added to the output: %v", err))
			}
		}
		if left := discard(); left != nil {
			job.display.logger.Warn(fmt.Sprintf("%s is left for a later job to clear: %v", between, left))
		}
		c.update(func() { c.over, c.err = true, err })
	}()
	return job, nil
}

// scratchFor checks the output of a chain before any work, and makes the folder for those of its other steps.
func scratchFor(last Submission, first *Submission) (uri string, discard func() error, err error) {
	if last.Output == storage.Stdio || last.Output == "" {
		if conf.Framework.Get(last.Settings) != "local" {
			return "", nil, last.Settings.Invalid(conf.Framework.Name, errors.New("a chain on a cluster needs an output folder, beside which its jobs pass their data"))
		}
		staging, err := commit.PrepareScratch(conf.ScratchFolders(last.Settings)[0])
		if err != nil {
			return "", nil, err
		}
		return storage.URI(staging.Dir), staging.Discard, nil
	}
	target, err := commit.Locate(last.Settings, last.Output)
	if err == nil {
		err = target.Check()
	}
	if err != nil {
		return "", nil, err
	}
	first.final = target.Path
	return target.Scratch()
}

// run starts each step once the one before has succeeded. It returns an error only for one that cannot start.
func (c *chain) run(ctx context.Context, steps []Submission) error {
	for i, job := 1, c.step(0); ; i++ {
		if _, err := job.Wait(); err != nil || i == len(steps) {
			return nil
		}
		if i > 1 {
			dropParts(steps[i-2])
		}
		job.awaitWatchers()
		var err error
		if job, err = submitOne(ctx, steps[i]); err != nil {
			if ctx.Err() != nil {
				err = fmt.Errorf("the chain was %w: %w", ErrKilled, context.Cause(ctx))
			}
			return err
		}
		c.update(func() { c.started = append(c.started, job) })
	}
}

// succeeded reports whether a chain of n steps, which starts no more, has done them all.
func (c *chain) succeeded(n int) bool {
	return len(c.started) == n && c.started[n-1].Status().State == Succeeded
}

// dropParts frees the disk early. What it cannot remove goes in the end.
func dropParts(step Submission) {
	fsys, dir, err := storage.Resolve(step.Settings, step.Output)
	if err != nil {
		return
	}
	entries, _ := fsys.List(dir, "")
	_ = storage.EachAtOnce(entries, func(entry storage.Entry) error {
		if entry.Name == commit.SkippedFolder {
			return nil
		}
		return fsys.RemoveAll(storage.Join(dir, entry.Name))
	})
}

// keepSkipped copies the earlier steps' lists of bad input to the chain's output.
func keepSkipped(steps []Submission) error {
	last := steps[len(steps)-1]
	if last.Output == storage.Stdio || last.Output == "" {
		return nil
	}
	fsys, output, err := storage.Resolve(last.Settings, last.Output)
	if err != nil {
		return err
	}
	to := storage.Join(output, commit.SkippedFolder)
	for i, step := range steps[:len(steps)-1] {
		_, from, err := storage.Resolve(last.Settings, step.Output+"/"+commit.SkippedFolder)
		if err != nil {
			return err
		}
		lists, err := fsys.List(from, "")
		if errors.Is(err, fs.ErrNotExist) || err == nil && len(lists) == 0 {
			continue
		}
		if err == nil {
			err = fsys.MkdirAll(to)
		}
		if err == nil {
			err = storage.EachAtOnce(lists, func(list storage.Entry) error {
				return copyFile(fsys, storage.Join(from, list.Name), storage.Join(to, fmt.Sprintf("job%d-%s", i+1, list.Name)))
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func copyFile(fsys storage.FS, from, to string) error {
	w, err := fsys.Put(to, true)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := storage.CopyTo(w, fsys, from); err != nil {
		return err
	}
	return w.Close()
}

func (c *chain) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.news.Broadcast()
}

// step waits for a step to start, and returns nil if it never will.
func (c *chain) step(i int) *Job {
	c.mu.Lock()
	defer c.mu.Unlock()
	for ; i >= len(c.started); c.news.Wait() {
		if c.over {
			return nil
		}
	}
	return c.started[i]
}

// status is that of the step at hand, with the counters and times of all so far.
func (c *chain) status() (s Status) {
	c.mu.Lock()
	defer c.mu.Unlock()
	sum, times := counters.Set{}, counters.Times{}
	for _, job := range c.started {
		s = job.Status()
		sum.Add(s.Counters)
		times.Add(s.Times)
	}
	switch s.Counters, s.Times = sum, times; {
	case !c.over:
		s.State, s.Err = Running, nil
	case errors.Is(c.err, ErrKilled):
		s.State, s.Err = Killed, c.err
	case c.err != nil:
		s.State, s.Err = Failed, c.err
	}
	return s
}
