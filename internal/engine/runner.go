package engine

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/offheap"
	"github.com/bobbin-mr/bobbin/internal/shuffle"
	"github.com/bobbin-mr/bobbin/internal/sidefile"
	"github.com/bobbin-mr/bobbin/internal/storage"
)

// A Job is what all of a job's tasks share.
type Job struct {
	ID        ids.Job
	Program   Program
	Settings  *conf.Settings
	Reduces   int
	Staging   *commit.Staging
	Exchange  Exchange
	Secrets   map[string][]byte
	SideFiles *sidefile.Set
	// Boundaries part the keys of a job whose output is totally ordered.
	Boundaries Boundaries
	Stdin      io.Reader
	Logger     *slog.Logger
	// Notify takes a warning for the user, who should see only the first on each topic.
	Notify func(topic, message string)
}

// A Task is the work of one attempt.
type Task struct {
	Attempt ids.Attempt
	// Splits are what a map task reads.
	Splits []input.Split
	// Maps is what a reduce task reads.
	Maps *Feed
	// Cores is how many cores it may use. A map task has more than one only to share a compressed file.
	Cores int
}

// A Result is what a successful attempt adds to its job.
type Result struct {
	Counters counters.Set
	Parts    []commit.Part
	// Digest is that of a map task's output.
	Digest uint32
	// Largest are a reduce task's largest groups.
	Largest Largest
}

// A Runner runs attempts of one job's tasks within one budget. Its callers keep
// the cores in use within the budget's.
type Runner struct {
	job     Job
	shape   Shape
	store   *shuffle.Store
	scratch Scratch
	regions *offheap.Pool // of each core's working memory
	heap    heapWatch
	skips   skips
}

// A Scratch is where a runner spills.
type Scratch struct {
	Dirs []string
	// Advice says what to do if they cannot be used.
	Advice string
}

// Explain adds the folders and the advice to a failure to use them.
func (s Scratch) Explain(err error) error {
	return DiskError{fmt.Errorf("scratch folder %s: %w; %s", strings.Join(s.Dirs, ", "), err, s.Advice)}
}

// A DiskError is a failure of the machine's own disk, which another machine may not have.
type DiskError struct{ Err error }

func (e DiskError) Error() string { return e.Err.Error() }
func (e DiskError) Unwrap() error { return e.Err }

// NewRunner returns a runner. The caller must Close it.
func NewRunner(job Job, budget Budget, scratch Scratch) *Runner {
	var turn atomic.Int64
	create := func() (*os.File, error) {
		dir := scratch.Dirs[turn.Add(1)%int64(len(scratch.Dirs))]
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, err
		}
		return storage.CreateScratch(dir)
	}
	store := shuffle.NewStore(budget.Runs, create, scratch.Explain)
	store.Compress = conf.CompressShuffle.Get(job.Settings) == "true"
	return &Runner{
		job: job, shape: job.Program.Shape(),
		store:   store,
		scratch: scratch,
		regions: offheap.NewPool(budget.Region, math.MaxInt64),
		heap:    heapWatch{budget: budget, before: liveHeap()},
	}
}

// Cores returns how many cores its budget can feed.
func (r *Runner) Cores() int { return r.heap.budget.Cores }

// Close frees the runner's memory and files. No attempt may be running.
func (r *Runner) Close() {
	r.job.Exchange.Close()
	r.store.Close()
	r.regions.Close()
	r.heap.ballast.Store(nil)
}

// Run runs an attempt, until it ends or notices that ctx has.
func (r *Runner) Run(ctx context.Context, task Task, progress *Progress) (Result, error) {
	a := &attempt{Runner: r, task: task, progress: progress, result: Result{Counters: counters.Set{}}, open: map[*File]bool{}}
	defer progress.enter(counters.Idle)
	defer a.dropOpenFiles()
	var err error
	if task.Attempt.Phase == ids.Map {
		err = a.runMap(ctx)
	} else {
		err = a.runReduce(ctx)
	}
	if err != nil {
		return Result{}, err
	}
	for _, part := range a.result.Parts {
		if fsys := r.job.Staging.FS; fsys != nil {
			_, written := counters.OfScheme(fsys.Scheme())
			a.result.Counters.Add(counters.Set{counters.BytesWritten: part.Size, written: part.Size})
		}
	}
	return a.result, nil
}

// Stirred reports whether an attempt has shown a sign of life since the last call:
// it has read, spilled or passed a record, or is waiting for maps.
func (r *Runner) Stirred(p *Progress) bool { return p.stirred(r.store.Written()) }

// An attempt is a task being run.
type attempt struct {
	*Runner
	task     Task
	progress *Progress
	open     map[*File]bool
	folder   *commit.Staging // if a scope has asked for one

	mu     sync.Mutex // guards result while lanes run
	result Result
}

func (a *attempt) newScope(ctx context.Context, into counters.Set) *Scope {
	s := &Scope{
		Context: ctx, Settings: a.job.Settings, Secrets: a.job.Secrets, AttemptID: a.job.ID.Attempt(a.task.Attempt), Partition: -1,
		Counters: into, maxCounters: conf.MaxCounters.Get(a.job.Settings), own: map[counters.Key]*int64{}, progress: a.progress,
		attempt: a, SideFiles: a.job.SideFiles, Outputs: a.shape.Outputs,
	}
	a.progress.watch(s)
	if a.task.Attempt.Phase == ids.Reduce {
		s.Partition = a.task.Attempt.Index
	}
	s.Logger = a.job.Logger.With("attempt", s.AttemptID)
	return s
}

// advance records that bytes of the attempt's input have been read.
func (a *attempt) advance(bytes int64) {
	a.progress.Done.Add(bytes)
	if warning := a.heap.check(bytes); warning != "" {
		a.job.Notify("memory", warning)
	}
}

func (a *attempt) countSpills(stats shuffle.Stats) {
	a.result.Counters[counters.SpilledRecords] += stats.SpilledRecords
	a.result.Counters[counters.FileBytesWritten] += stats.SpilledBytes
}
