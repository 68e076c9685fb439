package scheduler

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Refusal says why the cluster's nodes could never run an application, even if
// they were empty. It is nil while there are no nodes, since any may yet join.
func (s *Scheduler) Refusal(shape Shape) error {
	if len(s.nodes) == 0 {
		return nil
	}
	var largest Size
	var served, forMaster, forWorker, forBoth int
	master, platforms := Size{MemoryMB: shape.MasterMB}, map[string]bool{}
	for m, n := range s.models {
		if platforms[m.Platform] = true; !m.serves(shape.Need) {
			continue
		}
		served += n
		largest = Size{MemoryMB: max(largest.MemoryMB, m.capacity.MemoryMB), VCores: max(largest.VCores, m.capacity.VCores)}
		for count, size := range map[*int]Size{&forMaster: master, &forWorker: shape.Worker, &forBoth: shape.Worker.Plus(master, 1)} {
			if m.capacity.Holds(size) {
				*count += n
			}
		}
	}
	switch {
	case !platforms[shape.Platform]:
		return fmt.Errorf("its executable is built for %s, and the nodes run %s", shape.Platform, strings.Join(slices.Sorted(maps.Keys(platforms)), " and "))
	case served == 0:
		return errors.New("no node manager runs as root, so none can keep users apart, and they serve only admins")
	case forWorker == 0:
		return fmt.Errorf("a container needs %s, and no node has more than %s", describe(shape.Worker), describe(largest))
	case forMaster == 0:
		return fmt.Errorf("its master needs %d MB, and no node has more than %d MB", shape.MasterMB, largest.MemoryMB)
	case forBoth == 0 && max(forMaster, forWorker) == 1:
		return fmt.Errorf("a container needs %s beside its master's %d MB, and no node has more than %s", describe(shape.Worker), shape.MasterMB, describe(largest))
	}
	return nil
}

func describe(s Size) string { return fmt.Sprintf("%d MB and %d vcores", s.MemoryMB, s.VCores) }

// Explain says why an application can do no work, or "" if it can, or is about to.
func (s *Scheduler) Explain(id string) string {
	app := s.apps[id]
	if app == nil || app.HasMaster && (app.Held > 0 || app.Pending == 0) {
		return ""
	}
	var reason string
	switch err := s.Refusal(app.Shape); {
	case len(s.nodes) == 0:
		return "no node has joined the cluster, or all have gone"
	case err != nil:
		return err.Error()
	case s.troubled.Len() == len(s.nodes):
		reason = "no node can take containers"
	case app.HasMaster && s.free.find(app.Need, app.Worker, nil) == nil:
		reason = "no node has room for a container of " + describe(app.Worker)
	case app.HasMaster:
		return ""
	case s.fullOfDrivers(app.Shape):
		reason = "drivers take at most an eighth of the cluster's memory, and others have that"
	case s.forHomes.find(app.Need, app.Worker, nil) == nil:
		reason = "no node has room, beside other jobs' masters, for a container of " + describe(app.Worker)
	case s.forMasters.find(app.Need, Size{MemoryMB: app.MasterMB}, nil) == nil:
		reason = fmt.Sprintf("no node has room for its master of %d MB; masters take at most half of a node, and leave room for workers", app.MasterMB)
	default:
		return ""
	}
	for _, n := range s.troubled.leading(3) {
		reason += fmt.Sprintf("; %s: %s", n.Address, n.Trouble)
	}
	return reason
}

// Slots returns, by platform, how many such workers the nodes that serve a user hold when empty.
func (s *Scheduler) Slots(admin bool, worker Size) map[string]int64 {
	slots := map[string]int64{}
	for m, n := range s.models {
		if m.serves(Need{m.Platform, admin}) {
			slots[m.Platform] += int64(n) * min(m.capacity.MemoryMB/max(worker.MemoryMB, 1), m.capacity.VCores/max(worker.VCores, 1))
		}
	}
	return slots
}

// MostMemory returns the most MB that a worker may grow to: what masters leave of the largest node that could hold it.
func (s *Scheduler) MostMemory(shape Shape) (most int64) {
	for m := range s.models {
		if m.serves(shape.Need) && m.capacity.VCores >= shape.Worker.VCores {
			most = max(most, m.capacity.MemoryMB/2)
		}
	}
	return most
}
