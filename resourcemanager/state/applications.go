package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// Attempt returns the number of the latest attempt, from 1, or 0 before the first.
func (a *App) Attempt() int32 { return int32(len(a.Attempts)) }

// Attending reports whether the latest attempt is still going on.
func (a *App) Attending() bool { return a.Master != nil && !a.Master.Stop }

// Items returns the content that the application needs kept.
func (a *App) Items() (items []Item) {
	for _, file := range a.Spec.Files {
		if file.Keep || !a.Over() {
			items = append(items, Item{a.User, file.Digest})
		}
	}
	for _, digest := range []string{a.Report, a.Secrets} {
		if digest != "" {
			items = append(items, Item{a.User, digest})
		}
	}
	return items
}

// Find returns an application, or says why there is none. For one that finished
// and has left the history, the error wraps ErrOver as well as ErrNotFound.
func (s *State) Find(id string) (*App, error) {
	if app := s.Apps[id]; app != nil {
		return app, nil
	}
	if cluster, n, _ := ids.ParseApplication(id); s.Origin <= cluster && cluster <= s.Cluster && n <= s.forgotten {
		return nil, fmt.Errorf("%s is %w: it %w, and has left the history", id, ErrNotFound, ErrOver)
	}
	return nil, fmt.Errorf("%s is %w in this cluster", id, ErrNotFound)
}

// Finished returns the history, the earliest to end first.
func (s *State) Finished() []*App { return s.finished }

// Ordered returns the applications in the order of their numbers.
func (s *State) Ordered() []*App { return s.ordered }

// Counts returns how many applications are in each state.
func (s *State) Counts() map[wire.ApplicationState]int {
	counts := maps.Clone(s.ended)
	for _, app := range s.Active {
		counts[app.State]++
	}
	return counts
}

// ByKey returns the user's application with the key that runs or has succeeded, or nil.
func (s *State) ByKey(user, key string) *App { return s.byKey[userKey{user, key}] }

// Mastered returns the application whose present master is the given attempt's.
func (s *State) Mastered(master *MasterRef) (*App, error) {
	app, err := s.findActive(master.GetApplication())
	switch {
	case err != nil:
		return nil, err
	case app.Attempt() != master.Attempt || !app.Attending():
		return nil, fmt.Errorf("attempt %d of %s %w", master.Attempt, app.Id, ErrStale)
	}
	return app, nil
}

func (s *State) submit(record *wire.Application) (id string, err error) {
	defer func() { // the secrets of a submission that starts nothing are not kept
		if app := s.Apps[record.Id]; record.Secrets != "" && (app == nil || app.Secrets != record.Secrets) {
			s.changes.Dropped = append(s.changes.Dropped, Item{record.User, record.Secrets})
		}
	}()
	cluster, n, _ := ids.ParseApplication(record.Id)
	switch same, keyed := s.Apps[record.Id], s.ByKey(record.User, record.Spec.GetKey()); {
	case same != nil && same.User == record.User:
		return same.Id, nil
	case keyed != nil:
		return keyed.Id, nil
	case same != nil || cluster != s.Cluster || n > s.reserved || n <= s.forgotten:
		return "", fmt.Errorf("%s is %w: that ID is taken, too old or not this cluster's; submit the job again", record.Id, ErrRefused)
	case len(s.Active) >= maxActive:
		return "", fmt.Errorf("%s is %w: the cluster has %d unfinished applications, which is its limit", record.Id, ErrRefused, maxActive)
	}
	if err := s.Queues.Admits(cmp.Or(record.Queue, DefaultQueue), ""); err != nil {
		return "", fmt.Errorf("%s is %w: %w", record.Id, ErrRefused, err)
	}
	if record.Parent != "" {
		parent := s.Active[record.Parent]
		if parent == nil || len(parent.Children) >= maxActive {
			return "", fmt.Errorf("%s is %w: its driver has ended, or has submitted %d", record.Id, ErrRefused, maxActive)
		}
		parent.Children, s.changes.Apps[parent.Id] = append(parent.Children, record.Id), true
	}
	record.Account, record.Submitted = s.accounts.numberOf(record.User), s.now
	app := s.addApp(record)
	queue := s.Queues.Nearest(app.Queue)
	app.limitLifetime(cmp.Or(app.Spec.LifetimeSeconds, queue.DefaultLifetimeSeconds))
	app.limitLifetime(queue.MaxLifetimeSeconds)
	s.changes.Apps[app.Id] = true
	s.changes.Added = append(s.changes.Added, app.Items()...)
	return app.Id, nil
}

