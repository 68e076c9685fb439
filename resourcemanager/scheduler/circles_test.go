package scheduler

import (
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

func TestMixedSizesComeToRest(t *testing.T) {
	type entry struct {
		queue, user string
		priority    int32
		worker      Size
		wants       int
		obliging    bool
	}
	size := func(memoryMB, vcores int64) Size { return Size{MemoryMB: memoryMB, VCores: vcores} }
	const limited = " root.a.ordering-policy=fair root.a.minimum-user-limit-percent=25"
	for name, c := range map[string]struct {
		policy string
		nodes  []Size
		jobs   []entry
	}{
		"preemption beside a reservation in its own leaf": {
			"root.queues=a,b root.a.capacity=3w root.a.maximum-capacity=75 root.b.capacity=5w root.b.maximum-capacity=50 root.b.ordering-policy=fair root.b.minimum-user-limit-percent=25",
			[]Size{size(256, 4), size(7552, 5)},
			[]entry{
				{"b", "w", 0, size(384, 1), 10, true}, {"b", "u", 1, size(256, 3), 4, false}, {"b", "u", 0, size(1408, 1), 6, false}, {"a", "w", 0, size(128, 3), 6, true},
				{"b", "u", 0, size(1152, 3), 1, true}, {"a", "u", 1, size(2816, 2), 1, false}, {"a", "w", 0, size(1536, 1), 2, true}, {"a", "w", 0, size(1536, 2), 12, true},
				{"a", "u", 0, size(384, 2), 1, true}, {"b", "v", 1, size(1408, 1), 6, true}, {"b", "v", 1, size(2304, 1), 5, true}, {"a", "v", 0, size(1792, 1), 11, true},
				{"a", "v", 0, size(896, 3), 6, true}, {"b", "u", 1, size(256, 1), 1, true},
			},
		},
		"room that three queues could pass round": {
			`root.queues=a,b,c root.a.capacity=2w root.a.maximum-capacity=75 root.a.queues=a,b root.a.a.capacity=5w root.a.a.maximum-capacity=50 root.a.a.ordering-policy=fair
			root.a.b.capacity=4w root.a.b.maximum-capacity=50
			root.b.capacity=2w root.b.maximum-capacity=50 root.b.ordering-policy=fair root.c.capacity=4w root.c.maximum-capacity=75 root.c.queues=a,b
			root.c.a.capacity=2w root.c.a.maximum-capacity=100 root.c.b.capacity=5w root.c.b.maximum-capacity=50`,
			[]Size{size(1280, 7), size(3200, 4)},
			[]entry{
				{"c.b", "u", 0, size(256, 1), 7, true}, {"b", "u", 1, size(384, 3), 6, false}, {"a.a", "v", 0, size(640, 2), 9, false},
				{"a.b", "u", 1, size(1536, 1), 8, false}, {"b", "v", 0, size(512, 2), 1, false}, {"b", "v", 0, size(512, 1), 10, true},
				{"c.b", "u", 0, size(1280, 2), 5, false}, {"b", "w", 1, size(1280, 3), 9, false}, {"c.b", "w", 1, size(512, 2), 1, false},
			},
		},
		"a reservation whose progress leaves its queue owed": {
			"root.queues=a,b,c root.a.capacity=2w root.b.capacity=4w root.b.ordering-policy=fair root.c.capacity=5w",
			[]Size{size(5376, 4), size(2560, 3)},
			[]entry{{"b", "v", 1, size(3072, 2), 4, false}, {"b", "u", 0, size(2304, 3), 7, false}, {"a", "u", 1, size(1664, 3), 1, true}, {"a", "w", 0, size(768, 2), 1, true}},
		},
		"a first worker against a last": {
			single + limited, []Size{size(6656, 3), size(4736, 4), size(256, 7)},
			[]entry{{"a", "v", 0, size(2048, 2), 7, true}, {"a", "u", 1, size(1408, 3), 12, true}},
		},
		"an order that holds only on paper": {
			"root.queues=a root.a.capacity=1w root.a.maximum-capacity=75" + limited, []Size{size(1024, 1), size(8192, 5), size(128, 8)},
			[]entry{
				{"a", "u", 0, size(128, 3), 1, true}, {"a", "v", 1, size(512, 1), 10, true}, {"a", "v", 0, size(2688, 2), 2, false}, {"a", "u", 1, size(896, 3), 2, false},
				{"a", "v", 0, size(128, 1), 1, true}, {"a", "u", 1, size(512, 1), 6, true}, {"a", "w", 0, size(896, 2), 5, false},
			},
		},
		"a guarantee that is met only on paper": {
			"root.queues=a,b root.a.capacity=5w root.a.ordering-policy=fair root.b.capacity=3w root.b.maximum-capacity=75 root.b.ordering-policy=fair",
			[]Size{size(768, 1), size(3712, 4)},
			[]entry{
				{"a", "v", 1, size(128, 1), 7, true}, {"a", "w", 0, size(384, 2), 1, true}, {"b", "u", 0, size(128, 1), 7, true}, {"a", "w", 0, size(256, 3), 9, true},
				{"a", "v", 0, size(2304, 3), 12, true}, {"a", "w", 0, size(256, 2), 3, true}, {"b", "u", 1, size(128, 3), 5, false},
			},
		},
		"a worker outside the maximum that is in the way": {
			`root.queues=a,b root.a.capacity=3w root.a.maximum-capacity=75 root.a.queues=a,b root.a.a.capacity=4w root.a.b.capacity=2w root.a.b.maximum-capacity=50
			root.b.capacity=5w root.b.maximum-capacity=50 root.b.minimum-user-limit-percent=25`,
			[]Size{size(2432, 3), size(7296, 7), size(3840, 7)},
			[]entry{
				{"a.b", "w", 0, size(128, 1), 7, true}, {"b", "w", 0, size(512, 2), 12, false}, {"a.a", "w", 0, size(512, 2), 11, true},
				{"a.b", "w", 0, size(768, 1), 11, true}, {"b", "u", 0, size(1280, 1), 2, true},
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			for pause := int64(0); pause <= 1000; pause += roundEvery {
				w := newWorld(t, c.policy, c.nodes...)
				for _, e := range c.jobs {
					w.start(&wire.Application{Queue: "root." + e.queue, User: e.user, Priority: e.priority, Spec: specOf(e.worker)}, e.wants).obliging = e.obliging
					w.run(pause)
				}
				w.run(10_000)
				grants := w.grants
				w.run(5000)
				testkit.Equal(t, w.grants, grants)
			}
		})
	}
}
