//go:build linux

package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	metrics "github.com/hashicorp/go-metrics/compat"
	"github.com/hashicorp/memberlist"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/gossip"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

var gossipMembers = flag.Int("gossip.members", 256, "the most gossip members to run; it also runs a quarter and a sixteenth of them")

const (
	gossipTime, gossipWatch = 170 * time.Second, 12 * time.Second
	gossipSeeds, firstPort  = 3, 20000
	// victimVariable makes this program one member, so that it can be killed with no goodbye.
	victimVariable = "BOBBIN_BENCH_VICTIM"
	udpHeaders     = 28
	// With no news to pass on, a member only probes and answers, which is fewer packets a second than this.
	idlePackets = 3.5
)

func init() {
	if n, err := strconv.Atoi(os.Getenv(victimVariable)); err == nil {
		newMember(n).Run(context.Background())
	}
}

func memberID(n int) string { return fmt.Sprintf("%016x", uint64(n+1)*0x9e3779b97f4a7c15) }

// newMember returns one that says as much of itself as a daemon does. The first few are resource managers, and everyone's seeds.
func newMember(n int) *gossip.Pool {
	config := gossip.Config{
		Self: &wire.Member{
			Role: string(creds.NodeManager), Id: memberID(n), Address: fmt.Sprintf("10.1.%d.%d:8041", n/256, n%256),
			Started: time.Now().UnixMilli(), Version: "v1.0.0", Seasoned: true,
		},
		Bind: "127.0.0.1", AdvertiseIP: "127.0.0.1", Port: firstPort + n, Keys: [][]byte{make([]byte, 32)},
		Remember: func([]string) {}, Logger: slog.New(slog.DiscardHandler),
	}
	if n < gossipSeeds {
		config.Self.Role = string(creds.ResourceManager)
	}
	for seed := range gossipSeeds {
		config.Seeds = append(config.Seeds, fmt.Sprint("127.0.0.1:", firstPort+seed))
	}
	return must(gossip.New(config))
}

// traffic is what this process's members have sent, by memberlist's own count.
type traffic struct{ packets, udp, lists, tcp float64 }

type trafficSink struct {
	metrics.BlackholeSink
	mu   sync.Mutex // guards sent
	sent traffic
}

func (s *trafficSink) IncrCounterWithLabels(key []string, bytes float32, _ []metrics.Label) {
	if len(key) != 3 || key[2] != "sent" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if key[1] == "udp" {
		s.sent.packets, s.sent.udp = s.sent.packets+1, s.sent.udp+float64(bytes)+udpHeaders
	} else {
		s.sent.lists, s.sent.tcp = s.sent.lists+1, s.sent.tcp+float64(bytes)
	}
}

// over returns what is sent in each second of a time.
func (s *trafficSink) over(d time.Duration) traffic {
	s.mu.Lock()
	s.sent = traffic{}
	s.mu.Unlock()
	start := time.Now()
	time.Sleep(d)
	s.mu.Lock()
	defer s.mu.Unlock()
	took := time.Since(start).Seconds()
	return traffic{s.sent.packets / took, s.sent.udp / took, s.sent.lists / took, s.sent.tcp / took}
}

// A swarm is real members, all in this process.
type swarm struct {
	ctx     context.Context
	running sync.WaitGroup
	members []*gossip.Pool
	next    int
	sink    trafficSink
	bare    float64 // the heap with no members
}

func liveHeap() float64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // which empties the pools
	runtime.ReadMemStats(&memory)
	return float64(memory.HeapAlloc)
}

// A sounding is what was measured at one size. Rates are for one member.
type sounding struct {
	members, joined int
	idle            traffic
	cores, heap     float64
	// settled is how long the news of those who joined went round, and first and most how long a death took to be known.
	settled, first, most time.Duration
}

func gossiping(*bench) {
	ctx, cancel := context.WithTimeout(context.Background(), gossipTime)
	// Each packet leaves buffers behind. Collected as often as so small a heap would be, they take the cores, and members suspect each other.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(int64(liveHeap()) + 1<<30))
	s := &swarm{ctx: ctx, bare: liveHeap()}
	defer s.running.Wait()
	defer cancel()
	must(metrics.NewGlobal(&metrics.Config{FilterDefault: true}, &s.sink))
	fmt.Print("\n| Members | Idle, each sends | Idle CPU, each | Joining is over in | A death is known to one, and to 99% |\n|---|---|---|---|---|\n")
	var all []sounding
	for _, size := range slices.Compact([]int{max(*gossipMembers/16, 6), max(*gossipMembers/4, 6), max(*gossipMembers, 6)}) {
		m, ok := s.sound(size)
		if !ok {
			fmt.Printf("| %d | did not fit in the time | | | |\n", size)
			break
		}
		if m.idle.packets >= idlePackets {
			fmt.Printf("| %d | did not stay idle, as when members that lack CPU suspect each other | | | |\n", size)
			break
		}
		all = append(all, m)
		fmt.Printf("| %d | %.1f packets and %.0f B/s by UDP, %.0f B/s by TCP | %.3f%% | %s | %s, %s |\n",
			size, m.idle.packets, m.idle.udp, m.idle.tcp, 100*m.cores, seconds(m.settled), seconds(m.first), seconds(m.most))
	}
	if len(all) > 1 {
		project(10_000, all[len(all)-2], all[len(all)-1])
	}
}

