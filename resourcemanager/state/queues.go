package state

import (
	"fmt"
	"slices"
	"strings"
)

// DefaultQueue is the one leaf of a cluster that has been given no policy.
const DefaultQueue = "root.default"

// defaultPolicy returns how such a cluster is shared: evenly, among all its applications.
func defaultPolicy() *Policy {
	all := &Share{Kind: &Share_Percent{Percent: 100}}
	return &Policy{Root: &Queue{Path: "root", Capacity: all, MinimumUserPercent: 100, Children: []*Queue{
		{Path: DefaultQueue, Capacity: all, Fair: true, MinimumUserPercent: 100},
	}}}
}

// Name returns the last part of the queue's path.
func (q *Queue) Name() string { return q.Path[strings.LastIndexByte(q.Path, '.')+1:] }

// Leaf reports whether applications can run in the queue.
func (q *Queue) Leaf() bool { return len(q.Children) == 0 }

// A Branch is a queue in its tree.
type Branch struct {
	*Queue
	Parent *Branch
	// Active counts the unfinished applications in and under it.
	Active int32
}

// A Tree is a policy whose queues can be looked up.
type Tree struct {
	*Policy
	byPath map[string]*Branch
	byName map[string][]*Branch
}

// NewTree indexes a policy.
func NewTree(policy *Policy) *Tree {
	t := &Tree{Policy: policy, byPath: map[string]*Branch{}, byName: map[string][]*Branch{}}
	var add func(*Queue, *Branch)
	add = func(q *Queue, parent *Branch) {
		b := &Branch{Queue: q, Parent: parent}
		t.byPath[q.Path], t.byName[q.Name()] = b, append(t.byName[q.Name()], b)
		for _, child := range q.Children {
			add(child, b)
		}
	}
	add(policy.Root, nil)
	return t
}

// Nearest returns the queue at a path, or if that has been removed, the nearest that was above it.
func (t *Tree) Nearest(path string) *Branch {
	for t.byPath[path] == nil && strings.Contains(path, ".") {
		path = path[:strings.LastIndexByte(path, '.')]
	}
	if b := t.byPath[path]; b != nil {
		return b
	}
	return t.byPath[t.Root.Path]
}

// FindLeaf returns the leaf with a path, or with an end of one that no other has.
func (t *Tree) FindLeaf(name string) (*Branch, error) {
	found := []*Branch{t.byPath[name]}
	if found[0] == nil {
		found = slices.DeleteFunc(slices.Clone(t.byName[name[strings.LastIndexByte(name, '.')+1:]]), func(b *Branch) bool { return !strings.HasSuffix(b.Path, "."+name) })
	}
	switch {
	case len(found) == 0:
		return nil, fmt.Errorf("there is no queue %.80q; the cluster has %s", name, someLeaves(t.Root))
	case len(found) > 1:
		return nil, fmt.Errorf("the queue %s could be %s or %s; give its whole path", name, found[0].Path, found[1].Path)
	case !found[0].Leaf():
		return nil, fmt.Errorf("the queue %s is a parent, and jobs run only in leaves; under it are %s", found[0].Path, someLeaves(found[0].Queue))
	}
	return found[0], nil
}

func someLeaves(top *Queue) string {
	const most = 10
	var paths []string
	for next := []*Queue{top}; len(next) > 0 && len(paths) <= most; next = append(next[1:], next[0].Children...) {
		if next[0].Leaf() {
			paths = append(paths, next[0].Path)
		}
	}
	if len(paths) > most {
		paths[most] = "and more"
	}
	return strings.Join(paths, ", ")
}

// ShortName returns a queue's name, or its path if the name would not find it.
func (t *Tree) ShortName(path string) string {
	if b := t.byPath[path]; b != nil && len(t.byName[b.Name()]) == 1 {
		return b.Name()
	}
	return path
}

func (t *Tree) count(app *App, sign int32) {
	for b := t.byPath[app.Queue]; b != nil; b = b.Parent {
		b.Active += sign
	}
}

// Admits says why a leaf can take no application from another, or from outside if that is "", if it cannot.
func (t *Tree) Admits(path, from string) error {
	leaf, err := t.FindLeaf(path)
	for b := leaf; b != nil; b = b.Parent {
		switch {
		case b.Stopped:
			return fmt.Errorf("the queue %s is stopped", leaf.Path)
		case b.MaxApplications > 0 && b.Active >= b.MaxApplications && !strings.HasPrefix(from, b.Path+"."):
			return fmt.Errorf("the queue %s has %d unfinished applications, which is its maximum-applications", b.Path, b.Active)
		}
	}
	return err
}

// setPolicy refuses a policy that would leave an unfinished application with no queue.
func (s *State) setPolicy(policy *Policy) error {
	tree := NewTree(policy)
	for _, app := range byID(s.Active) {
		if b := tree.byPath[app.Queue]; b == nil || !b.Leaf() {
			return fmt.Errorf("the change is %w: %s would no longer be a leaf, and has %d unfinished applications, such as %s; stop that queue, and move them or let them end",
				ErrRefused, app.Queue, s.Queues.Nearest(app.Queue).Active, app.Id)
		}
		tree.count(app, 1)
	}
	s.Policy, s.Queues, s.changes.Policy = policy, tree, true
	return nil
}

// findActive returns an application that has not ended.
func (s *State) findActive(id string) (*App, error) {
	app, err := s.Find(id)
	if err == nil && app.Over() {
		return nil, fmt.Errorf("%s %w", app.Id, ErrOver)
	}
	return app, err
}

func (s *State) move(c *Move) error {
	app, err := s.findActive(c.Application)
	if err != nil || app.Queue == c.Queue {
		return err
	}
	if err := s.Queues.Admits(c.Queue, app.Queue); err != nil {
		return fmt.Errorf("moving %s is %w: %w", app.Id, ErrRefused, err)
	}
	s.Queues.count(app, -1)
	app.Queue, app.Priority, s.changes.Apps[app.Id] = c.Queue, min(app.Priority, c.MaxPriority), true
	s.Queues.count(app, 1)
	app.limitLifetime(s.Queues.Nearest(app.Queue).MaxLifetimeSeconds)
	return nil
}

// limitLifetime has the application killed so long after its submission at the latest, unless that is 0.
func (a *App) limitLifetime(seconds int64) {
	if end := a.Submitted + 1000*seconds; seconds > 0 && (a.Expires == 0 || end < a.Expires) {
		a.Expires = end
	}
}

func (s *State) setLifetime(c *SetLifetime) error {
	app, err := s.findActive(c.Application)
	if err == nil {
		app.Expires, s.changes.Apps[app.Id] = c.Expires, true
		app.limitLifetime(s.Queues.Nearest(app.Queue).MaxLifetimeSeconds)
	}
	return err
}

func (s *State) prioritize(c *Prioritize) error {
	app, err := s.findActive(c.Application)
	if err == nil {
		app.Priority, s.changes.Apps[app.Id] = c.Priority, true
	}
	return err
}
