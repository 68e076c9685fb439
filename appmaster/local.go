package appmaster

import (
	"strconv"

	"github.com/bobbin-mr/bobbin/appmaster/tracker"
)

// InProcess returns the allocator of local mode. It has up to cores workers,
// which are all one runner that is safe for concurrent use.
func InProcess(m *Master, runner Worker, cores int) Allocator {
	return &inProcess{master: m, runner: runner, cores: cores}
}

type inProcess struct {
	master                    *Master
	runner                    Worker
	cores, wanted, lent, made int
}

func (p *inProcess) Want(want tracker.Want) {
	p.wanted = want.Workers
	p.lend()
}

func (p *inProcess) Release(tracker.Worker) {
	p.lent--
	p.lend()
}

func (p *inProcess) lend() {
	for ; p.lent < min(p.wanted, p.cores); p.lent++ {
		p.made++
		p.master.Join(tracker.WorkerJoined{Worker: tracker.Worker(strconv.Itoa(p.made))}, p.runner)
	}
}
