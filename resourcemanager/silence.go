package resourcemanager

import (
	"container/list"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// Silence is counted afresh by each leader. A pause of five seconds, with the
// wait for the next heartbeat, is within all of these.
const (
	// A node is lost sooner if gossip cannot hear it either.
	nodeSuspect, nodeLost = 7 * time.Second, 9 * time.Second
	// If most nodes fall silent together the fault is more likely the leader's.
	allLost = time.Minute
	// Thousands take longer than nodeLost to find a new leader. None is lost until they have stopped coming for so long.
	arrivalGap = 6 * time.Second

	masterLost, masterNeverStarted = 10 * time.Second, 15 * time.Minute // in which its files are fetched

	silenceTick = 500 * time.Millisecond
)

// A roll lists those who should be heard from, the longest silent first, so
// that finding the silent ones looks at no others.
type roll struct {
	order   list.List
	entries map[string]*list.Element
	// arrived is when one was last heard from for the first time, of those that the leader inherited.
	arrived time.Time
}

type rollEntry struct {
	id      string
	heard   time.Time
	awaited bool
}

// expect puts id on the roll, or takes it off.
func (r *roll) expect(id string, on bool) {
	if element := r.entries[id]; element == nil && on {
		r.entries[id] = r.order.PushBack(&rollEntry{id: id, heard: time.Now()})
	} else if element != nil && !on {
		r.order.Remove(element)
		delete(r.entries, id)
	}
}

func (r *roll) hear(id string) {
	if element := r.entries[id]; element != nil {
		entry := element.Value.(*rollEntry)
		if entry.heard = time.Now(); entry.awaited {
			entry.awaited, r.arrived = false, entry.heard
		}
		r.order.MoveToBack(element)
	}
}

// inherit marks all who are on the roll as having yet to find this leader.
func (r *roll) inherit() {
	for _, element := range r.entries {
		element.Value.(*rollEntry).awaited = true
	}
}

// pardon counts everyone's silence afresh. Those who have yet to find this leader are still awaited.
func (r *roll) pardon() {
	r.arrived = time.Now()
	for _, element := range r.entries {
		element.Value.(*rollEntry).heard = r.arrived
	}
}

// onItsWay reports whether one who is silent may just be among those who are still arriving.
func (r *roll) onItsWay(entry rollEntry) bool {
	return entry.awaited && time.Since(r.arrived) < arrivalGap && time.Since(entry.heard) < allLost
}

// silentFor returns those who have been silent for at least so long.
func (r *roll) silentFor(d time.Duration) (silent []rollEntry) {
	for e := r.order.Front(); e != nil && time.Since(e.Value.(*rollEntry).heard) >= d; e = e.Next() {
		silent = append(silent, *e.Value.(*rollEntry))
	}
	return silent
}

type silences struct{ nodes, masters, starting *roll }

func newSilences() silences {
	newRoll := func() *roll { return &roll{entries: map[string]*list.Element{}} }
	return silences{newRoll(), newRoll(), newRoll()}
}

func (s silences) observeApp(id string, app *state.App) {
	attending := app != nil && app.Attending()
	running := attending && app.State == wire.ApplicationState_APPLICATION_STATE_RUNNING
	s.masters.expect(id, running && !app.Spec.IsDriver())
	s.starting.expect(id, attending && !running)
}

func (l *leader) watchSilence() {
	last := time.Now()
	for tick := time.Tick(silenceTick); ; last = time.Now() {
		select {
		case <-l.ctx.Done():
			return
		case <-tick:
		}
		l.mu.Lock()
		if time.Since(last) > 4*silenceTick { // it was we who were not listening
			for _, r := range []*roll{l.silence.nodes, l.silence.masters, l.silence.starting} {
				r.pardon()
			}
		}
		if l.loseSilentNodes() {
			l.expireSilentMasters()
		}
		l.mu.Unlock()
	}
}

// loseSilentNodes reports whether silence is to be believed.
func (l *leader) loseSilentNodes() bool {
	quiet := len(l.silence.nodes.silentFor(3 * rpc.Heartbeat))
	together := quiet > 1 && 2*quiet > len(l.silence.nodes.entries)
	for _, entry := range l.silence.nodes.silentFor(nodeSuspect) {
		silent := time.Since(entry.heard)
		if together && silent < allLost || l.silence.nodes.onItsWay(entry) || silent < nodeLost && l.Gossip.Alive(entry.id) {
			continue
		}
		lost := proto.CloneOf(l.state.Nodes[entry.id].Node)
		lost.State = wire.NodeState_NODE_STATE_LOST
		l.Logger.Warn("Lost a node", "node", lost.Address, "silent", silent.Round(time.Millisecond))
		l.queue(&state.Command{Kind: &state.Command_UpdateNode{UpdateNode: lost}})
		if session := l.nodes[entry.id]; session != nil {
			session.end(nil)
		}
	}
	return !together
}

func (l *leader) expireSilentMasters() {
	for _, entry := range append(l.silence.masters.silentFor(masterLost), l.silence.starting.silentFor(masterNeverStarted)...) {
		if l.silence.masters.onItsWay(entry) {
			continue
		}
		l.Logger.Warn("An application master has fallen silent", "application", entry.id)
		master := &state.MasterRef{Application: entry.id, Attempt: l.state.Apps[entry.id].Attempt()}
		l.queue(&state.Command{Kind: &state.Command_Expire{Expire: master}})
	}
}
