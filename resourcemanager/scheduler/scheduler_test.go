package scheduler

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

const (
	halves = "root.queues=a,b root.a.capacity=50 root.b.capacity=50 "
	single = "root.queues=a root.a.capacity=100 "
)

func oblige(jobs ...*job) {
	for _, j := range jobs {
		j.obliging = true
	}
}

func nodesOf(j *job) (nodes []string) {
	for _, c := range j.workers() {
		nodes = append(nodes, c.Node)
	}
	return nodes
}

func TestWithNoPolicySharesEvenOutBetweenTasks(t *testing.T) {
	w := newWorld(t, "", roomy(5), roomy(5))
	first := w.submit("default", "u", slots(1), 100)
	w.run(0)
	modest, second := w.submit("default", "u", slots(1), 2), w.submit("default", "u", slots(1), 100)
	w.run(10_000)
	testkit.Equal(t, []int{len(first.workers()), w.Limit(first.Id), len(w.killed)}, []int{10, 4, 0})
	oblige(first)
	w.run(1000)
	testkit.Equal(t, append(held(first, modest, second), w.Limit(first.Id)), []int{4, 2, 4, 0})
}

func TestFairnessIsByTheDominantResource(t *testing.T) {
	w := newWorld(t, "", Size{MemoryMB: 18<<10 + 256, VCores: 9})
	a, b := w.submit("default", "u", Size{MemoryMB: 4 << 10, VCores: 1}, 100), w.submit("default", "v", Size{MemoryMB: 1 << 10, VCores: 3}, 100)
	w.run(0)
	testkit.Equal(t, held(a, b), []int{3, 2})
}

func TestWorkersMakeWayForAMaster(t *testing.T) {
	w := newWorld(t, "", Size{MemoryMB: 3*1024 + 128, VCores: 8})
	first := w.submit("default", "u", slots(1), 100)
	w.run(0)
	second := w.submit("default", "u", slots(1), 1)
	w.run(400)
	testkit.Equal(t, w.Limit(first.Id), 2)
	w.says(second, "no node has room for its master", "3200 MB and 3 vcores of the cluster's 3200 MB and 8 vcores")
}

func TestAvoidedNodesComeLastAndOthersAreNeverUsed(t *testing.T) {
	w := newWorld(t, "", Size{MemoryMB: 8192, VCores: 2}, Size{MemoryMB: 2048, VCores: 1})
	w.join(&wire.Node{Id: "other", Platform: "other", Capacity: roomy(64).Wire()})
	w.join(&wire.Node{Id: "admins", AdminsOnly: true, Capacity: roomy(64).Wire()})
	j := w.submit("default", "u", slots(1), 9)
	j.avoid = []string{"n0:1"}
	w.run(0)
	testkit.Equal(t, nodesOf(j), []string{"n1", "n0", "n0"})
}

func TestAnAskWaitsAMomentForItsHosts(t *testing.T) {
	w := newWorld(t, "", roomy(8), roomy(1))
	j := w.submit("default", "u", slots(1), 2)
	j.hosts = []string{"absent", "N1"}
	w.run(200)
	testkit.Equal(t, nodesOf(j), []string{"n1"})
	testkit.Equal(t, w.Pass(w.time, 1).Next, w.time+300)
	w.end(j.workers()[0]) // whose room goes to the ask that waits
	w.run(200)
	testkit.Equal(t, nodesOf(j), []string{"n1"})
	w.run(400)
	testkit.Equal(t, nodesOf(j), []string{"n1", "n0"})

	stranger := w.submit("default", "u", slots(1), 1)
	stranger.hosts = []string{"absent"}
	w.run(0)
	testkit.Equal(t, nodesOf(stranger), []string{"n0"})
}

func TestSharesFollowTheTree(t *testing.T) {
	w := newWorld(t, `root.queues=a,b root.a.capacity=3w root.b.capacity=1w root.a.queues=x,y root.a.x.capacity=25 root.a.y.capacity=75
		root.b.maximum-capacity=50`, roomy(8), roomy(8))
	b := w.submit("b", "u", slots(1), 100)
	w.run(0)
	testkit.Equal(t, held(b), []int{8})
	w.says(b, "root.b is at its maximum-capacity", "8320 MB and 8 vcores of at most 65536 MB and 8 vcores")
	x := w.submit("a.x", "u", slots(1), 100)
	w.run(3000)
	testkit.Equal(t, held(x, b), []int{12, 4}) // its idle sibling's share is x's before it is b's
	y := w.submit("a.y", "u", slots(1), 100)
	w.run(3000)
	testkit.Equal(t, held(x, y, b), []int{3, 9, 4})

	status := w.Queues().Children[0].Children[1]
	testkit.Equal(t, fmt.Sprint(status.Path, status.Capacity, status.AbsoluteCapacity, status.Guaranteed.Vcores, status.UsedCapacity, status.Usage.PendingContainers,
		status.Users[0].Usage.Containers, w.Queues().PreemptedContainers), "root.a.y75 56.25 9 100 91 10 13")
}

