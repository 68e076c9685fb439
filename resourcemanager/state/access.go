package state

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/wire"
)

// includes reports whether the list has a token's user, or one of its groups.
func (a *Access) includes(who *wire.Token) bool {
	return a.GetAnyone() || slices.Contains(a.GetUsers(), who.User) ||
		slices.ContainsFunc(who.Groups, func(group string) bool { return slices.Contains(a.GetGroups(), group) })
}

// grants reports whether the queue or any above it has the user in one kind of list, and whether any has such a list.
func (b *Branch) grants(list func(*Queue) *Access, who *wire.Token) (granted, listed bool) {
	for ; b != nil && !granted; b = b.Parent {
		granted, listed = list(b.Queue).includes(who), listed || list(b.Queue) != nil
	}
	return granted, listed
}

// MayAdminister reports whether a user may kill, move and read others' applications in the queue.
func (b *Branch) MayAdminister(who *wire.Token) bool {
	granted, _ := b.grants((*Queue).GetAdminister, who)
	return granted
}

// MayView reports whether a user is among those who may only read them.
func (b *Branch) MayView(who *wire.Token) bool {
	granted, _ := b.grants((*Queue).GetView, who)
	return granted
}

// MaySubmit reports whether a user may put applications in the queue. It is open until it, or one above, has a list.
func (b *Branch) MaySubmit(who *wire.Token) bool {
	granted, listed := b.grants((*Queue).GetSubmit, who)
	return granted || !listed || b.MayAdminister(who)
}

// Priorities returns the priority that a user's applications have in the queue unless
// they ask for another, and the highest. Once there are rules, whoever is in none stays at the default.
func (q *Queue) Priorities(who *wire.Token, ceiling int32) (usual, highest int32) {
	if usual, highest = q.DefaultPriority, ceiling; len(q.PriorityRules) > 0 {
		var best *PriorityRule
		for _, rule := range q.PriorityRules {
			if rule.Who.includes(who) && (best == nil || rule.MaxPriority > best.MaxPriority) {
				best = rule
			}
		}
		if highest = usual; best != nil {
			if highest = best.MaxPriority; best.DefaultPriority != nil {
				usual = *best.DefaultPriority
			}
		}
	}
	return min(usual, highest, ceiling), min(highest, ceiling)
}

// Place returns the leaf for a user who asks for the named one. Asking for
// "default" is asking for none, and gives a mapped one, or else the fallback, if there is one.
func (t *Tree) Place(who *wire.Token, name, fallback string) (*Branch, error) {
	named := name != "" && name != wire.Queue
	if !named || t.MappingsOverride {
		for _, m := range t.Mappings {
			if leaf := t.mapped(m, who); leaf != nil {
				return leaf, nil
			}
		}
	}
	if !named {
		if name = cmp.Or(fallback, wire.Queue); name == wire.Queue && t.byPath[DefaultQueue] != nil {
			name = DefaultQueue
		}
	}
	return t.FindLeaf(name)
}

// mapped returns the leaf that a mapping gives a user, if it is for them and there is such a leaf.
func (t *Tree) mapped(m *Mapping, who *wire.Token) *Branch {
	if !m.Who.includes(who) {
		return nil
	}
	primary, secondary := "", []string{""}
	if len(who.Groups) > 0 {
		primary = who.Groups[0]
	}
	if len(who.Groups) > 1 && strings.Contains(m.Queue, "%secondary_group") {
		secondary = who.Groups[1:]
	}
	// As in Hadoop, a dot in a name must not lead into another queue.
	plain := strings.NewReplacer(".", "_dot_").Replace
	for _, group := range secondary {
		name := strings.NewReplacer("%user", plain(who.User), "%primary_group", plain(primary), "%secondary_group", plain(group)).Replace(m.Queue)
		if leaf, err := t.FindLeaf(name); err == nil && !strings.HasPrefix(name, ".") {
			return leaf
		}
	}
	return nil
}
