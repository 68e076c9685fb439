package shuffle

import "bytes"

// Groups walks sorted records group by group.
type Groups struct {
	// Key and Value are the current record, while InGroup is true. They are
	// valid until the next call of a method.
	Key, Value []byte
	// InGroup is false once the current group has no more records.
	InGroup bool
	// GroupCount and RecordCount count what has been passed.
	GroupCount, RecordCount int64

	source   Records
	groupLen func(key []byte) int
	prefix   []byte
	more     bool
	again    int    // how often Value comes again
	values   []byte // those of Key that follow
}

// NewGroups groups records whose keys agree in their first groupLen(key) bytes,
// or in all of them if groupLen is nil. No group's prefix may start another's.
func NewGroups(source Records, groupLen func(key []byte) int) *Groups {
	g := &Groups{source: source, groupLen: groupLen}
	g.nextKey()
	return g
}

// NextGroup skips what is left of the current group, and reports whether
// another follows.
func (g *Groups) NextGroup() bool {
	for g.InGroup {
		g.Advance()
	}
	if !g.more {
		return false
	}
	prefix := g.Key
	if g.groupLen != nil {
		prefix = prefix[:g.groupLen(prefix)]
	}
	g.prefix = append(g.prefix[:0], prefix...)
	g.InGroup = true
	g.GroupCount++
	return true
}

// Prefix returns the bytes that the current group's keys share.
func (g *Groups) Prefix() []byte { return g.prefix }

// Advance moves past the current record.
func (g *Groups) Advance() {
	g.RecordCount++
	if g.again > 0 {
		g.again--
	} else {
		g.nextValue()
	}
}

// SkipRepeats moves to the last of the records that are known to be the same as the current one, and returns how many it has passed.
func (g *Groups) SkipRepeats() (n int) {
	n, g.again = g.again, 0
	g.RecordCount += int64(n)
	return n
}

func (g *Groups) nextValue() {
	if len(g.values) > 0 {
		g.Value, g.again, g.values = cutValue(g.values)
	} else if g.nextKey(); g.groupLen == nil {
		g.InGroup = g.more && bytes.Equal(g.Key, g.prefix)
	} else {
		g.InGroup = g.more && bytes.HasPrefix(g.Key, g.prefix)
	}
}

func (g *Groups) nextKey() {
	if g.Key, g.values, g.more = g.source.next(); g.more {
		g.Value, g.again, g.values = cutValue(g.values)
	}
}

// All yields the records that are left, whatever their groups.
func (g *Groups) All(yield func(key, value []byte) bool) {
	for g.more && yield(g.Key, g.Value) {
		g.Advance()
	}
}
