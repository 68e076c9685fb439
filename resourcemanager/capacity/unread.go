package capacity

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// localityOff reads Hadoop's count of offers, of which only none has a meaning here.
func (p *parser) localityOff() bool {
	const key = "node-locality-delay"
	offers := p.whole(key, -1, -2)
	if offers > 0 {
		p.warn(key, "counts offers, and Bobbin waits for a time, which is %s", conf.LocalityWait.Name)
	}
	return offers == 0 || offers == -1
}

// unhonoured are the starts of Hadoop's keys that do nothing here, after any queue's path, with any value that asks for nothing else.
var unhonoured = []struct{ start, harmless, why string }{
	{"resource-calculator", "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator", "memory and vcores always both count"},
	{"ordering-policy.", "false", "a job's size does not weigh on its share"},
	{"ordering-policy", "utilization", "a parent always serves the child that has least of its guarantee"},
	{"priority", "0", "queues have no priorities"},
	{"rack-locality", "-1", "there are no racks"},
	{"accessible-node-labels", "*", "there are no node labels"},
	{"default-node-label-expression", "", "there are no node labels"},
	{"auto-", "false", "queues are not made on demand"},
	{"leaf-queue-template", "", "queues are not made on demand"},
	{"intra-queue-preemption", "true", "within a queue, workers go back only between tasks"},
	{"mapping-rule", "legacy", "only queue-mappings places jobs"},
	{"per-node-heartbeat", "", "containers are not placed on heartbeats"},
	{"schedule-asynchronously", "", "containers are not placed on heartbeats"},
}

var (
	leafKeys = []string{
		"minimum-user-limit-percent", "user-limit-factor", "maximum-am-resource-percent", "default-application-priority", "acl_application_max_priority", "ordering-policy",
	}
	queueKeys = slices.Concat([]string{
		"queues", "capacity", "maximum-capacity", "state", "disable_preemption",
		"maximum-applications", "max-parallel-apps", "maximum-allocation-mb", "maximum-allocation-vcores", "maximum-application-lifetime", "default-application-lifetime",
	}, accessKeys, leafKeys)
)

func (p *parser) reportUnread(tree *state.Tree) {
	for _, key := range p.keys {
		if p.read[key] {
			continue
		}
		name := key
		if strings.HasPrefix(key, "root.") {
			name = strings.TrimPrefix(key, tree.Nearest(key[:strings.LastIndexByte(key, '.')]).Path+".")
		}
		switch why := whyUnread(name, strings.TrimSpace(p.values[key])); {
		case why == "":
		case meantAsAccessList(name):
			p.fail(key, "this access list would have no effect, and could leave a queue open: %s", why)
		default:
			p.warn(key, "has no effect: %s", why)
		}
	}
}

var accessKeys = []string{"acl_submit_applications", "acl_administer_queue", "acl_view_applications"}

// meantAsAccessList reports whether a key ends in something like an access list's name.
func meantAsAccessList(name string) bool {
	last := strings.ToLower(name[strings.LastIndexByte(name, '.')+1:])
	if slices.ContainsFunc(otherAccessKeys, func(key string) bool { return resembles(last, key) }) {
		return false
	}
	return strings.HasPrefix(last, "acl") || slices.ContainsFunc(accessKeys, func(key string) bool { return resembles(last, key) || strings.HasSuffix(last, key[len("acl_"):]) })
}

// otherAccessKeys are Hadoop's too. Without them no one gains a right.
var otherAccessKeys = []string{"acl_application_max_priority", "acl_administer_reservations", "acl_list_reservations", "acl_submit_reservations"}

func resembles(name, known string) bool {
	return len(name) < 64 && levenshtein.ComputeDistance(strings.ToLower(name), known) <= 2
}

// whyUnread explains a key that follows a queue's path, or gives "" if it asks for what is so anyway.
func whyUnread(name, value string) string {
	for _, u := range unhonoured {
		if strings.HasPrefix(name, u.start) {
			if strings.EqualFold(value, u.harmless) {
				return ""
			}
			return u.why
		}
	}
	last := name[strings.LastIndexByte(name, '.')+1:]
	switch {
	case slices.Contains(leafKeys, name):
		return "it is only for a leaf"
	case slices.Contains(queueKeys, last):
		return "it does not follow the whole path of a queue that its parent lists"
	}
	for _, known := range append([]string{"queue-mappings", "queue-mappings-override.enable"}, queueKeys...) {
		if resembles(name, known) {
			return "did you mean " + known + "?"
		}
	}
	return "Bobbin does not know it"
}
