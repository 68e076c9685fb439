package scheduler

import (
	"maps"
	"math"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// An amount is memory and vcores, in which a share need not be whole.
type amount [2]float64

func amountOf(s Size) amount { return amount{float64(s.MemoryMB), float64(s.VCores)} }

// slack absorbs rounding, so that three thirds are a whole.
const slack = 1e-9

func (a amount) times(factor float64) amount { return amount{a[0] * factor, a[1] * factor} }

func (a amount) floor() Size {
	return Size{MemoryMB: int64(a[0] * (1 + slack)), VCores: int64(a[1] * (1 + slack))}
}

func (a amount) ceil() Size {
	return Size{MemoryMB: int64(math.Ceil(a[0] * (1 - slack))), VCores: int64(math.Ceil(a[1] * (1 - slack)))}
}

// taken returns the part of the amount that a size is, in whichever resource that is the larger.
func (a amount) taken(s Size) float64 { return max(float64(s.MemoryMB)/a[0], float64(s.VCores)/a[1]) }

// An account is what some applications hold together.
type account struct {
	used load
	// held is claimed for them.
	held Size
	// drivers is the part of the masters' memory that is drivers'. The others' masters are running.
	drivers int64
	running int32
	workers int
}

type queue struct {
	*state.Queue
	account
	parent       *queue
	children     []*queue
	depth, order int

	guarantee, ceiling amount
	// scale is the guarantee, or a speck if there is none, so that such queues share alike. Level is the use, by that.
	scale amount
	level float64
	// A bounded queue has a maximum of its own. It counts its running applications by their workers' memory.
	bounded     bool
	maximum     Size
	workerSizes map[int64]int

	// For each phase: the children that want something, or a leaf's lines that do, and its own place.
	wanting [phases]heap[*queue]
	lines   [phases]heap[*line]
	at      [phases]int
	parked  []*line
	eased   bool

	// reserved is the part of its held room that reservations hold.
	reserved Size
	// actual is its use at the start of the round.
	actual Size
	// owedWhole says that it then waited for a container that its guarantee has room for.
	owedWhole bool
	// Masters that stand behind keptFor's may not start.
	keptFor *app

	users   map[string]*user
	weights float64 // the users' together
	apps    []*app  // the oldest first
	// recent has its workers' containers, the newest last unless it is mixed, and some that have ended or moved.
	recent []*wire.Container
	weeded int // how many were left when the ended ones last went
	mixed  bool
}

// A user is one user's applications in one leaf.
type user struct {
	account
	name   string
	weight float64
	lines  map[*class]*lines
}

// plant makes the tree of queues anew.
func (s *Scheduler) plant() {
	s.dropClaims(func(*claim) bool { return true })
	for _, a := range slices.SortedFunc(maps.Values(s.apps), byAge) {
		s.detach(a)
		s.noteApp(a)
	}
	s.queues, s.eased = map[string]*queue{}, nil
	s.root = s.grow(s.state.Queues.Root, nil)
	s.divide()
}

func (s *Scheduler) grow(policy *state.Queue, parent *queue) *queue {
	q := &queue{Queue: policy, parent: parent, order: len(s.queues), users: map[string]*user{}, workerSizes: map[int64]int{}}
	if s.queues[q.Path] = q; parent != nil {
		q.depth = parent.depth + 1
	}
	for p := range phases {
		q.wanting[p] = heap[*queue]{at: func(q *queue) *int { return &q.at[p] }, before: func(a, b *queue) bool {
			return a.level < b.level || a.level == b.level && a.order < b.order
		}}
		q.lines[p] = heap[*line]{at: func(l *line) *int { return &l.at }, before: func(a, b *line) bool { return precedes(a.head(), b.head()) }}
	}
	for _, child := range policy.Children {
		q.children = append(q.children, s.grow(child, q))
	}
	return q
}

// whole is the cluster that the shares are of. It is never nothing.
func (s *Scheduler) whole() amount {
	return amount{float64(max(s.shared.MemoryMB, 1)), float64(max(s.shared.VCores, 1))}
}

// divide works out every share again, for the cluster's present size.
func (s *Scheduler) divide() {
	s.shared = s.total
	s.root.guarantee, s.root.ceiling = s.whole(), s.whole()
	s.apportion(s.root)
	s.unparkAll()
}

func (s *Scheduler) apportion(q *queue) {
	q.maximum = q.ceiling.floor()
	for r, whole := range s.whole() {
		q.scale[r] = max(q.guarantee[r], whole*slack)
		divideAmong(q, r)
	}
	q.level = q.scale.taken(q.used.Size)
	for _, child := range q.children {
		s.apportion(child)
	}
	for _, a := range q.apps {
		a.share = s.whole().taken(a.workers)
	}
	for p := range phases {
		for _, u := range q.users {
			for _, l := range u.lines {
				l.of[p].apps.reorder()
			}
		}
		q.wanting[p].reorder()
		q.lines[p].reorder()
	}
}

// divideAmong shares one resource among a queue's children: sizes come first,
// then percentages of what they leave, and weights have the rest.
func divideAmong(q *queue, resource int) {
	absolute := func(share *state.Share) float64 { return amountOf(state.SizeOf(share.GetAbsolute()))[resource] }
	var sizes, percents, weights float64
	for _, child := range q.children {
		sizes, percents, weights = sizes+absolute(child.Capacity), percents+child.Capacity.GetPercent(), weights+child.Capacity.GetWeight()
	}
	all := q.guarantee[resource]
	left := max(all-sizes, 0)
	for _, child := range q.children {
		ceiling := q.ceiling[resource]
		if child.Maximum.GetAbsolute() != nil {
			ceiling, child.bounded = min(ceiling, absolute(child.Maximum)), true
		} else if child.Maximum != nil && child.Maximum.GetPercent() < 100 {
			ceiling, child.bounded = ceiling*child.Maximum.GetPercent()/100, true
		}
		guarantee := absolute(child.Capacity)*min(all/max(sizes, slack), 1) + left*child.Capacity.GetPercent()/100 +
			left*max(1-percents/100, 0)*child.Capacity.GetWeight()/max(weights, slack)
		child.guarantee[resource], child.ceiling[resource] = min(guarantee, ceiling), ceiling
	}
}

func (q *queue) wants(p phase) bool { return !q.wanting[p].empty() || !q.lines[p].empty() }

// within reports whether q is top, or under it.
func (q *queue) within(top *queue) bool {
	for q.depth > top.depth {
		q = q.parent
	}
	return q == top
}

// diverge returns the siblings that two different leaves are, or are under.
func diverge(a, b *queue) (_, _ *queue) {
	for a.parent != b.parent {
		if a.depth > b.depth {
			a = a.parent
		} else {
			b = b.parent
		}
	}
	return a, b
}

// ease has the lines that a queue's limits held looked at again.
func (s *Scheduler) ease(q *queue) {
	if len(q.parked) > 0 && !q.eased {
		q.eased, s.eased = true, append(s.eased, q)
	}
}

// remember adds a worker's container to those that could be preempted.
func (s *Scheduler) remember(leaf *queue, c *wire.Container) {
	if len(leaf.recent) > leaf.weeded*5/4+16 { // nothing else keeps the ended ones in memory
		leaf.recent = slices.DeleteFunc(leaf.recent, func(c *wire.Container) bool { return c.Exit != nil })
		leaf.weeded = len(leaf.recent)
	}
	if s.Preempt && !leaf.NoPreemption {
		leaf.recent = append(leaf.recent, c)
	}
}
