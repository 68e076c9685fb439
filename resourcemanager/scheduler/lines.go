package scheduler

import (
	"cmp"
	"slices"
)

// A line is one user's applications of one shape that wait in one leaf, for
// masters or for workers. What holds back its first holds back them all.
type line struct {
	leaf   *queue
	user   *user
	class  *class
	phase  phase
	apps   heap[*app]
	at     int
	parked bool
}

type lines struct {
	of      [phases]line
	members int
}

func newLines(a *app) *lines {
	l := new(lines)
	for p := range phases {
		l.of[p] = line{leaf: a.leaf, user: a.user, class: a.class, phase: p, apps: heap[*app]{before: precedes, at: func(a *app) *int { return &a.at }}}
	}
	return l
}

func (l *line) head() *app { return l.apps.items[0] }

// precedes is a leaf's order, but for its users' limits.
func precedes(a, b *app) bool {
	order := rank(a, b)
	return order < 0 || order == 0 && a.record.Number < b.record.Number
}

// rank leaves out what only breaks ties.
func rank(a, b *app) int {
	switch {
	case a.priority != b.priority:
		return cmp.Compare(b.priority, a.priority)
	case a.leaf.Fair:
		return cmp.Compare(a.share, b.share)
	}
	return byAge(a, b)
}

// compare is negative if a pass would serve a before b, for a better reason than to break a tie.
func (s *Scheduler) compare(a, b *app) int {
	if a.leaf != b.leaf {
		x, y := diverge(a.leaf, b.leaf)
		return compareRoughly(x.level, y.level)
	}
	if a.user != b.user && a.leaf.limitsUsers() {
		switch overA, overB := s.beyondShare(a), s.beyondShare(b); {
		case overA && overB:
			return compareRoughly(s.standing(a.user), s.standing(b.user))
		case overA:
			return 1
		case overB:
			return -1
		}
	}
	return rank(a, b)
}

func compareRoughly(a, b float64) int {
	if max(a, b) <= min(a, b)*(1+slack) {
		return 0
	}
	return cmp.Compare(a, b)
}

func (q *queue) limitsUsers() bool { return q.MinimumUserPercent < 100 && len(q.users) > 1 }

// fraction is the part of a leaf that a user may have while others wait.
func (q *queue) fraction(u *user) float64 {
	return u.weight * max(1/q.weights, q.MinimumUserPercent/100)
}

// beyondShare reports whether one more container would take an application's user past that.
func (s *Scheduler) beyondShare(a *app) bool {
	whole, q := s.whole(), a.leaf
	size := max(q.guarantee[0]/whole[0], q.guarantee[1]/whole[1], whole.taken(q.used.Plus(a.request(), 1)))
	return whole.taken(a.user.used.Plus(a.request(), 1)) > q.fraction(a.user)*size*(1+slack)
}

func (s *Scheduler) standing(u *user) float64 { return s.whole().taken(u.used.Size) / u.weight }

// next returns the application whose turn it is, if any wants something.
func (s *Scheduler) next(p phase) *app {
	q := s.root
	for !q.wanting[p].empty() {
		q = q.wanting[p].items[0]
	}
	if q.lines[p].empty() {
		return nil
	}
	if !q.limitsUsers() {
		return q.lines[p].items[0].head()
	}
	if l, ok := q.lines[p].first(func(l *line) bool { return !s.beyondShare(l.head()) }); ok {
		return l.head()
	}
	// Room is never left idle for a share's sake.
	return slices.MinFunc(q.lines[p].items, func(a, b *line) int {
		return cmp.Or(compareRoughly(s.standing(a.user), s.standing(b.user)), rank(a.head(), b.head()), byAge(a.head(), b.head()))
	}).head()
}

// want says how many containers an application would take, and puts it in its place, which may have changed.
func (s *Scheduler) want(a *app, count int) {
	var now *line
	if a.wants = count; count > 0 {
		now = &a.lines.of[a.phase()]
	}
	if old := a.line; old != nil && old != now {
		if old.apps.set(a, false); old.apps.empty() {
			s.waiting--
		}
		s.file(old)
	}
	if now != nil {
		if now.apps.empty() {
			s.waiting++
		}
		if a.line != now && !s.onPaper {
			a.since = s.passes
		}
		now.apps.set(a, true)
		s.file(now)
	}
	a.line = now
}

func (s *Scheduler) file(l *line) {
	was, open := l.at != 0, !l.parked && !l.apps.empty()
	if l.leaf.lines[l.phase].set(l, open); open == was {
		return
	}
	if open {
		l.class.open[l.phase]++
	} else {
		l.class.open[l.phase]--
	}
	for q := l.leaf; q.parent != nil && q.wants(l.phase) != (q.at[l.phase] != 0); q = q.parent {
		q.parent.wanting[l.phase].set(q, q.wants(l.phase))
	}
}

// park takes a line out of the running, and adds it to a list of those that the same thing holds.
func (s *Scheduler) park(l *line, list *[]*line) {
	l.parked, *list = true, append(*list, l)
	s.file(l)
}

func (s *Scheduler) unpark(list *[]*line) {
	for _, l := range *list {
		l.parked = false
		s.file(l)
	}
	*list = emptied(*list)
}

func (s *Scheduler) unparkAll() {
	for _, c := range s.classes {
		s.unpark(&c.parked[forMaster])
		s.unpark(&c.parked[forWorkers])
	}
	var visit func(*queue)
	visit = func(q *queue) {
		s.unpark(&q.parked)
		for _, child := range q.children {
			visit(child)
		}
	}
	visit(s.root)
}
