package state

import (
	"fmt"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/wire"
)

func (s *State) register(master *MasterRef) error {
	app, err := s.Mastered(master)
	if err == nil {
		app.State = wire.ApplicationState_APPLICATION_STATE_RUNNING
		s.changes.Apps[app.Id] = true
	}
	return err
}

func (s *State) equip(c *Equip) error {
	app, err := s.Mastered(c.Master)
	if err == nil {
		app.WorkerEnv = c.Env
	}
	return err
}

func (s *State) beginCommit(c *BeginCommit) error {
	app, err := s.Mastered(c.Master)
	if err == nil && !app.Committing {
		app.Committing = true
		s.setReport(app, c.Report)
	}
	return err
}

func (s *State) setReport(app *App, digest string) {
	if s.changes.Apps[app.Id] = true; digest != "" && digest != app.Report {
		if app.Report != "" {
			s.changes.Dropped = append(s.changes.Dropped, Item{app.User, app.Report})
		}
		app.Report = digest
		s.changes.Added = append(s.changes.Added, Item{app.User, digest})
	}
}

// Settled reports whether the application's report is its master's last word.
func (a *App) Settled() bool {
	return a.Committing || a.State == wire.ApplicationState_APPLICATION_STATE_FINISHED
}

func (s *State) checkpoint(c *Checkpoint) error {
	app, err := s.Find(c.Application)
	if err == nil && (app.Settled() || app.Report != c.Replaces) {
		err = fmt.Errorf("the checkpoint of %s is %w: it has a later report", app.Id, ErrRefused)
	}
	if err == nil {
		s.setReport(app, c.Report)
	}
	return err
}

func (s *State) resize(c *Resize) {
	if app := s.Active[c.Application]; app != nil {
		app.WorkerMemoryMb, s.changes.Apps[app.Id] = c.WorkerMemoryMb, true
	}
}

func (s *State) finish(c *Finish) error {
	app, err := s.Mastered(c.Master)
	if err == nil {
		s.setReport(app, c.Report)
		app.ExitCode = c.ExitCode
		s.conclude(app, wire.ApplicationState_APPLICATION_STATE_FINISHED, c.FinalStatus, c.Diagnostics)
	}
	return err
}

func (s *State) expire(master *MasterRef) error { return s.dismiss(master, "it fell silent", true) }

func (s *State) yield(master *MasterRef) error {
	return s.dismiss(master, "its node was leaving", false)
}

func (s *State) dismiss(master *MasterRef, reason string, doubtful bool) error {
	app, err := s.Mastered(master)
	if err == nil {
		attempt := app.Attempts[master.Attempt-1]
		attempt.Doubtful, attempt.Diagnostics = doubtful, reason
		s.stopAll(app)
	}
	return err
}

const (
	// commitAttempts are added for an application that has begun to publish, which should only go forward.
	commitAttempts = 5
	// maxDoubtful ends an application whose every master is killed, falls silent or meets a bad disk.
	maxDoubtful = 20
	// A master that outgrows its memory gets up to maxGrowth times as much.
	maxGrowth = 16
)

// endAttempt follows the end of a master's container.
func (s *State) endAttempt(app *App, master *wire.Container) {
	attempt := app.Attempts[len(app.Attempts)-1]
	app.Master, app.WorkerEnv, attempt.Finished = nil, nil, s.now
	if app.Over() {
		return
	}
	if exit := master.Exit; !master.Stop {
		if exit.Status == 0 && app.Spec.IsDriver() {
			s.conclude(app, wire.ApplicationState_APPLICATION_STATE_FINISHED, wire.FinalStatus_FINAL_STATUS_SUCCEEDED, "")
			return
		}
		attempt.Doubtful, attempt.Diagnostics = exit.Status == wire.ExitKilled || exit.Status == wire.ExitDiskFailed, wire.WithTail(exit.Cause(), exit.StderrTail)
		attempt.Failed = exit.Blames() && !attempt.Doubtful && (exit.Status != wire.ExitExcessRSS || !s.growMaster(app, master))
	}
	s.stopAll(app)
	app.State = wire.ApplicationState_APPLICATION_STATE_ACCEPTED

	allowed := int(app.Spec.MaxAttempts)
	if app.Committing {
		allowed += commitAttempts
	}
	if !s.giveUp(app, allowed, func(a *wire.Attempt) bool { return a.Failed }) {
		s.giveUp(app, max(allowed, maxDoubtful), func(a *wire.Attempt) bool { return a.Doubtful })
	}
}

// growMaster doubles the memory of the application's masters, and reports whether
// it could. The node that held this one has room for that among its masters.
func (s *State) growMaster(app *App, master *wire.Container) bool {
	more := 2 * master.Size.GetMemoryMb()
	if more > maxGrowth*app.Spec.Master.Size.GetMemoryMb() || more > s.Nodes[master.Node].Capacity.GetMemoryMb()/2 {
		return false
	}
	app.MasterMemoryMb = more
	return true
}

// giveUp fails an application if so many of its attempts count, and reports whether it did.
func (s *State) giveUp(app *App, allowed int, counts func(*wire.Attempt) bool) bool {
	failures := slices.DeleteFunc(slices.Clone(app.Attempts), func(a *wire.Attempt) bool { return !counts(a) })
	if len(failures) < allowed {
		return false
	}
	who, times := "application master", ""
	if app.Spec.IsDriver() {
		who = "driver"
	}
	if len(failures) > 1 {
		times = fmt.Sprintf(" %d times, first", len(failures))
	}
	s.conclude(app, wire.ApplicationState_APPLICATION_STATE_FAILED, wire.FinalStatus_FINAL_STATUS_FAILED,
		fmt.Sprintf("its %s failed%s on %s: %s", who, times, failures[0].NodeAddress, failures[0].Diagnostics))
	return true
}
