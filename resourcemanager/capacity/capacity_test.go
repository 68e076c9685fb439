package capacity

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/scheduler"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

const teams = "root.queues=a, b;root.a.capacity=60;root.b.capacity=40;root.b.queues=x,y;root.b.x.capacity=1w;root.b.y.capacity=2w;"

// parse takes key=value, parted by semicolons. A later one wins.
func parse(text string) (*state.Policy, []string, error) {
	properties := map[string]string{}
	for property := range strings.SplitSeq(text, ";") {
		if key, value, ok := strings.Cut(property, "="); ok {
			properties[conf.QueuePrefix+key] = value
		}
	}
	return Parse(properties)
}

func treeOf(t *testing.T, text string) *state.Tree {
	policy, _, err := parse(teams + text)
	testkit.Must(t, err)
	return state.NewTree(policy)
}

func who(user string, groups ...string) *wire.Token { return &wire.Token{User: user, Groups: groups} }

func TestAnUnreadableShareIsTheOnlyError(t *testing.T) {
	_, _, err := parse(teams + "root.a.capacity=60%")
	testkit.Fails(t, err, "want a percentage")
	testkit.Equal(t, strings.Contains(err.Error(), "add up"), false)
}

func TestAnErrorNamesItsKey(t *testing.T) {
	for change, phrase := range map[string]string{
		"root.queues= ":                                "it is not set",
		"root.queues=a,b,a":                            "is repeated",
		"root.queues=a,b,c.d":                          "is not a name",
		"root.capacity=50":                             "whole cluster",
		"root.a.capacity=61":                           "add up to 101",
		"root.a.capacity=NaN":                          "want a percentage",
		"root.a.capacity=1w":                           "these mix",
		"root.b.x.capacity=-1w":                        "want a weight",
		"root.a.maximum-capacity=50":                   "less than the queue's capacity",
		"root.a.maximum-capacity=2w":                   "not a weight",
		"root.a.maximum-capacity=[memory=1,gpu=2]":     "both memory in MB and vcores",
		"root.a.state=PAUSED":                          "RUNNING or STOPPED",
		"root.a.ordering-policy=random":                "fifo or fair",
		"root.a.user-limit-factor=0":                   "above 0",
		"root.a.minimum-user-limit-percent=101":        "from 0 to 100",
		"root.a.maximum-am-resource-percent=10":        "from 0 to 1",
		"root.a.max-parallel-apps=0":                   "at least 1",
		"root.a.disable_preemption=maybe":              "true or false",
		"root.a.user-settings.u.weight=0":              "want a number",
		"root.a.acl_submit_applications=alice, bob":    "none may follow a comma",
		"root.a.acl_submit_applications=\n  alice\n":   "one line",
		"root.a.acl_administer_queue=al/ice":           "cannot be a user's",
		"root.a.acl_application_max_priority=[user=a]": "want rules",
		"root.a.acl_submit_aplications=alice":          "did you mean acl_submit_applications",
		"root.a.acl-submit-apps=alice":                 "could leave a queue open",
		"root.a.submit_applications=alice":             "could leave a queue open",
		"root.c.acl_submit_applications=alice":         "that its parent lists",
		"queue-mappings=u:alice":                       "is not u:USER:QUEUE",
		"queue-mappings=u:alice:b":                     "is a parent",
		"queue-mappings=g:ops:absent":                  "no queue",
		"queue-mappings=u:%user:%home":                 "is not u:USER:QUEUE",
		"root.a.default-application-lifetime=9;root.maximum-application-lifetime=5": "more than",
	} {
		key, _, _ := strings.Cut(change, "=")
		_, _, err := parse(teams + change)
		testkit.Fails(t, err, conf.QueuePrefix+key, phrase)
	}
	deep, path := "", "root"
	for range maxDepth + 1 {
		deep, path = deep+fmt.Sprintf("%s.queues=q;%[1]s.q.capacity=100;", path), path+".q"
	}
	_, _, err := parse(deep)
	testkit.Fails(t, err, "up to 16 deep")
}

func TestAKeyThatDoesNothingIsReported(t *testing.T) {
	for change, phrase := range map[string]string{
		"root.a.maximum-capacty=70":                     "did you mean maximum-capacity",
		"root.c.capacity=10":                            "that its parent lists",
		"a.capacity=10":                                 "that its parent lists",
		"root.b.user-limit-factor=2":                    "only for a leaf",
		"root.b.ordering-policy=fair":                   "a parent always",
		"root.a.accessible-node-labels.gpu.capacity=1":  "no node labels",
		"root.b.auto-create-child-queue.enabled=true":   "not made on demand",
		"resource-calculator=DefaultResourceCalculator": "both count",
		"node-locality-delay=40":                        conf.LocalityWait.Name,
		"root.a.acl_administer_queue=*":                 "every user",
		"root.a.acl_submit_reservations=alice":          "does not know",
		"something=else":                                "does not know",
	} {
		key, _, _ := strings.Cut(change, "=")
		_, warnings, err := parse(teams + change)
		testkit.Must(t, err)
		testkit.Equal(t, len(warnings), 1)
		testkit.Fails(t, errors.New(warnings[0]), conf.QueuePrefix+key, phrase)
	}
	_, warnings, err := parse(teams + "root.b.ordering-policy=utilization;root.a.maximum-application-lifetime=-1;root.a.maximum-capacity=-1;root.capacity=100")
	testkit.Must(t, err)
	testkit.Equal(t, warnings, nil)
}