func (s *State) addApp(record *wire.Application) *App {
	app := &App{Application: record, ByAsk: map[int64]*wire.Container{}, stopping: map[string]*wire.Container{}}
	app.Queue = cmp.Or(app.Queue, DefaultQueue) // as in a record from before there were queues
	_, app.Number, _ = ids.ParseApplication(record.Id)
	s.Apps[app.Id], s.ordered = app, slices.Insert(s.ordered, s.placeOf(app), app)
	if app.Over() {
		s.finished = append(s.finished, app)
		s.ended[app.State]++
	} else {
		s.Active[app.Id] = app
		s.Queues.count(app, 1)
	}
	if app.Spec.Key != "" && (!app.Over() || app.FinalStatus == wire.FinalStatus_FINAL_STATUS_SUCCEEDED) {
		s.byKey[userKey{app.User, app.Spec.Key}] = app
	}
	return app
}

func (s *State) placeOf(app *App) int {
	i, _ := slices.BinarySearchFunc(s.ordered, app.Number, func(other *App, n int64) int { return cmp.Compare(other.Number, n) })
	return i
}

func (s *State) dropKey(app *App) {
	if key := (userKey{app.User, app.Spec.Key}); s.byKey[key] == app {
		delete(s.byKey, key)
	}
}

func (s *State) kill(c *Kill) error {
	app, err := s.Find(c.Application)
	switch {
	case err != nil || app.Over():
		return err
	case app.Committing:
		return fmt.Errorf("killing %s is %w: it has begun to publish its output", app.Id, ErrRefused)
	}
	s.conclude(app, wire.ApplicationState_APPLICATION_STATE_KILLED, wire.FinalStatus_FINAL_STATUS_KILLED, c.Reason)
	return nil
}

func (s *State) conclude(app *App, state wire.ApplicationState, status wire.FinalStatus, diagnostics string) {
	app.State, app.FinalStatus, app.Diagnostics, app.Finished = state, status, diagnostics, s.now
	s.stopAll(app)
	for _, id := range app.Nodes {
		if node := s.Nodes[id]; node != nil {
			node.Tenants = without(node.Tenants, app)
		}
	}
	if app.housed = nil; app.Secrets != "" {
		s.changes.Dropped = append(s.changes.Dropped, Item{app.User, app.Secrets})
		app.Secrets = ""
	}
	if status != wire.FinalStatus_FINAL_STATUS_SUCCEEDED {
		s.dropKey(app)
	}
	delete(s.Active, app.Id)
	s.Queues.count(app, -1)
	s.ended[state]++
	s.finished, s.changes.Concluded, app.Heirs = append(s.finished, app), append(s.changes.Concluded, app), nil
	for _, id := range app.Children {
		if s.Active[id] != nil && status != wire.FinalStatus_FINAL_STATUS_SUCCEEDED {
			_ = s.kill(&Kill{Application: id, Reason: "its driver, " + app.Id + ", did not succeed"}) // one that is publishing goes on
		}
	}
}

// forget drops finished applications beyond the limit, and nodes that left long ago.
func (s *State) forget(history int) {
	for len(s.finished) > history && s.finished[0].Live == 0 {
		app := s.finished[0]
		s.finished, s.forgotten = s.finished[1:], max(s.forgotten, app.Number)
		s.dropKey(app)
		if app.Report != "" {
			s.changes.Dropped = append(s.changes.Dropped, Item{app.User, app.Report})
		}
		delete(s.Apps, app.Id)
		s.ended[app.State]--
		s.ordered = slices.Delete(s.ordered, s.placeOf(app), s.placeOf(app)+1)
		s.changes.Apps[app.Id] = true
	}
	const week = 7 * 24 * 3600 * 1000
	for len(s.departed) > 0 && s.now-s.departed[0].Since > week && len(s.departed[0].Tenants) == 0 {
		delete(s.Nodes, s.departed[0].Id)
		s.changes.Nodes[s.departed[0].Id] = true
		s.departed = s.departed[1:]
	}
}
