package engine

import (
	"cmp"
	"slices"
)

// A Group is a key, as a person would read it, and how many values a reducer got with it.
type Group struct {
	Key     string
	Records int64
}

// Largest holds the few largest of many groups, the largest first.
type Largest []Group

const maxLargest = 5

// Admits reports whether a group of that size would be kept.
func (l Largest) Admits(records int64) bool {
	return len(l) < maxLargest || records > l[maxLargest-1].Records
}

// Add keeps those of the groups that are large enough.
func (l *Largest) Add(groups ...Group) {
	*l = append(*l, groups...)
	slices.SortStableFunc(*l, func(a, b Group) int { return cmp.Compare(b.Records, a.Records) })
	*l = (*l)[:min(len(*l), maxLargest)]
}