func TestChildrenInherit(t *testing.T) {
	tree := treeOf(t, "root.b.state=stopped;root.disable_preemption=true;root.b.y.disable_preemption=false;root.maximum-application-lifetime=60;"+
		"root.b.maximum-allocation-mb=2048;root.user-settings.j.doe.weight=2;root.b.x.user-settings.u.weight=3;user-limit-factor=4")
	x, y := tree.Nearest("root.b.x"), tree.Nearest("root.b.y")
	testkit.Equal(t, fmt.Sprint(x.Stopped, x.NoPreemption, y.NoPreemption, x.MaxLifetimeSeconds, x.MaxAllocation.MemoryMb, x.UserWeights, y.UserWeights, x.UserLimitFactor),
		"true true false 60 2048 map[j.doe:2 u:3] map[j.doe:2] 4")
	testkit.Fails(t, tree.Admits("root.b.x", ""), "root.b.x is stopped")
}

func TestAccessLists(t *testing.T) {
	tree := treeOf(t, "root.b.acl_submit_applications= ;root.b.x.acl_submit_applications=alice,bob ops, dev;root.b.acl_administer_queue= leads;root.a.acl_view_applications=eve")
	rights := func(path string, token *wire.Token) string {
		b := tree.Nearest(path)
		return fmt.Sprint(b.MaySubmit(token), b.MayAdminister(token), b.MayView(token))
	}
	testkit.Equal(t, []string{
		rights("root.a", who("eve")), rights("root.b.x", who("eve")), rights("root.b.x", who("bob")), rights("root.b.x", who("carol", "dev")),
		rights("root.b.x", who("ops")), rights("root.b.y", who("bob")), rights("root.b.y", who("dan", "leads")), rights("root.b.removed", who("dan", "leads")),
	}, []string{
		"true false true", "false false false", "true false false", "true false false",
		"false false false", "false false false", "true true false", "true true false",
	})
}

func TestMappingsAndNames(t *testing.T) {
	const mappings = "queue-mappings=u:alice:a, u:%user:b.%user, u:%user:%secondary_group, g:ops:root.b.y;"
	place := func(tree *state.Tree, token *wire.Token, name string) string {
		leaf, err := tree.Place(token, name, "")
		if err != nil {
			return err.Error()
		}
		return leaf.Path
	}
	tree := treeOf(t, mappings)
	testkit.Equal(t, []string{
		place(tree, who("alice", "ops"), "default"), place(tree, who("x"), ""), place(tree, who("u", "a", "none", "x"), ""), place(tree, who("u", "ops"), ""),
		place(tree, who("alice"), "y"), place(treeOf(t, mappings+"queue-mappings-override.enable=true"), who("alice"), "y"), place(tree, who("b.x"), ""),
	}, []string{"root.a", "root.b.x", "root.b.x", "root.b.y", "root.b.y", "root.a", `there is no queue "default"; the cluster has root.a, root.b.x, root.b.y`})

	twins := treeOf(t, "root.a.queues=x;root.a.x.capacity=100")
	testkit.Equal(t, []string{place(twins, who("u"), "x"), place(twins, who("u"), "a.x"), twins.ShortName("root.a.x"), twins.ShortName("root.b.y")},
		[]string{"the queue x could be root.a.x or root.b.x; give its whole path", "root.a.x", "root.a.x", "y"})
}

func TestPriorities(t *testing.T) {
	leaf := treeOf(t, "root.a.default-application-priority=1;root.a.acl_application_max_priority=[user=alice max_priority=3] [group=ops max_priority=50 default_priority=4]").Nearest("root.a")
	var got []string
	for _, token := range []*wire.Token{who("eve"), who("alice"), who("alice", "ops")} {
		got = append(got, fmt.Sprint(leaf.Priorities(token, 10)))
	}
	testkit.Equal(t, got, []string{"1 1", "1 3", "4 10"})
}

// Whatever is accepted must be something that a cluster can be run by.
func FuzzParse(f *testing.F) {
	f.Add(teams + "queue-mappings=u:%user:b.%user,g:ops:a;root.a.acl_application_max_priority=[user=a max_priority=3];root.a.user-settings.u.weight=2")
	f.Add(teams + "legacy-queue-mode.enabled=false;root.a.capacity=[memory=4Gi,vcores=4];root.b.maximum-capacity=[memory=1,vcores=1];root.acl_submit_applications=a,b c")
	f.Fuzz(func(t *testing.T, text string) {
		policy, _, err := parse(text)
		if err != nil {
			testkit.Fails(t, err, conf.QueuePrefix)
			return
		}
		s := state.New()
		testkit.Must(t, s.Apply(1, &state.Entry{Commands: []*state.Command{
			{Kind: &state.Command_SetPolicy{SetPolicy: policy}},
			{Kind: &state.Command_UpdateNode{UpdateNode: &wire.Node{Id: "n", Capacity: &wire.Size{MemoryMb: 1 << 20, Vcores: 1000}}}},
		}}).Results[0].Err)
		shares := scheduler.New(s, scheduler.Options{Trouble: func(*state.Node) string { return "" }})
		shares.Refresh()
		for next := []*wire.QueueStatus{shares.Queues()}; len(next) > 0; next = append(next[1:], next[0].Children...) {
			var sum float64
			for _, child := range next[0].Children {
				sum += child.AbsoluteCapacity
			}
			if q := next[0]; !(sum <= q.AbsoluteCapacity+0.1 && q.AbsoluteCapacity >= 0 && q.AbsoluteCapacity <= q.AbsoluteMaximumCapacity) {
				t.Fatalf("%s is guaranteed %v%% of at most %v%%, and its children %v%%", q.Path, q.AbsoluteCapacity, q.AbsoluteMaximumCapacity, sum)
			}
		}
	})
}
