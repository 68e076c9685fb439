package yarn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/bobbin-mr/bobbin/appmaster"
	"github.com/bobbin-mr/bobbin/appmaster/tracker"
	"github.com/bobbin-mr/bobbin/internal/amclient"
	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/counters"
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
	recorder
}

var errYield = errors.New("its node is leaving")

// lead runs the job. It returns an error only if this attempt should count as
// failed: the job's own failure is reported to the cluster.
func lead(ctx context.Context, j *job) (err error) {
	debug.SetMemoryLimit(j.info.Size.GetMemoryMb() << 20 * 3 / 4)
	l, splits := &leading{job: j}, new(wire.JobSplits)
	if err := amclient.ReadFile(wire.SplitsFile, splits); err != nil {
		return err
	}
	j.Maps = convert(splits.Maps, splitsFromWire)
	if slices.ContainsFunc(splits.Maps, func(s *wire.Splits) bool { return len(s.Hosts) > 0 }) {
		j.Hosts = convert(splits.Maps, (*wire.Splits).GetHosts)
	}
	if l.session, err = amclient.Open(); err != nil {
		return err
	}
	attending, end := context.WithCancelCause(ctx)
	defer end(nil)
	failure := l.run(attending, end)
	outcome := &wire.Outcome{FinalStatus: wire.FinalStatus_FINAL_STATUS_SUCCEEDED}
	switch cause := context.Cause(attending); {
	case errors.Is(cause, amclient.ErrOver) || errors.Is(failure, amclient.ErrOver):
		return l.claim.Clear()
	case cause != nil: // another attempt has the job, and its folder
		return cause
	case errors.Is(failure, errYield):
		l.logger.Info("Leaving the job to another master, since " + errYield.Error())
		return l.session.Yield(ctx, l.report())
	case failure != nil:
		l.logger.Error("The job failed: " + failure.Error())
		outcome = &wire.Outcome{FinalStatus: wire.FinalStatus_FINAL_STATUS_FAILED, Diagnostics: l.offerReplay(ctx, failure), Account: l.session.Account(l.report())}
	}
	// Only this attempt's own folder may go before the cluster has the outcome:
	// if this attempt is stale, its successor has renamed that, and needs the rest.
	if l.staging != nil && (failure == nil || !l.committing && !l.staging.Shared) {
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

// attemptsApart keeps the numbers of each master's attempts apart, as Hadoop does.
const attemptsApart = 1000

func (l *leading) config(ctx context.Context) appmaster.Config {
	tasks := func(count int, limit, attempts conf.Key[int]) tracker.Tasks {
		return tracker.Tasks{Count: count, MaxRunning: min(cmp.Or(limit.Get(l.Settings), maxWorkers), maxWorkers), MaxFailures: attempts.Get(l.Settings)}
	}
	config := appmaster.Config{
		Maps: l.Maps, Hidden: l.Hidden, Logger: l.logger, Notify: l.notices.Add, Record: l.record, Left: func() { l.departures++ },
		Publish: func(parts []commit.Part) error { return l.publish(ctx, parts) },
		Tracker: tracker.Config{
			Maps: tasks(len(l.Maps), conf.MapLimit, conf.MapAttempts), Reduces: tasks(l.Reduces, conf.ReduceLimit, conf.ReduceAttempts),
			MaxCounters: conf.MaxCounters.Get(l.Settings), Remote: true, FirstAttempt: attemptsApart * int(l.info.Attempt-1),
			MemoryMB: WorkerSize(l.Settings).MemoryMb, MaxMemoryMB: conf.MaxTaskMemory.Get(l.Settings), NodeFailures: conf.NodeFailures.Get(l.Settings),
			Hosts: l.Hosts,
		},
	}
	if config.Tracker.MaxMemoryMB == conf.Auto {
		config.Tracker.MaxMemoryMB = 8 * config.Tracker.MemoryMB
	}
	for phase, key := range map[ids.Phase]conf.Key[bool]{ids.Map: conf.SpeculateMaps, ids.Reduce: conf.SpeculateReduces} {
		if key.Get(l.Settings) {
			config.Speculate = append(config.Speculate, phase)
		}
	}
	return config
}

// run runs the tasks that no earlier master has finished and commits, or finishes
// the commit that one began. It calls end if this attempt is no longer the job's.
func (l *leading) run(ctx context.Context, end context.CancelCauseFunc) error {
	recovery, err := l.session.Recover(ctx)
	if err != nil {
		end(err)
		return err
	}
	l.committing = recovery.Committing
	l.logger.Info("Leading "+string(ids.JobOf(l.info.Application)), "attempt", l.info.Attempt, "maps", len(l.Maps), "reduces", l.Reduces, "committing", l.committing)
	config := l.config(ctx)
	staging, stagingErr := l.claim.TakeOver(int(l.info.Attempt), l.committing)
	if stagingErr == nil {
		l.staging, config.Earlier = staging, l.recall(recovery, staging)
	}
	l.master = appmaster.New(config)
	if l.pool, err = newPool(ctx, l, recovery.Departures); err != nil {
		end(err)
		return err
	}
	go func() { end(l.session.Attend(ctx, l.pool)) }()
	switch manifest := recovery.Account.GetReport().GetJob().GetManifest(); {
	case stagingErr != nil:
		return fmt.Errorf("on %s: %w", l.info.NodeAddress, stagingErr)
	case l.committing:
		return l.staging.RollForward(l.Target, commit.Manifest{Folder: manifest.GetFolder(), Parts: convert(manifest.GetParts(), partFromWire)})
	case l.info.Attempt > 1:
		l.notices.Add("master", "The job has a new application master, which keeps the tasks that had finished")
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		// The first report waits a tick, so that it counts what was recalled.
		for range time.Tick(reportEvery) {
			if running.Err() != nil {
				return
			}
			l.master.EachRunning(l.record)
			if l.session.Report(l.report()); l.pool.vacated() {
				stop(errYield)
			}
		}
	}()
	l.master.Run(running, l.pool)
	return l.master.Status().Cause
}

func (l *leading) report() *wire.Report {
	s := l.master.Status()
	phase := func(tasks int, progress float64, tally tracker.Tally, failed, killed counters.Key) *wire.PhaseReport {
		return &wire.PhaseReport{
			Tasks: int32(tasks), Progress: progress, Done: int32(tally.Done), Running: int32(tally.Running),
			FailedAttempts: int32(s.Counters[failed]), KilledAttempts: int32(s.Counters[killed]),
		}
	}
	s.Times.Add(l.earlierTimes)
	report := &wire.Report{Progress: s.Map, Notices: l.notices.List(), Job: &wire.JobReport{
		Maps:      phase(len(l.Maps), s.Map, s.Maps, counters.FailedMaps, counters.KilledMaps),
		Reduces:   phase(l.Reduces, s.Reduce, s.Reduces, counters.FailedReduces, counters.KilledReduces),
		BytesRead: s.BytesRead, Counters: wire.CounterList(s.Counters), Times: wire.Micros(s.Times),
		MapCounters: wire.CountersOf(s.Maps.Counters.Pack()), ReduceCounters: wire.CountersOf(s.Reduces.Counters.Pack()),
	}}
	report.Job.Maps.MeanMs, report.Job.Reduces.MeanMs = s.Mean[ids.Map].Milliseconds(), s.Mean[ids.Reduce].Milliseconds()
	if l.Reduces > 0 {
		if report.Progress = (s.Map + s.Reduce) / 2; report.Progress < 1 {
			report.Progress = appmaster.Unfinished(report.Progress)
		}
	}
	return report
}

// publish records the manifest through Raft before it shows anything. A stale
// master is refused there, and a kill either came first or is too late.
func (l *leading) publish(ctx context.Context, parts []commit.Part) error {
	manifest, err := l.staging.Plan(parts)
	if err != nil {
		return err
	}
	report := l.report()
	report.Job.Manifest = &wire.Manifest{Folder: manifest.Folder, Parts: convert(parts, partToWire)}
	l.committing = true // even if the answer is lost
	if err := l.session.BeginCommit(ctx, report); err != nil {
		return err
	}
	return l.staging.RollForward(l.Target, manifest)
}