func TestSizesPercentagesAndWeightsMix(t *testing.T) {
	w := newWorld(t, `legacy-queue-mode.enabled=false root.queues=a,b,c,d root.a.capacity=[memory=4Gi,vcores=4] root.b.capacity=50 root.c.capacity=1w root.d.capacity=3w`, slots(20))
	w.Refresh()
	var got []Size
	for _, q := range w.Queues().Children {
		got = append(got, state.SizeOf(q.Guaranteed))
	}
	testkit.Equal(t, got, []Size{slots(4), slots(8), slots(2), slots(6)})
}

func TestPreemptionWarnsAndThenTakesTheNewest(t *testing.T) {
	w := newWorld(t, halves, roomy(20), roomy(20))
	old := w.submit("a", "u", slots(1), 18)
	w.run(1000)
	young := w.submit("a", "u", slots(1), 20)
	w.run(1000)
	old.wants = 20
	w.run(1000)
	doomed := slices.Concat(old.workers()[18:], young.workers()[2:])

	owed := w.submit("b", "v", slots(1), 100)
	w.run(grace - roundEvery)
	w.says(owed, "root.b holds 128 MB and 0 vcores, and is guaranteed 65536 MB and 20 vcores", "20 vcores are being taken back")
	for _, c := range doomed {
		testkit.Equal(t, []bool{w.Recalled(c.Id), c.Exit == nil}, []bool{true, true})
	}
	w.run(2 * roundEvery)
	testkit.Equal(t, append(held(old, young, owed), len(w.killed)), []int{18, 2, 20, 20})
	testkit.Equal(t, []bool{doomed[0].Exit.Status == wire.ExitPreempted, doomed[0].Exit.Blames()}, []bool{true, false})
}

func TestPreemptionIsCalledOffOrNeverStarts(t *testing.T) {
	w := newWorld(t, halves, roomy(4))
	hog := w.submit("a", "u", slots(1), 4)
	w.run(0)
	owed := w.submit("b", "v", slots(1), 2)
	w.run(1000)
	w.kill(owed)
	w.run(5000)
	testkit.Must(t, w.refresh(halves+"root.a.disable_preemption=true"))
	owed = w.submit("b", "v", slots(1), 2)
	w.run(5000)
	testkit.Equal(t, append(held(hog, owed), len(w.killed), w.Limit(hog.Id)), []int{4, 0, 0, 2})
}

func TestPreemptionClearsOneNodeForALargeRequest(t *testing.T) {
	w := newWorld(t, halves, roomy(4), roomy(4), roomy(4))
	hog := w.submit("a", "u", slots(1), 100)
	w.run(0)
	large := w.submit("b", "v", slots(4), 1)
	w.run(10_000)
	testkit.Equal(t, append(held(hog, large), len(w.killed)), []int{8, 1, 4})
}

func TestPreemptionWorksUnderAParentsMaximum(t *testing.T) {
	w := newWorld(t, halves+"root.a.maximum-capacity=50 root.a.queues=x,y root.a.x.capacity=50 root.a.y.capacity=50", roomy(4), roomy(4), roomy(4), roomy(4))
	x := w.submit("a.x", "u", slots(1), 100)
	w.run(0)
	y := w.submit("a.y", "v", slots(4), 1)
	w.run(10_000)
	testkit.Equal(t, append(held(x, y), len(w.killed)), []int{4, 1, 4})
}

func TestMastersArePreemptedLastAndAtNoCost(t *testing.T) {
	w := newWorld(t, halves, Size{MemoryMB: 2048, VCores: 2})
	small := Size{MemoryMB: 256, VCores: 1}
	for range 9 {
		w.submit("a", "u", small, 1)
	}
	w.run(0)
	owed := w.submit("b", "v", small, 1)
	w.run(5000)
	victim := w.jobs[7] // the last whose master started
	testkit.Equal(t, []int{len(owed.workers()), len(w.killed), int(victim.PreemptedMasters)}, []int{1, 2, 1})
	testkit.Equal(t, []bool{victim.Over(), victim.Attempts[0].Failed, victim.Attempts[0].Doubtful}, []bool{false, false, false})
}

