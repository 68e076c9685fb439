package keeper

import "github.com/prometheus/procfs"

// WatchesMemory says that memory can be polled on this system.
const WatchesMemory = true

// A family holds the machine's processes by their parents.
type family map[int][]member

type member struct {
	procfs.Proc
	resident int64
}

func readFamily() family {
	f := family{}
	all, _ := procfs.AllProcs() // what cannot be read is not counted
	for _, p := range all {
		if stat, err := p.Stat(); err == nil {
			f[stat.PPID] = append(f[stat.PPID], member{p, int64(stat.ResidentMemory())})
		}
	}
	return f
}

// memoryBelow returns what a process's descendants hold, exactly only if that may
// be over the limit. Pages of files are not counted, since the kernel can take them
// back, and those that forks share are counted once.
func (f family) memoryBelow(pid int, limit int64) (held int64) {
	members := f[pid][:len(f[pid]):len(f[pid])]
	delete(f, pid) // an ID that was reused as they were read could close a circle
	for i := 0; i < len(members); i++ {
		members, held = append(members, f[members[i].PID]...), held+members[i].resident
		delete(f, members[i].PID)
	}
	if held <= limit {
		return held
	}
	held = 0
	for _, m := range members {
		status, _ := m.NewStatus() // it may have ended
		own := status.RssAnon + status.RssShmem
		if shares, err := m.ProcSMapsRollup(); err == nil {
			own = min(own, shares.Pss)
		}
		held += int64(own)
	}
	return held
}
