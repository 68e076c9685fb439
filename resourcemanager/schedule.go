package resourcemanager

import (
	"time"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/resourcemanager/scheduler"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// newScheduler returns the scheduler of the state as it is. The caller holds the lock.
func (l *leader) newScheduler() *scheduler.Scheduler {
	return scheduler.New(l.state, scheduler.Options{
		Preempt: conf.Preemption.Get(l.Settings), Grace: conf.PreemptionGrace.Get(l.Settings), LocalityWait: conf.LocalityWait.Get(l.Settings), Trouble: l.trouble,
	})
}

// schedule runs a pass, tells masters what they should give back, and returns its commands. The caller holds the lock.
func (l *leader) schedule() []*state.Command {
	plan := l.scheduler.Pass(time.Now().UnixMilli(), maxCommands)
	for _, id := range plan.Limited {
		if session := l.masters[id]; session != nil {
			session.changed.Ring()
		}
	}
	for _, c := range plan.Recalled {
		l.tellMaster(c)
	}
	if plan.Next != 0 {
		l.alarm.Reset(time.Until(time.UnixMilli(plan.Next)))
	}
	return plan.Commands
}
