package resourcemanager

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// Every daemon gets one call. The paths between them grow as the square of the
// cluster, so past a size only some are tried, and others the next time.
const (
	maxProbers      = 200
	checkupsAtOnce  = 64
	checkupTime     = 10 * time.Second
	examinationTime = time.Minute
)

type doctorService struct{}

func (doctorService) Examine(ctx context.Context, request *wire.ExamineRequest) (*wire.Examination, error) {
	if err := daemon.CheckMarkers(request.Markers); err != nil {
		return nil, err
	}
	c, result := callerOf(ctx), new(wire.Examination)
	var managers, nodes []*wire.Patient
	for _, m := range c.members() {
		switch patient := (&wire.Patient{Role: string(creds.ResourceManager), Id: m.Id, Address: m.Address}); {
		case !m.Up:
			result.Checkups = append(result.Checkups, &wire.Checkup{Daemon: patient, Failure: "it is down"})
		case m.Role != roleWaiting: // of which there is only gossip's word
			managers = append(managers, patient)
		}
	}
	for _, s := range c.listNodes() {
		if s.Node.Active() {
			nodes = append(nodes, &wire.Patient{Role: string(creds.NodeManager), Id: s.Node.Id, Address: s.Node.Address})
		}
	}
	rand.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	all := slices.Concat(managers, nodes)
	result.Sampled = request.Paths && len(all)-1 > daemon.MaxPeers

	limited, cancel := context.WithTimeout(ctx, examinationTime)
	defer cancel()
	checkups := make([]*wire.Checkup, len(all))
	var calls errgroup.Group
	calls.SetLimit(checkupsAtOnce)
	for i, patient := range all {
		ask := new(wire.CheckupRequest)
		if request.Paths {
			ask.Peers = peersOf(all, len(managers), i)
		}
		if i >= len(managers) {
			ask.Markers = request.Markers
		}
		calls.Go(func() error {
			checkups[i] = c.checkUp(limited, patient, ask)
			return nil
		})
	}
	if _ = calls.Wait(); ctx.Err() != nil { // no call returns an error
		return nil, rpc.Ended(ctx)
	}
	result.Checkups = append(result.Checkups, checkups...)
	return result, nil
}

// peersOf returns whom all[self] should try: the managers, which come first, and then the nodes after it.
func peersOf(all []*wire.Patient, managers, self int) (peers []*wire.Patient) {
	for n := 0; self < maxProbers && n < len(all) && len(peers) < daemon.MaxPeers; n++ {
		i := n
		if n >= managers {
			i = managers + (self+n)%(len(all)-managers)
		}
		if i != self {
			peers = append(peers, all[i])
		}
	}
	return peers
}

func (m *manager) checkUp(ctx context.Context, patient *wire.Patient, request *wire.CheckupRequest) *wire.Checkup {
	ctx, cancel := context.WithTimeout(ctx, checkupTime)
	defer cancel()
	client := m.agents
	if patient.Role == string(creds.ResourceManager) {
		client = m.replica.Peers
	}
	sent := time.Now().UnixMilli()
	checkup, err := rpc.Stub(wire.NewCheckupServiceClient, client, patient.Address).Check(ctx, request)
	if err != nil {
		return &wire.Checkup{Daemon: patient, Failure: rpc.Message(err)}
	}
	// A true clock begins after the call is sent, and ends before it returns.
	checkup.Daemon, checkup.SkewMs = patient, min(checkup.Began-sent, 0)+max(checkup.Ended-time.Now().UnixMilli(), 0)
	return checkup
}
