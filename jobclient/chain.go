package jobclient

import (
	"context"
	"errors"
	"fmt"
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

// SubmitChain runs jobs one after another, as one. Each but the first reads what the one
// before wrote, in a hidden folder beside the last one's output that is removed at the end.
func SubmitChain(ctx context.Context, steps []Submission) (*Job, error) {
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
	for i := range steps[1:] {
		steps[i].Output = between + "/" + strconv.Itoa(i+1)
		steps[i+1].Inputs = [][]string{{steps[i].Output}}
	}
	ctx, kill := context.WithCancelCause(ctx)
	first, err := Submit(ctx, steps[0])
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
		if left := discard(); left != nil {
			job.display.logger.Warn(fmt.Sprintf("%s is left for a later job to clear: %v", between, left))
		}
		c.update(func() { c.over, c.err = true, err })
	}()
	return job, nil
}

// rejoin returns the job on a cluster that has the key of a chain's last step, if there is one.
func rejoin(ctx context.Context, last Submission) (*Job, error) {
	if conf.Framework.Get(last.Settings) != "yarn" || conf.JobKey.Get(last.Settings) == "" {
		return nil, nil
	}
	p := newPlan(last)
	c, err := connectTo(p.Settings, "", p.display)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	if status, err := p.keyed(ctx, c); status == nil || err != nil {
		return nil, err
	}
	return Submit(ctx, last)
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
			if fsys, path, err := storage.Resolve(steps[i].Settings, steps[i-2].Output); err == nil {
				_ = fsys.RemoveAll(path) // to free the disk early; it goes in the end in any case
			}
		}
		job.awaitWatchers()
		var err error
		if job, err = Submit(ctx, steps[i]); err != nil {
			if ctx.Err() != nil {
				err = fmt.Errorf("the chain was %w: %w", ErrKilled, context.Cause(ctx))
			}
			return err
		}
		c.update(func() { c.started = append(c.started, job) })
	}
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

// status is that of the step at hand, with the counters of all so far.
func (c *chain) status() (s Status) {
	c.mu.Lock()
	defer c.mu.Unlock()
	sum := counters.Set{}
	for _, job := range c.started {
		s = job.Status()
		sum.Add(s.Counters.set)
	}
	switch s.Counters = (Counters{sum}); {
	case !c.over:
		s.State, s.Err = Running, nil
	case errors.Is(c.err, ErrKilled):
		s.State, s.Err = Killed, c.err
	case c.err != nil:
		s.State, s.Err = Failed, c.err
	}
	return s
}
