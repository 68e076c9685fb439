package capacity

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// access reads users, a space, and groups. A space alone is nobody.
func (p *parser) access(key string) *state.Access {
	value, set := p.raw(key)
	users, groups, _ := strings.Cut(value, " ")
	switch {
	case !set:
		return nil
	case strings.TrimSpace(value) == "*":
		return &state.Access{Anyone: true}
	case strings.ContainsAny(value, "\n\t") && strings.TrimSpace(value) != "":
		p.fail(key, "write it on one line, since a space parts the users from the groups")
	case strings.HasSuffix(users, ",") && groups != "":
		p.fail(key, "a space parts the users from the groups, so none may follow a comma between users")
	}
	return p.people(key, users, groups)
}

func (p *parser) people(key, users, groups string) *state.Access {
	list := &state.Access{Users: items(users), Groups: items(groups)}
	for _, name := range slices.Concat(list.Users, list.Groups) {
		if name == "*" {
			return &state.Access{Anyone: true}
		} else if !wire.IsWord(name) {
			p.fail(key, "%.80q cannot be a user's or a group's name", name)
		}
	}
	return list
}

var priorityRule = regexp.MustCompile(`^\s*\[([^\[\]]*)\]\s*`)

// priorityRules reads rules such as [user=a,b group=g max_priority=5 default_priority=2].
func (p *parser) priorityRules(key string) (rules []*state.PriorityRule) {
	text, _ := p.text(key)
	for text != "" && text != "*" {
		match, fields := priorityRule.FindStringSubmatch(text), map[string]string{}
		if match != nil {
			text = text[len(match[0]):]
			for field := range strings.FieldsSeq(match[1]) {
				name, value, _ := strings.Cut(field, "=")
				fields[name] = value
			}
		}
		priority := func(name string) (int32, bool) {
			n, err := conf.ParseInt(fields[name])
			if ok := err == nil && n >= 0 && n <= math.MaxInt32; !ok {
				return 0, false
			}
			delete(fields, name)
			return int32(n), true
		}
		highest, ok := priority("max_priority")
		rule := &state.PriorityRule{Who: p.people(key, fields["user"], fields["group"]), MaxPriority: highest}
		if usual, set := priority("default_priority"); set {
			rule.DefaultPriority = &usual
		}
		delete(fields, "user")
		if delete(fields, "group"); !ok || len(fields) > 0 {
			p.fail(key, "want rules such as [user=alice,bob group=ops max_priority=5 default_priority=2]")
			return nil
		}
		rules = append(rules, rule)
	}
	return rules
}

func (p *parser) userWeights(q *state.Queue) {
	prefix := q.Path + ".user-settings."
	for i, user := range p.between(prefix, ".weight") {
		if i == 0 {
			inherited := q.UserWeights
			q.UserWeights = map[string]float64{}
			maps.Copy(q.UserWeights, inherited)
		}
		q.UserWeights[user] = p.number(prefix+user+".weight", 0.001, 1000, 1)
	}
}

func (p *parser) parallelUsers(policy *state.Policy) {
	policy.UserParallel, policy.ParallelByUser = int32(p.limit("user.max-parallel-apps", 0)), map[string]int32{}
	for _, user := range p.between("user.", ".max-parallel-apps") {
		policy.ParallelByUser[user] = int32(p.limit("user."+user+".max-parallel-apps", 0))
	}
}

var placeholders = strings.NewReplacer("%user", "", "%primary_group", "", "%secondary_group", "")

func (p *parser) mappings(policy *state.Policy) {
	const key = "queue-mappings"
	policy.MappingsOverride = p.flag(key+"-override.enable", false)
	text, _ := p.text(key)
	tree := state.NewTree(policy)
	for rule := range strings.SplitSeq(text, ",") {
		parts := strings.Split(rule, ":")
		for i := range parts {
			parts[i] = strings.TrimSpace(parts[i])
		}
		var who *state.Access
		switch {
		case len(parts) == 1 && parts[0] == "":
			continue
		case len(parts) != 3 || parts[0] != "u" && parts[0] != "g" || parts[1] == "" || strings.Contains(placeholders.Replace(parts[2]), "%"):
			p.fail(key, "%.80q is not u:USER:QUEUE or g:GROUP:QUEUE, whose queue may hold %%user, %%primary_group and %%secondary_group", strings.TrimSpace(rule))
			continue
		case parts[0] == "g":
			who = p.people(key, "", parts[1])
		default:
			who = p.people(key, strings.Replace(parts[1], "%user", "*", 1), "")
		}
		if !strings.Contains(parts[2], "%") {
			if _, err := tree.FindLeaf(parts[2]); err != nil {
				p.fail(key, "%v", err)
			}
		}
		policy.Mappings = append(policy.Mappings, &state.Mapping{Who: who, Queue: parts[2]})
	}
}
