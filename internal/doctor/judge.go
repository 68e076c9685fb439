package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// groups gathers daemons by what is true of them, so that a thousand with one fault make one finding.
type groups map[string][]string

func (g groups) add(key, name string) { g[key] = append(g[key], name) }

func (g groups) String() string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(g)) {
		parts = append(parts, key+" on "+some(g[key]))
	}
	return strings.Join(parts[:min(len(parts), maxNamed)], "; ")
}

func (e *exam) judgeNodes(nodes []*wire.NodeStatus) {
	latest := map[string]*wire.NodeStatus{} // an address may have had several
	for _, s := range nodes {
		if other := latest[s.Node.Address]; other == nil || s.Node.Active() || !other.Node.Active() && s.Node.Since > other.Node.Since {
			latest[s.Node.Address] = s
		}
	}
	var usable, lost, sick []string
	for address, s := range latest {
		if s.Usable {
			usable = append(usable, address)
		}
		if s.Node.State == wire.NodeState_NODE_STATE_LOST {
			lost = append(lost, address)
		} else if s.Node.Active() && s.Node.HealthReport != "" {
			sick = append(sick, address+" ("+s.Node.HealthReport+")")
		}
	}
	const advice = `Start the node manager. If it does not join, run "bobbin doctor" there with its bundle.`
	if len(usable) == 0 {
		e.add("cluster", Error, advice, "no node can take containers, so jobs will wait")
	} else {
		e.ok("cluster", "nodes that can take containers: %d", len(usable))
	}
	if len(lost) > 0 {
		e.add("cluster", Warning, advice, "lost nodes: %s", some(lost))
	}
	if len(sick) > 0 {
		e.add("storage", Warning, "Free or replace those disks. A node takes them up again by itself.", "nodes with bad disks: %s", some(sick))
	}
}

func nameOf(c *wire.Checkup) string { return cmp.Or(c.Daemon.GetAddress(), c.Daemon.GetId()) }

// judge turns the daemons' answers into findings.
func (e *exam) judge(examination *wire.Examination, markers []string) {
	var answered []*wire.Checkup
	var silent, skewed []string
	var expires int64
	versions, keys, unseen := groups{}, groups{}, groups{}
	for _, c := range examination.Checkups {
		if c.Failure != "" {
			silent = append(silent, fmt.Sprintf("the %s %s (%s)", c.Daemon.GetRole(), nameOf(c), c.Failure))
			continue
		}
		answered, expires = append(answered, c), min(cmp.Or(expires, c.Expires), c.Expires)
		versions.add(c.Version, nameOf(c))
		keys.add(c.Keys, nameOf(c))
		for _, marker := range c.UnseenMarkers {
			unseen.add(marker, nameOf(c))
		}
		if skew := time.Duration(c.SkewMs) * time.Millisecond; skew.Abs() > maxSkew {
			skewed = append(skewed, nameOf(c)+" is "+offset(skew))
		}
	}
	if len(silent) > 0 {
		e.add("cluster", Error, `Start or upgrade each, or open its port to the resource managers. "bobbin doctor" there, with its bundle, says more.`, "the leader has no answer from %s", some(silent))
	}
	if len(answered) == 0 {
		return
	}
	e.judgePaths(answered, examination.Sampled)
	e.checkExpiry("the first of the daemons' certificates to expire", time.UnixMilli(expires), renewAdvice)
	if len(keys) > 1 {
		e.add("credentials", Warning, "Copy the current bundles to each daemon.", "the daemons hold different keys, as during a renewal: %v", keys)
	}
	if len(skewed) > 0 {
		e.add("clocks", Warning, clockAdvice, "against the leader's clock, %s", some(skewed))
	} else {
		e.ok("clocks", "each daemon's is within %v of the leader's", maxSkew)
	}
	switch {
	case len(versions) > 1:
		e.add("versions", Warning, "Finish the upgrade, one daemon at a time. Jobs run meanwhile.", "the daemons run different builds: %v", versions)
	case answered[0].Version != daemon.Version:
		e.add("versions", Warning, "They work together. Install the cluster's build here to have the same commands and SDK.", "the daemons run %s, and this is %s", answered[0].Version, daemon.Version)
	default:
		e.ok("versions", "this command and the daemons are all %s", daemon.Version)
	}
	for _, marker := range markers {
		if dir := filepath.Dir(marker); len(unseen[marker]) > 0 {
			e.add("storage", Error, "Mount it at the same path on every node, or use HDFS or S3.", "%s is not the same folder on %s", dir, some(unseen[marker]))
		} else {
			e.ok("storage", "no node lacks %s", dir)
		}
	}
}

func (e *exam) judgePaths(checkups []*wire.Checkup, sampled bool) {
	type target struct{ address, by string }
	from, causes, tried := map[target][]string{}, map[target]string{}, 0
	for _, c := range checkups {
		tried += int(c.PathsTried)
		for _, path := range c.BrokenPaths {
			to := target{path.Address, path.By}
			from[to], causes[to] = append(from[to], nameOf(c)), path.Cause
		}
	}
	targets := slices.SortedFunc(maps.Keys(from), func(a, b target) int { // the most widely missed first
		return cmp.Or(len(from[b])-len(from[a]), cmp.Compare(a.address, b.address), cmp.Compare(a.by, b.by))
	})
	const maxShown = 3 * maxNamed
	for _, to := range targets[:min(len(targets), maxShown)] {
		level, advice := Error, "Open that port for "+to.by+" between them, both ways. If the address is wrong, set bobbin.advertise.host on that daemon."
		if to.by == "gossip" {
			level, advice = Warning, "If it has just started, try again. Otherwise open the gossip ports for TCP and UDP, and give both the current bundle."
		}
		e.add("network", level, advice, "%s cannot be reached by %s from %s: %s", to.address, to.by, some(from[to]), causes[to])
	}
	if len(targets) > maxShown {
		e.add("network", Error, "Mend those above, and run this again.", "%d more ports cannot be reached", len(targets)-maxShown)
	} else if len(targets) == 0 {
		e.ok("network", "%d paths between %d daemons work by TCP and UDP", tried, len(checkups))
	}
	if sampled {
		e.add("network", Skipped, "Run this again to try others.", "the cluster is large, so only %d paths were tried", tried)
	}
}