func TestOrderAndPriorityInALeaf(t *testing.T) {
	w := newWorld(t, single, roomy(6))
	first, second := w.submit("a", "u", slots(1), 100), w.submit("a", "u", slots(1), 100)
	oblige(first, second)
	w.run(1000)
	testkit.Equal(t, held(first, second), []int{5, 1})
	w.says(second, first.Id+", of priority 0, is ahead")
	w.must(&state.Command{Kind: &state.Command_Prioritize{Prioritize: &state.Prioritize{Application: second.Id, Priority: 1}}})
	w.run(1000)
	testkit.Equal(t, append(held(first, second), len(w.killed)), []int{1, 5, 0})
}

func TestUsersShareALeafAndOneAloneBorrows(t *testing.T) {
	w := newWorld(t, halves+"root.a.minimum-user-limit-percent=25 root.a.user-settings.w.weight=2", roomy(12))
	var jobs []*job
	for i, want := range [][]int{{12}, {6, 6}, {3, 3, 6}} {
		jobs = append(jobs, w.submit("a", string("uvw"[i]), slots(1), 100))
		oblige(jobs...)
		w.run(2000)
		testkit.Equal(t, held(jobs...), want)
	}
	w.says(jobs[0], "minimum-user-limit-percent", "past 25%")
}

func TestEachLimitSaysSo(t *testing.T) {
	for policy, phrase := range map[string]string{
		"root.a.user-limit-factor=0.5":             "they hold 2304 MB and 2 vcores, its user-limit-factor of 0.5 allows 16384 MB and 2 vcores",
		"root.a.max-parallel-apps=1":               "root.a runs 1 applications, and its max-parallel-apps is 1",
		"user.u.max-parallel-apps=1":               "u runs 1 applications, and their max-parallel-apps is 1",
		"root.a.maximum-am-resource-percent=0.001": "masters hold 128 MB in the queue root.a, its maximum-am-resource-percent of 0.001 allows 65 MB",
	} {
		w := newWorld(t, halves+policy, roomy(8))
		first := w.submit("a", "u", slots(1), 2)
		w.run(0)
		second := w.submit("a", "u", slots(1), 1)
		w.run(1000)
		w.says(second, phrase)
		w.kill(first)
		w.run(0)
		testkit.Equal(t, held(second), []int{1})
	}
}

func TestALargeRequestIsNotStarved(t *testing.T) {
	for _, policy := range []string{"root.a.ordering-policy=fair", "root.a.ordering-policy=fair root.a.maximum-capacity=50", "root.a.ordering-policy=fair root.a.user-limit-factor=1"} {
		w := newWorld(t, halves+policy, roomy(4), roomy(4))
		small := w.submit("a", "u", slots(1), 100)
		w.run(0)
		large := w.submit("a", "u", slots(4), 1)
		for ended := 0; len(large.workers()) == 0; ended++ {
			if w.run(1000); ended > 20 {
				t.Fatalf("with %s, it still waits", policy)
			}
			w.end(small.workers()[0])
			w.run(0)
		}
	}
}

func TestAReservationThatGetsNowhereLapses(t *testing.T) {
	w := newWorld(t, "", roomy(4))
	w.submit("default", "u", slots(1), 1) // which never ends
	w.run(0)
	large, small := w.submit("default", "u", slots(4), 1), w.submit("default", "u", slots(1), 1)
	w.run(1000)
	testkit.Equal(t, held(large, small), []int{0, 1})
	w.end(small.workers()[0])
	w.run(1000)
	w.says(large, "room is being kept for it")
	w.says(small, "kept for requests that come first")
	w.run(patience)
	testkit.Equal(t, held(large, small), []int{0, 1})
}

func TestMovesRefreshesAndLifetimes(t *testing.T) {
	w := newWorld(t, halves+"root.a.maximum-capacity=50 root.b.maximum-application-lifetime=60", roomy(4))
	j := w.submit("a", "u", slots(1), 100)
	w.run(0)
	testkit.Fails(t, w.refresh("root.queues=b root.b.capacity=100"), "root.a would no longer be a leaf", j.Id)
	w.must(&state.Command{Kind: &state.Command_Move{Move: &state.Move{Application: j.Id, Queue: "root.b"}}})
	testkit.Must(t, w.refresh("root.queues=b root.b.capacity=100"))
	w.elect()
	w.run(59_000)
	testkit.Equal(t, held(j), []int{4})
	w.run(1000)
	testkit.Equal(t, j.Diagnostics, "killed by the cluster: it outlived its lifetime of 60 seconds")
	var record wire.AuditRecord
	testkit.Equal(t, len(w.state.Audit.GetLines()), 1)
	testkit.Must(t, json.Unmarshal(w.state.Audit.Lines[0], &record))
	testkit.Equal(t, []string{record.Action, record.Target, record.Reason, record.Details["owner"]}, []string{"kill", j.Id, j.Diagnostics, "u"})
}

