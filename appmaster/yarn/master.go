package yarn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/bobbin-mr/bobbin/appmaster"
	"github.com/bobbin-mr/bobbin/appmaster/tracker"
	"github.com/bobbin-mr/bobbin/internal/amclient"
	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

const (
	reportEvery = 200 * time.Millisecond
	maxWorkers  = wire.MaxAsks - amclient.MaxPending
)

// A leading is one attempt of a job's master.
type leading struct {
	*job
	session *amclient.Session
	master  *appmaster.Master
	pool    *pool
	staging *commit.Staging
	notices amclient.Notices
	// committing says that a manifest may have been recorded.
	committing bool
}

// lead runs the job. It returns an error only if this attempt should count as
// failed: the job's own failure is reported to the cluster.
func lead(ctx context.Context, j *job) (err error) {
	debug.SetMemoryLimit(j.info.Size.GetMemoryMb() << 20 * 3 / 4)
	l, splits := &leading{job: j}, new(wire.JobSplits)
	if err := amclient.ReadFile(SplitsFile, splits); err != nil {
		return err
	}
	j.Maps = convert(splits.Maps, splitsFromWire)
	if l.session, err = amclient.Open(); err != nil {
		return err
	}
	attending, end := context.WithCancelCause(ctx)
	defer end(nil)
	l.master = appmaster.New(l.config(attending))
	if l.pool, err = newPool(attending, l); err != nil {
		return err
	}
	go func() { end(l.session.Attend(attending, l.pool)) }()

	outcome, failure := l.run(attending)
	switch cause := context.Cause(attending); {
	case errors.Is(cause, amclient.ErrOver) || errors.Is(failure, amclient.ErrOver):
		return l.claim.Clear()
	case cause != nil: // another attempt has the job, and its folder
		return cause
	case failure != nil:
		l.logger.Error("The job failed: " + failure.Error())
		outcome = &wire.Outcome{FinalStatus: wire.FinalStatus_FINAL_STATUS_FAILED, Diagnostics: failure.Error(), Report: l.report()}
	}
	// Only this attempt's own folder may go before the cluster has the outcome:
	// if this attempt is stale, its successor has renamed that, and needs the rest.
	if l.staging != nil && (failure == nil || !l.committing) {
		if err := l.staging.Discard(); err != nil {
			l.logger.Warn("The staging folder is left for a later job to clear: " + err.Error())
		}
	}
	if failure == nil {
		_ = l.claim.Withdraw() // in a sticky folder only the client can
	}
	if err := l.session.Finish(ctx, outcome); err != nil {
		return err
	}
	_ = l.claim.Clear() // likewise
	return nil
}

func (l *leading) config(ctx context.Context) appmaster.Config {
	tasks := func(count int, limit, attempts conf.Key[int]) tracker.Tasks {
		return tracker.Tasks{Count: count, MaxRunning: min(cmp.Or(limit.Get(l.Settings), maxWorkers), maxWorkers), MaxFailures: attempts.Get(l.Settings)}
	}
	return appmaster.Config{
		Maps: l.Maps, Hidden: l.Hidden, Logger: l.logger,
		Publish: func(parts []commit.Part) error { return l.publish(ctx, parts) },
		Tracker: tracker.Config{
			Maps: tasks(len(l.Maps), conf.MapLimit, conf.MapAttempts), Reduces: tasks(l.Reduces, conf.ReduceLimit, conf.ReduceAttempts),
			MaxCounters: conf.MaxCounters.Get(l.Settings), Remote: true,
		},
	}
}

// run runs the job's tasks and commits, or finishes the commit that an earlier master began.
func (l *leading) run(ctx context.Context) (*wire.Outcome, error) {
	committed, err := l.session.Committed(ctx)
	if err != nil {
		return nil, err
	}
	l.committing = committed != nil
	l.logger.Info("Leading "+string(ids.JobOf(l.info.Application)), "attempt", l.info.Attempt, "maps", len(l.Maps), "reduces", l.Reduces, "committing", l.committing)
	if l.staging, err = l.claim.TakeOver(int(l.info.Attempt), l.committing); err != nil {
		return nil, fmt.Errorf("on %s: %w", l.info.NodeAddress, err)
	}
	success := &wire.Outcome{FinalStatus: wire.FinalStatus_FINAL_STATUS_SUCCEEDED}
	if l.committing {
		manifest := committed.Job.GetManifest()
		return success, l.staging.RollForward(l.Target, commit.Manifest{Folder: manifest.GetFolder(), Parts: partsFromWire(manifest.GetParts(), ids.Attempt{})})
	}
	if l.info.Attempt > 1 {
		l.notices.Add("master", "The job's application master was lost, and another has started the job again")
	}
	reporting, stopReporting := context.WithCancel(ctx)
	defer stopReporting()
	go func() {
		for tick := time.Tick(reportEvery); reporting.Err() == nil; <-tick {
			l.session.Report(l.report())
		}
	}()
	l.master.Run(ctx, l.pool)
	return success, l.master.Status().Cause
}

func (l *leading) report() *wire.Report {
	s := l.master.Status()
	phase := func(tasks int, progress float64, tally tracker.Tally) *wire.PhaseReport {
		return &wire.PhaseReport{Tasks: int32(tasks), Progress: progress, Done: int32(tally.Done), Running: int32(tally.Running)}
	}
	report := &wire.Report{Progress: s.Map, Notices: l.notices.List(), Job: &wire.JobReport{
		Maps: phase(len(l.Maps), s.Map, s.Maps), Reduces: phase(l.Reduces, s.Reduce, s.Reduces),
		BytesRead: s.BytesRead, Counters: countersToWire(s.Counters),
	}}
	if l.Reduces > 0 {
		report.Progress = (s.Map + s.Reduce) / 2
	}
	return report
}

// publish records the manifest through Raft before it shows anything. A stale
// master is refused there, and a kill either came first or is too late.
func (l *leading) publish(ctx context.Context, parts []commit.Part) error {
	manifest, err := l.staging.Assemble(parts)
	if err != nil {
		return err
	}
	report := l.report()
	report.Job.Manifest = &wire.Manifest{Folder: manifest.Folder, Parts: partsToWire(parts)}
	l.committing = true // even if the answer is lost
	if err := l.session.BeginCommit(ctx, report); err != nil {
		return err
	}
	return l.staging.RollForward(l.Target, manifest)
}
