package capacity

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// Its length is checked apart, since a counted repeat of such classes takes milliseconds to compile.
var queueName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_@-]*$`)

// defaults are the keys that stand for every queue that lacks its own.
type defaults struct {
	userPercent, userFactor, masterFraction float64
	parallel                                int64
	oneForm                                 bool
}

func (p *parser) tree() *state.Queue {
	root := &state.Queue{Path: "root", Capacity: &state.Share{Kind: &state.Share_Percent{Percent: 100}}}
	for _, key := range []string{"root.capacity", "root.maximum-capacity"} {
		if n := p.number(key, -1, 100, 100); n != 100 && n != -1 {
			p.fail(key, "the root is the whole cluster")
		}
	}
	p.fill(root, new(state.Queue), defaults{
		userPercent: p.number("minimum-user-limit-percent", 0, 100, 100), userFactor: p.userFactor("user-limit-factor", 0),
		masterFraction: p.masterFraction("maximum-am-resource-percent", 0), parallel: p.limit("max-parallel-apps", 0),
		oneForm: p.flag("legacy-queue-mode.enabled", true),
	})
	if _, set := p.text("root.queues"); !set {
		p.fail("root.queues", "it is not set; name at least one queue")
	}
	if all := p.limit("maximum-applications", 0); root.MaxApplications == 0 {
		root.MaxApplications = int32(all)
	}
	return root
}

// fill reads a queue's keys, and those of all under it.
func (p *parser) fill(q, parent *state.Queue, d defaults) {
	key := func(name string) string { return q.Path + "." + name }
	p.lifetimes(q, parent)
	q.Stopped = p.stopped(key("state")) || parent.Stopped
	q.NoPreemption = p.flag(key("disable_preemption"), parent.NoPreemption)
	q.Submit, q.Administer, q.View = p.access(key("acl_submit_applications")), p.access(key("acl_administer_queue")), p.access(key("acl_view_applications"))
	if q.Administer.GetAnyone() {
		p.warn(key("acl_administer_queue"), "lets every user kill others' jobs there and read their logs; remove it unless that is meant")
	}
	q.MaxApplications = int32(p.limit(key("maximum-applications"), 0))
	q.MaxAllocation = &wire.Size{
		MemoryMb: p.limit(key("maximum-allocation-mb"), parent.MaxAllocation.GetMemoryMb()), Vcores: p.limit(key("maximum-allocation-vcores"), parent.MaxAllocation.GetVcores()),
	}
	if text, set := p.text(key("maximum-allocation")); set {
		q.MaxAllocation = p.size(key("maximum-allocation"), text)
	}
	q.UserWeights = parent.UserWeights
	p.userWeights(q)

	list, _ := p.text(key("queues"))
	if names := items(list); len(names) > 0 {
		q.MinimumUserPercent, q.MaxParallel = 100, int32(p.limit(key("max-parallel-apps"), 0))
		p.children(q, names, d)
		return
	}
	q.MinimumUserPercent, q.UserLimitFactor = p.number(key("minimum-user-limit-percent"), 0, 100, d.userPercent), p.userFactor(key("user-limit-factor"), d.userFactor)
	q.MaxMasterFraction, q.MaxParallel = p.masterFraction(key("maximum-am-resource-percent"), d.masterFraction), int32(p.limit(key("max-parallel-apps"), d.parallel))
	q.DefaultPriority, q.PriorityRules = int32(p.whole(key("default-application-priority"), 0, 0)), p.priorityRules(key("acl_application_max_priority"))
	switch order, set := p.text(key("ordering-policy")); {
	case strings.EqualFold(order, "fair"):
		q.Fair = true
	case set && !strings.EqualFold(order, "fifo"):
		p.fail(key("ordering-policy"), "want fifo or fair")
	}
}

func (p *parser) children(q *state.Queue, names []string, d defaults) {
	key := q.Path + ".queues"
	if p.queues += len(names); p.queues > maxQueues || strings.Count(q.Path, ".") >= maxDepth {
		p.fail(key, "a cluster has up to %d queues, up to %d deep", maxQueues, maxDepth)
		return
	}
	readable := true
	for i, name := range names {
		if !queueName.MatchString(name) || utf8.RuneCountInString(name) > 64 || slices.Contains(names[:i], name) {
			p.fail(key, "%.80q is repeated, or is not a name: up to 64 letters, digits, _, - and @", name)
			continue
		}
		child := &state.Queue{Path: q.Path + "." + name}
		before := len(p.problems)
		child.Capacity = p.share(child.Path + ".capacity")
		readable = readable && len(p.problems) == before
		p.maximum(child)
		p.fill(child, q, d)
		q.Children = append(q.Children, child)
	}
	if readable { // or else their sum would mislead
		p.checkShares(q, d.oneForm)
	}
}

func (p *parser) share(key string) *state.Share {
	text, set := p.text(key)
	if strings.HasPrefix(text, "[") {
		return &state.Share{Kind: &state.Share_Absolute{Absolute: p.size(key, text)}}
	}
	if number, weighed := strings.CutSuffix(text, "w"); weighed {
		weight, ok := inRange(number, 0, 10_000)
		if !ok {
			p.fail(key, "want a weight from 0w to 10000w")
		}
		return &state.Share{Kind: &state.Share_Weight{Weight: weight}}
	}
	percent, ok := inRange(text, 0, 100)
	if set && !ok {
		p.fail(key, "want a percentage from 0 to 100, a weight such as 2w, or a size such as [memory=10240,vcores=12]")
	}
	return &state.Share{Kind: &state.Share_Percent{Percent: percent}}
}

func (p *parser) maximum(q *state.Queue) {
	key := q.Path + ".maximum-capacity"
	text, set := p.text(key)
	if _, none := inRange(text, -1, -1); none || !set {
		return
	}
	before := len(p.problems)
	q.Maximum = p.share(key)
	_, weighed := q.Maximum.Kind.(*state.Share_Weight)
	switch most, guarantee := q.Maximum.GetAbsolute(), q.Capacity.GetAbsolute(); {
	case len(p.problems) > before:
	case weighed:
		p.fail(key, "a maximum is a percentage or a size, and not a weight")
	case most == nil && q.Maximum.GetPercent() < q.Capacity.GetPercent(), most != nil && !state.SizeOf(most).Holds(state.SizeOf(guarantee)):
		p.fail(key, "it is less than the queue's capacity")
	}
}

var megabytes = map[string]int64{"": 1, "M": 1, "Mi": 1, "G": 1 << 10, "Gi": 1 << 10, "T": 1 << 20, "Ti": 1 << 20}

func (p *parser) size(key, text string) *wire.Size {
	size, ok := new(wire.Size), true
	for part := range strings.SplitSeq(strings.Trim(text, "[]"), ",") {
		name, value, _ := strings.Cut(part, "=")
		value = strings.TrimSpace(value)
		digits := strings.TrimRight(value, "MGTi")
		n, err := conf.ParseInt(digits)
		switch name = strings.TrimSpace(name); {
		case err != nil || n < 0 || n > 1<<40:
			ok = false
		case name == "memory" || name == "memory-mb":
			size.MemoryMb = min(n*megabytes[value[len(digits):]], 1<<40)
		case name == "vcores" && digits == value:
			size.Vcores = n
		default:
			ok = false
		}
	}
	if !ok || size.MemoryMb == 0 || size.Vcores == 0 {
		p.fail(key, "want both memory in MB and vcores, and nothing else, as in [memory=10240,vcores=12]")
	}
	return size
}

// checkShares holds siblings to one form, unless the file lets them mix.
func (p *parser) checkShares(q *state.Queue, oneForm bool) {
	var percent float64
	var percents, weights, sizes int
	var keys []string
	for _, child := range q.Children {
		switch kind := child.Capacity.Kind.(type) {
		case *state.Share_Percent:
			percent, percents = percent+kind.Percent, percents+1
		case *state.Share_Weight:
			weights++
		default:
			sizes++
		}
		if len(keys) < 5 {
			keys = append(keys, conf.QueuePrefix+child.Path+".capacity")
		}
	}
	if len(q.Children) > len(keys) {
		keys = append(keys, "and the rest")
	}
	const slack = 0.05 // as Hadoop allows, for thirds
	unused := q.Capacity.GetAbsolute() == nil && q.Capacity.GetPercent()+q.Capacity.GetWeight()+percent == 0
	switch key := q.Path + ".queues"; {
	case oneForm && max(percents, weights, sizes) < len(q.Children):
		p.fail(key, "these mix percentages, weights and sizes, or one is not set: %s; set %slegacy-queue-mode.enabled to false to mix them", strings.Join(keys, ", "), conf.QueuePrefix)
	case percent > 100+slack, oneForm && percents > 0 && math.Abs(percent-100) > slack && !unused:
		p.fail(key, "these add up to %.6g, and must add up to 100: %s", percent, strings.Join(keys, ", "))
	}
}

func (p *parser) stopped(key string) bool {
	text, set := p.text(key)
	if set && !strings.EqualFold(text, "RUNNING") && !strings.EqualFold(text, "STOPPED") {
		p.fail(key, "want RUNNING or STOPPED")
	}
	return strings.EqualFold(text, "STOPPED")
}

func (p *parser) userFactor(key string, fallback float64) float64 {
	text, set := p.text(key)
	factor, ok := inRange(text, -1, 1e6)
	if !set {
		return fallback
	} else if !ok || factor <= 0 && factor != -1 {
		p.fail(key, "want a number above 0, or -1 for no limit")
	}
	return max(factor, 0)
}

// masterFraction keeps a fraction of 0, which lets one master start, apart from no limit.
func (p *parser) masterFraction(key string, fallback float64) float64 {
	if fraction := p.number(key, 0, 1, -1); fraction >= 0 {
		return max(fraction, 1e-12)
	}
	return fallback
}

func (p *parser) lifetimes(q, parent *state.Queue) {
	q.MaxLifetimeSeconds = p.lifetime(q.Path+".maximum-application-lifetime", parent.MaxLifetimeSeconds)
	key := q.Path + ".default-application-lifetime"
	q.DefaultLifetimeSeconds = p.lifetime(key, parent.DefaultLifetimeSeconds)
	if q.MaxLifetimeSeconds > 0 && q.DefaultLifetimeSeconds > max(q.MaxLifetimeSeconds, parent.DefaultLifetimeSeconds) {
		p.fail(key, "it is more than the queue's maximum-application-lifetime of %d", q.MaxLifetimeSeconds)
	}
}

// lifetime reads seconds. 0 is no limit, and -1, which Hadoop's own file has everywhere, inherits.
func (p *parser) lifetime(key string, inherited int64) int64 {
	if seconds := p.whole(key, -1, -1); seconds >= 0 {
		return seconds
	}
	return inherited
}
