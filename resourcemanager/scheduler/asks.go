package scheduler

import (
	"maps"
	"slices"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// wishes are what an application's present master has said.
type wishes struct {
	attempt int32 // 0 until it has spoken
	// asks are those with no container. Ready of them are not deferred, and are in
	// the two lists, among some that are gone; the woken ones go first.
	asks         map[int64]*ask
	fresh, woken []*ask
	ready        int
	backlog      int
	avoid        []string
	memoryMB     int64
	resizing     bool
}

type ask struct {
	*wire.Ask
	app *app
	// A deferred ask waits for one of its hosts, until it is due.
	deferred, gone bool
	due            int64
}

// A message is a master's report, or with none the end of its session.
type message struct {
	master *state.MasterRef
	said   *wire.MasterReport
}

// Hear takes a master's report, or nil once its session has ended. It counts from
// the next pass, by when no grant is on its way, so each ask has a container or has none.
func (s *Scheduler) Hear(master *state.MasterRef, said *wire.MasterReport) {
	s.heard = append(s.heard, message{master, said})
}

func (s *Scheduler) listen() {
	for _, m := range s.heard {
		a := s.apps[m.master.Application]
		if a == nil || !a.record.Attending() || a.record.Attempt() != m.master.Attempt {
			continue
		}
		if s.noteApp(a); m.said == nil {
			a.forget()
			continue
		}
		if a.attempt != m.master.Attempt {
			a.forget()
			a.attempt, a.asks = m.master.Attempt, map[int64]*ask{}
		}
		a.avoid, a.memoryMB, a.backlog = m.said.Avoid, m.said.WorkerMemoryMb, int(min(max(m.said.Backlog, 0), wire.MaxAsks))
		if !m.said.Partial && !slices.Equal(m.said.Env, a.record.WorkerEnv) {
			s.commands = append(s.commands, &state.Command{Kind: &state.Command_Equip{Equip: &state.Equip{Master: m.master, Env: m.said.Env}}})
		}
		for _, id := range dropped(a, m.said) {
			s.drop(a, id)
		}
		for _, k := range m.said.Asks {
			if a.asks[k.Id] == nil && a.record.ByAsk[k.Id] == nil && len(a.asks)+len(a.record.ByAsk) < 2*wire.MaxAsks { // with those being released
				a.add(&ask{Ask: k, app: a})
			}
		}
	}
	s.heard = emptied(s.heard)
}

// dropped returns the asks that a report withdraws. A whole one does so by leaving them out.
func dropped(a *app, said *wire.MasterReport) []int64 {
	if said.Partial {
		return said.Dropped
	}
	wanted := make(map[int64]bool, len(said.Asks))
	for _, k := range said.Asks {
		wanted[k.Id] = true
	}
	ids := slices.DeleteFunc(slices.AppendSeq(slices.Collect(maps.Keys(a.asks)), maps.Keys(a.record.ByAsk)), func(id int64) bool { return wanted[id] })
	slices.Sort(ids)
	return ids
}

func (s *Scheduler) drop(a *app, id int64) {
	if c := a.record.ByAsk[id]; c != nil {
		s.commands = append(s.commands, &state.Command{Kind: &state.Command_Release{Release: c.Id}})
	} else if k := a.asks[id]; k != nil {
		a.remove(k)
	}
}

func (w *wishes) add(k *ask) {
	if len(w.fresh) > 2*len(w.asks)+64 {
		w.fresh = slices.DeleteFunc(w.fresh, func(k *ask) bool { return k.gone })
	}
	w.asks[k.Id], w.fresh = k, append(w.fresh, k)
	w.ready++
}

func (w *wishes) remove(k *ask) {
	if delete(w.asks, k.Id); !k.deferred {
		w.ready--
	}
	k.gone = true
}

func (w *wishes) forget() {
	for _, k := range w.asks {
		k.gone = true
	}
	*w = wishes{}
}

// take takes the first ready ask off its list.
func (w *wishes) take() (k *ask) {
	for k == nil || k.gone {
		list := &w.fresh
		if len(w.woken) > 0 {
			list = &w.woken
		}
		k, (*list)[0], *list = (*list)[0], nil, (*list)[1:]
	}
	return k
}

func (a *app) demand() int {
	switch {
	case a.phase() == forMaster:
		return 1
	case a.resizing:
		return 0
	}
	return a.ready
}

// resize has the state take the size of worker that a master wants. Until it has, the master is granted nothing.
func (s *Scheduler) resize(a *app) {
	asked := a.record.Spec.Worker.GetSize().GetMemoryMb()
	if a.resizing = false; a.attempt == 0 || max(a.memoryMB, a.worker.MemoryMB) <= asked {
		return
	}
	if most := s.mostMemory(a); most > 0 {
		if size := max(min(a.memoryMB, most), asked); size != a.worker.MemoryMB {
			a.resizing = true
			s.commands = append(s.commands, &state.Command{Kind: &state.Command_Resize{Resize: &state.Resize{Application: a.record.Id, WorkerMemoryMb: size}}})
		}
	}
}

// nearby returns a node with room on one of an ask's hosts, and whether any there could ever have that.
func (s *Scheduler) nearby(k *ask) (_ *node, hope bool) {
	a := k.app
	for _, host := range k.Hosts {
		for _, n := range s.hosts[strings.ToLower(host)] {
			if n.usable && n.serves(a.need) && n.capacity.Holds(a.worker) && !slices.Contains(a.avoid, n.address) {
				if hope = true; n.unclaimed().Holds(a.worker) {
					return n, true
				}
			}
		}
	}
	return nil, hope
}

// await sets aside an ask that could have had another node, unless it has waited long enough.
func (s *Scheduler) await(k *ask) bool {
	if s.LocalityWait == 0 || s.state.Queues.NoLocalityWait || k.due != 0 && k.due <= s.now {
		return false
	}
	if k.due == 0 {
		k.due, s.deferred = s.now+s.LocalityWait, append(s.deferred, k)
	}
	k.deferred = true
	k.app.ready--
	for _, host := range k.Hosts {
		host = strings.ToLower(host)
		list := s.awaited[host]
		if len(list) == cap(list) {
			list = slices.DeleteFunc(list, func(k *ask) bool { return k.gone || !k.deferred })
		}
		if s.hosts[host] != nil {
			s.awaited[host] = append(list, k)
		}
	}
	return true
}

func (s *Scheduler) wake(k *ask) {
	if a := k.app; k.deferred && !k.gone {
		k.deferred, a.woken, a.ready = false, append(a.woken, k), a.ready+1
		s.noteApp(a)
	}
}

// wakeFor wakes the asks that wait for a node, if it has any room.
func (s *Scheduler) wakeFor(n *node) {
	if len(s.awaited) == 0 || n.unclaimed().VCores < 1 {
		return
	}
	for _, host := range namesOf(n.address) {
		for _, k := range s.awaited[host] {
			s.wake(k)
		}
		delete(s.awaited, host)
	}
}

func (s *Scheduler) wakeDue() {
	for len(s.deferred) > 0 && (s.deferred[0].due <= s.now || s.deferred[0].gone) {
		s.wake(s.deferred[0])
		s.deferred = s.deferred[1:]
	}
	if len(s.deferred) == 0 {
		clear(s.awaited)
	}
}
