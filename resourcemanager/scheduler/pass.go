package scheduler

import (
	"cmp"
	"slices"
)

// A Grant is a container for an application on a node.
type Grant struct {
	App, Node string
	Master    bool
}

// A Plan is the outcome of a pass.
type Plan struct {
	Grants []Grant
	// Limits holds, for each application over its share, how many workers it should keep.
	Limits map[string]int
}

// Pass grants at most limit containers. The scheduler takes them as made, until
// it is told otherwise of their nodes and applications.
func (s *Scheduler) Pass(limit int) (plan Plan) {
	for _, c := range s.classes {
		if c.admitted.Len() > 0 {
			s.findHome(c)
		}
	}
	plan.Grants = s.serve(plan.Grants, limit, func(c *class) *queue[*App] { return c.waiting }, s.admit)
	plan.Grants = s.serve(plan.Grants, limit, func(c *class) *queue[*App] { return c.hungry }, s.feed)
	if len(plan.Grants) < limit {
		plan.Limits = s.limits()
	}
	return plan
}

// serve takes the neediest application of all the classes' queues, again and
// again. A class drops out at the first that cannot be served, since none of
// its others can be.
func (s *Scheduler) serve(grants []Grant, limit int, line func(*class) *queue[*App], grant func(*class, *App) *node) []Grant {
	open := newQueue(func(a, b *class) bool { return s.comparePoverty(line(a).items[0], line(b).items[0]) < 0 })
	for _, c := range s.classes {
		open.set(c, line(c).Len() > 0)
	}
	for open.Len() > 0 && len(grants) < limit {
		c := open.items[0]
		open.set(c, false)
		app := line(c).items[0]
		master := !app.HasMaster
		if n := grant(c, app); n != nil {
			grants = append(grants, Grant{App: app.ID, Node: n.ID, Master: master})
			s.shelve(n, true)
			c.file(app, true)
			open.set(c, line(c).Len() > 0)
		}
	}
	return grants
}

func (s *Scheduler) comparePoverty(a, b *App) int {
	return cmp.Or(cmp.Compare(s.share(a, a.Held), s.share(b, b.Held)), cmp.Compare(a.Order, b.Order))
}

// share is the dominant share of the cluster that so many of the application's workers are.
func (s *Scheduler) share(app *App, workers int) float64 {
	memory := float64(app.Worker.MemoryMB) / float64(max(s.total.MemoryMB, 1))
	return float64(workers) * max(memory, float64(app.Worker.VCores)/float64(max(s.total.VCores, 1)))
}

func (s *Scheduler) findHome(c *class) {
	if c.home == nil {
		s.setHome(c, s.forHomes.find(c.Need, c.Worker, nil))
	}
}

func (s *Scheduler) admit(c *class, app *App) (n *node) {
	master := Size{MemoryMB: c.MasterMB}
	if s.findHome(c); c.home != nil && !s.fullOfDrivers(c.Shape) {
		n = s.forMasters.find(c.Need, master, nil)
	}
	if n != nil {
		n.Used, n.Masters, app.HasMaster = n.Used.Plus(master, 1), n.Masters+c.MasterMB, true
	} else if c.admitted.Len() == 0 {
		s.setHome(c, nil)
	}
	return n
}

// fullOfDrivers reports whether the shape is a driver's, and no more of those may start.
func (s *Scheduler) fullOfDrivers(shape Shape) bool {
	if shape.Worker != (Size{}) {
		return false
	}
	var taken int64
	for _, c := range s.classes {
		if c.Worker == (Size{}) {
			taken += int64(c.admitted.Len()) * c.MasterMB
		}
	}
	return taken > 0 && taken+shape.MasterMB > s.total.MemoryMB/8
}

func (s *Scheduler) feed(c *class, app *App) *node {
	n := s.free.find(c.Need, c.Worker, app.Avoid)
	if n == nil && len(app.Avoid) > 0 {
		n = s.free.find(c.Need, c.Worker, nil)
	}
	if n != nil {
		n.Used = n.Used.Plus(c.Worker, 1)
		app.Held, app.Pending = app.Held+1, app.Pending-1
	}
	return n
}

// maxMoves bounds the workers that one pass asks to have back. Later passes go on from there.
const maxMoves = 128

// A claim is an application's workers as they would be once the moves were made.
type claim struct {
	*App
	held, wants int
}

// limits moves workers, on paper, from the richest applications to the poorest
// that wait, for as long as that leaves the giver no poorer than the taker.
func (s *Scheduler) limits() map[string]int {
	poor := newQueue(func(a, b *claim) bool {
		return cmp.Or(cmp.Compare(s.share(a.App, a.held), s.share(b.App, b.held)), cmp.Compare(a.Order, b.Order)) < 0
	})
	for _, c := range s.classes {
		var claimants []*App
		if c.home != nil {
			claimants = c.hungry.leading(maxMoves)
		}
		// A master may be kept out by workers, and not only by other masters.
		if n := s.forHomes.find(c.Need, c.Worker, nil); n != nil && n.allowance() >= c.MasterMB && !s.fullOfDrivers(c.Shape) {
			claimants = slices.Concat(claimants, c.waiting.leading(1))
		}
		for _, app := range claimants {
			poor.set(&claim{app, app.Held, max(app.Pending, 1)}, true)
		}
	}
	if poor.Len() == 0 {
		return nil
	}
	rich := newQueue(func(a, b *claim) bool { return poor.before(b, a) })
	for _, c := range s.classes {
		for _, app := range c.admitted.leading(maxMoves) {
			rich.set(&claim{App: app, held: app.Held}, app.Held > 1)
		}
	}
	limits := map[string]int{}
	for moves := 0; moves < maxMoves && poor.Len() > 0; moves++ {
		taker := poor.items[0]
		giver, ok := rich.first(func(c *claim) bool { return c.Platform == taker.Platform })
		// An application with nothing is owed a worker even if that makes it the richer.
		if ok = ok && giver.App != taker.App; ok && taker.held > 0 {
			ok = s.share(giver.App, giver.held-1) >= s.share(taker.App, taker.held+1)
		}
		if ok {
			giver.held--
			limits[giver.ID] = giver.held
			rich.set(giver, giver.held > 1)
			taker.held, taker.wants = taker.held+1, taker.wants-1
		}
		poor.set(taker, ok && taker.wants > 0)
	}
	return limits
}
