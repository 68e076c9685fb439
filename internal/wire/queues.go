package wire

import "strings"

// All returns the queue and all under it, each before its children.
func (q *QueueStatus) All() (all []*QueueStatus) {
	if q != nil {
		all = append(all, q)
	}
	for _, child := range q.GetChildren() {
		all = append(all, child.All()...)
	}
	return all
}

// InQueue reports whether the queue at a path is, or lies under, one with a name. The name may be any run of a path's parts.
func InQueue(path, name string) bool { return strings.Contains("."+path+".", "."+name+".") }