func TestFewEndedContainersAreKept(t *testing.T) {
	w := newWorld(t, "", roomy(20))
	j := w.submit("default", "u", slots(1), 20)
	for range 200 {
		w.settle()
		w.end(j.workers()[0])
	}
	if kept := len(w.queues["root.default"].recent); kept > 50 {
		t.Errorf("%d containers are kept, for 20 that run", kept)
	}
}

func TestAGrantThatTheStateRefusesIsMadeAgain(t *testing.T) {
	w := newWorld(t, "", roomy(2), roomy(1))
	j := w.submit("default", "u", slots(1), 0)
	w.run(0)
	ref := &state.MasterRef{Application: j.Id, Attempt: 1}
	w.Hear(ref, &wire.MasterReport{Partial: true, Asks: []*wire.Ask{{Id: 1}}})
	plan := w.Pass(w.time, 10)
	w.join(&wire.Node{Id: "n0", Capacity: roomy(2).Wire(), State: wire.NodeState_NODE_STATE_UNHEALTHY})
	testkit.Fails(t, w.apply(plan.Commands...)[0].Err, "no room")
	plan = w.Pass(w.time, 10)
	w.Hear(ref, &wire.MasterReport{Partial: true, Dropped: []int64{1}}) // while its grant is on its way
	w.must(plan.Commands...)
	testkit.Equal(t, nodesOf(j), []string{"n1"})
	w.must(w.Pass(w.time, 10).Commands...)
	testkit.Equal(t, nodesOf(j), nil)
}

func TestTheGraceRunsOnceForAMasterAndItsWorkers(t *testing.T) {
	w := newWorld(t, halves, Size{MemoryMB: 8*1024 + 128, VCores: 8})
	w.lingering = 1000
	w.submit("a", "u", slots(1), 100)
	w.run(1000)
	owed := w.submit("b", "v", slots(1), 2)
	w.run(grace - roundEvery)
	testkit.Equal(t, len(w.killed), 0)
	w.run(5000 - grace)
	testkit.Equal(t, held(owed), []int{2})

	w.run(startup)
	killed := len(w.killed)
	owed.wants++ // which has a grace of its own
	w.run(grace - roundEvery)
	testkit.Equal(t, len(w.killed), killed)
	w.run(2000)
	testkit.Equal(t, held(owed), []int{3})
}

func TestSmallJobsMastersDoNotKeepOutLargeWorkers(t *testing.T) {
	for _, order := range []string{"fifo", "fair"} {
		w := newWorld(t, halves+"root.a.maximum-capacity=50 root.a.ordering-policy="+order, slots(16))
		var small []*job
		arrive := func() {
			small = append(small, w.submit("a", "u", Size{MemoryMB: 128, VCores: 1}, 1))
			w.run(1000)
		}
		for range 4 {
			arrive()
		}
		large := w.submit("a", "v", Size{MemoryMB: 8192 - 256, VCores: 1}, 1)
		for ended := 0; len(large.workers()) == 0; ended++ {
			if arrive(); ended == 1 {
				w.says(small[len(small)-1], "no more start until "+large.Id, "7936 MB")
			} else if ended > 10 {
				t.Fatalf("in a %s queue, it still waits", order)
			}
			w.kill(small[ended])
			w.run(1000)
		}
		w.kill(large)
		w.run(1000)
		testkit.Equal(t, held(small[len(small)-1]), []int{1})
	}
}

func TestAMastersClaimDoesNotWaitForAReservationsVCores(t *testing.T) {
	w := newWorld(t, halves, Size{MemoryMB: 4096 + 3*128, VCores: 5})
	w.submit("a", "u", slots(1), 3)
	w.run(0)
	large := w.submit("a", "u", Size{MemoryMB: 128, VCores: 5}, 1)
	w.must(&state.Command{Kind: &state.Command_Prioritize{Prioritize: &state.Prioritize{Application: large.Id, Priority: 1}}})
	w.run(0)
	w.submit("a", "u", slots(1), 1)
	w.run(1000)
	w.says(large, "room is being kept for it")
	owed := w.submit("b", "v", slots(1), 0)
	w.run(grace + 2*roundEvery)
	testkit.Equal(t, owed.Attending(), true)
}
