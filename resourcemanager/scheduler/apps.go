package scheduler

import (
	"cmp"
	"slices"

	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// A phase is what an application waits for.
type phase int

const (
	forMaster phase = iota
	forWorkers
	phases
)

// A shape is what an application needs. Applications of one shape are scheduled alike.
type shape struct {
	need
	master, worker Size
}

func shapeOf(record *state.App) shape {
	return shape{need{record.Spec.Platform, record.Admin}, record.MasterSize(), record.WorkerSize()}
}

func (s shape) driver() bool { return s.worker == Size{} }

func (s shape) size(p phase) Size {
	if p == forMaster {
		return s.master
	}
	return s.worker
}

// A class is the applications of one shape.
type class struct {
	shape
	members, admitted int
	home              *node
	// For each phase: how many lines are open, those parked for lack of room, the last
	// pass in which there was none, and who has been served since the last round.
	open   [phases]int
	parked [phases][]*line
	full   [phases]int64
	served [phases][]*app
}

// An app is an application that has not ended.
type app struct {
	record *state.App
	*class
	leaf     *queue // nil while it is detached
	user     *user
	lines    *lines
	priority int32

	// What it holds, with grants that are on their way.
	masterMB int64
	workers  Size
	held     int
	share    float64 // the workers' dominant share of the cluster
	// wants is how many containers it would take now. If that is any, it has stood in line since that pass.
	wants    int
	line     *line
	at       int
	since    int64
	servedAt [phases]int64

	wishes
	// booked is how many containers it has been granted on paper, and claimed how many are being preempted for.
	booked, claimed int
	reservation     *claim
	lapses          int
	overtakenAt     int64 // since its last grant
	// graceEnds is when the last claim that preempted for its master was due.
	graceEnds int64
	// It should keep only limit workers, if that is not 0, for the sake of its heirs.
	limit int
	heirs []*app

	expires  int64
	mortalAt int
	stale    bool
}

func byAge(a, b *app) int { return cmp.Compare(a.record.Number, b.record.Number) }

func (a *app) phase() phase {
	if a.masterMB == 0 {
		return forMaster
	}
	return forWorkers
}

// request is the size of the container that it waits for.
func (a *app) request() Size { return a.size(a.phase()) }

func (s *Scheduler) touchApp(id string) {
	a := s.apps[id]
	if record := s.state.Active[id]; a == nil && record != nil {
		a = &app{record: record}
		s.apps[id] = a
	}
	s.noteApp(a)
}

func (s *Scheduler) noteApp(a *app) {
	if a != nil && !a.stale {
		a.stale, s.staleApps = true, append(s.staleApps, a)
	}
}

func (s *Scheduler) refreshApp(a *app) {
	r := a.record
	if a.stale = false; !r.Attending() || a.attempt != r.Attempt() {
		a.forget()
	}
	if a.leaf != nil && (r.Over() || a.leaf.Path != r.Queue || a.priority != r.Priority || a.shape != shapeOf(r)) {
		s.dropClaims(func(c *claim) bool { return c.app == a })
		s.detach(a)
	}
	if r.Over() {
		s.mortal.set(a, false)
		delete(s.apps, r.Id)
		return
	}
	if a.leaf == nil {
		s.attach(a)
	}
	if a.expires != r.Expires {
		a.expires = r.Expires
		s.mortal.set(a, true)
	}
	masterMB, held := r.Master.GetSize().GetMemoryMb(), r.Live
	if r.Master != nil {
		held--
	}
	if workers := r.Allocated.Plus(Size{MemoryMB: masterMB}, -1); workers != a.workers || held != a.held {
		s.chargeWorkers(a, workers.Plus(a.workers, -1), held-a.held)
	}
	s.seat(a, masterMB)
	s.resize(a)
	s.want(a, a.demand())
}

func (s *Scheduler) attach(a *app) {
	r := a.record
	leaf, of := s.queues[r.Queue], shapeOf(r)
	i := slices.IndexFunc(s.classes, func(c *class) bool { return c.shape == of })
	if i < 0 {
		i, s.classes = len(s.classes), append(s.classes, &class{shape: of})
	}
	a.leaf, a.class, a.priority, a.user, a.servedAt = leaf, s.classes[i], r.Priority, leaf.users[r.User], [phases]int64{}
	if a.user == nil {
		a.user = &user{name: r.User, weight: cmp.Or(leaf.UserWeights[r.User], 1), lines: map[*class]*lines{}}
		leaf.users[r.User], leaf.weights = a.user, leaf.weights+a.user.weight
	}
	if a.lines = a.user.lines[a.class]; a.lines == nil {
		a.lines = newLines(a)
		a.user.lines[a.class] = a.lines
	}
	a.members++
	a.lines.members++
	i, _ = slices.BinarySearchFunc(leaf.apps, a, byAge)
	leaf.apps = slices.Insert(leaf.apps, i, a)
	for _, c := range r.ByAsk {
		s.remember(leaf, c)
		leaf.mixed = true
	}
}

func (s *Scheduler) detach(a *app) {
	leaf := a.leaf
	if leaf == nil {
		return
	}
	s.want(a, 0)
	s.chargeWorkers(a, Size{}.Plus(a.workers, -1), -a.held)
	s.seat(a, 0)
	if a.lines.members--; a.lines.members == 0 {
		delete(a.user.lines, a.class)
	}
	if len(a.user.lines) == 0 {
		delete(leaf.users, a.user.name)
		leaf.weights -= a.user.weight
	}
	if a.members--; a.members == 0 {
		s.setHome(a.class, nil)
		s.classes = without(s.classes, a.class)
	}
	if leaf.apps, a.leaf = without(leaf.apps, a), nil; len(leaf.apps) == 0 {
		leaf.recent, leaf.weeded = nil, 0
	}
}

// chargeWorkers adds workers to what an application holds, or takes them away. The caller then files it, by want.
func (s *Scheduler) chargeWorkers(a *app, size Size, count int) {
	a.workers, a.held = a.workers.Plus(size, 1), a.held+count
	a.share = s.whole().taken(a.workers)
	s.charge(a, account{used: load{Size: size}, workers: count})
}

// seat says how much memory the application's master holds, which is 0 if it has none. The caller then files it.
func (s *Scheduler) seat(a *app, masterMB int64) {
	if masterMB == a.masterMB {
		return
	}
	more, count := masterMB-a.masterMB, int32(min(masterMB, 1)-min(a.masterMB, 1))
	change := account{used: load{Size{MemoryMB: more}, more}}
	if a.masterMB, a.admitted = masterMB, a.admitted+int(count); a.driver() {
		change.drivers = more
	} else if change.running, s.running[a.user.name] = count, s.running[a.user.name]+count; s.running[a.user.name] == 0 {
		delete(s.running, a.user.name)
	}
	for q := a.leaf; q != nil; q = q.parent {
		if q.workerSizes[a.worker.MemoryMB] += int(count); q.workerSizes[a.worker.MemoryMB] == 0 {
			delete(q.workerSizes, a.worker.MemoryMB)
		}
	}
	s.charge(a, change)
}

func (a *account) add(change *account) {
	a.used.Size, a.used.masters, a.held = a.used.Plus(change.used.Size, 1), a.used.masters+change.used.masters, a.held.Plus(change.held, 1)
	a.drivers, a.running, a.workers = a.drivers+change.drivers, a.running+change.running, a.workers+change.workers
}

// charge adds to the accounts of an application's user and queues, and moves those queues in their order.
func (s *Scheduler) charge(a *app, change account) {
	a.user.add(&change)
	fell := min(change.used.MemoryMB, change.used.VCores, change.held.MemoryMB) < 0
	for q := a.leaf; q != nil; q = q.parent {
		q.add(&change)
		q.level = q.scale.taken(q.used.Size)
		for p := range phases {
			if q.at[p] != 0 {
				q.parent.wanting[p].set(q, true)
			}
		}
		if fell || q.keptFor != nil { // any change may put a master ahead of that one
			s.ease(q)
		}
	}
}