// sound grows the swarm to a size, one of whom it kills in the end. It reports whether there was time.
func (s *swarm) sound(size int) (m sounding, ok bool) {
	m.members, m.joined = size, size-len(s.members)
	start := time.Now()
	for ; len(s.members) < size-1 && s.ctx.Err() == nil; s.next++ {
		member := newMember(s.next)
		s.members = append(s.members, member)
		s.running.Go(func() { member.Run(s.ctx) })
		time.Sleep(5 * time.Millisecond)
	}
	victim, id := exec.Command(must(os.Executable())), memberID(s.next)
	victim.Env, victim.SysProcAttr = []string{fmt.Sprint(victimVariable, "=", s.next)}, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	s.next++
	check(victim.Start())
	kill := sync.OnceFunc(func() {
		_ = victim.Process.Kill() // waiting says that it was killed
		_ = victim.Wait()
	})
	defer kill()
	believers := func() (n int) {
		for _, member := range s.members {
			if member.Alive(id) {
				n++
			}
		}
		return n
	}
	each := float64(len(s.members))
	s.until(func() bool {
		return s.sink.over(time.Second).packets/each < idlePackets && believers() >= len(s.members)*99/100
	})
	if m.settled = time.Since(start); s.ctx.Err() != nil {
		return m, false
	}

	deadline, _ := s.ctx.Deadline()
	cpu, watch := cpuTime(os.Getpid()), min(gossipWatch, time.Until(deadline))
	sent := s.sink.over(watch)
	m.idle, m.cores = traffic{sent.packets / each, sent.udp / each, sent.lists / each, sent.tcp / each}, float64(cpuTime(os.Getpid())-cpu)/float64(watch)/each
	m.heap = (liveHeap() - s.bare) / each

	before := believers()
	kill()
	start = time.Now()
	s.until(func() bool { return believers() < before })
	m.first = time.Since(start)
	s.until(func() bool { return believers() <= before/100 })
	m.most = time.Since(start)
	return m, s.ctx.Err() == nil
}

func (s *swarm) until(holds func() bool) {
	for s.ctx.Err() == nil && !holds() {
		time.Sleep(20 * time.Millisecond)
	}
}

// project prints what a size would cost, from two soundings and the formulas in memberlist's util.go.
func project(size float64, small, large sounding) {
	c, measured := memberlist.DefaultLANConfig(), float64(large.members)
	suspicion := func(n float64) float64 {
		return float64(c.SuspicionMult) * max(math.Log10(n), 1) * c.ProbeInterval.Seconds()
	}
	repeats := func(n float64) float64 { return float64(c.RetransmitMult) * math.Ceil(math.Log10(n+1)) }
	tradeEvery := c.PushPullInterval.Seconds() * (math.Ceil(math.Log2(size/32)) + 1)
	list := large.idle.tcp / large.idle.lists / measured * size
	row := func(what, format string, args ...any) {
		fmt.Printf("| %s | %s |\n", what, fmt.Sprintf(format, args...))
	}

	fmt.Printf("\n| At %.0f members, worked out and not run | |\n|---|---|\n", size)
	row("The list of members", "%.2f MB on the wire; %.1f MB in each daemon", list/1e6, (large.heap-small.heap)/(measured-float64(small.members))*size/1e6)
	row("An idle member sends", "%.0f B/s of probes, and %.1f kB/s of lists, which it trades every %.0f s", large.idle.udp, 2*list/tradeEvery/1e3, tradeEvery)
	row("All of them send", "%.0f MB/s", size*(large.idle.udp+2*list/tradeEvery)/1e6)
	row("Each seed also sends, and receives", "%.2f MB/s", list/gossip.RejoinEvery.Seconds()/1e6)
	row("A death is known to 99% in", "%.0f s, of which %.0f s are suspicion", large.most.Seconds()-suspicion(measured)+suspicion(size), suspicion(size))
	row("If all start at once, news goes round for", "%.0f minutes, at up to %.0f kB/s from each",
		large.settled.Minutes()*size*repeats(size)/(float64(large.joined)*repeats(measured)), float64(c.GossipNodes*c.UDPBufferSize)/c.GossipInterval.Seconds()/1e3)
}
