package wire

import "slices"

// After returns all that should be on a node, given all that should have been before this message.
func (a *Assignment) After(last *Assignment) *Assignment {
	if !a.Partial {
		return a
	}
	return &Assignment{
		Lineage: last.GetLineage(), Term: last.GetTerm(), ResourceManagers: last.GetResourceManagers(),
		Containers: replace(last.GetContainers(), a.Containers, a.GoneContainers), Tenants: replace(last.GetTenants(), a.Tenants, a.GoneTenants),
	}
}

func replace[T interface{ GetId() string }](old, changed []T, gone []string) []T {
	replaced := make(map[string]bool, len(changed)+len(gone))
	for _, id := range gone {
		replaced[id] = true
	}
	for _, item := range changed {
		replaced[item.GetId()] = true
	}
	return append(slices.DeleteFunc(slices.Clone(old), func(item T) bool { return replaced[item.GetId()] }), changed...)
}
