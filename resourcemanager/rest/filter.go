package rest

import (
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/wire"
)

// The states that YARN has, of which Bobbin's applications, jobs and nodes are only ever in some.
var (
	appStates     = strings.Fields("NEW NEW_SAVING SUBMITTED ACCEPTED RUNNING FINISHED FAILED KILLED")
	finalStatuses = strings.Fields("UNDEFINED SUCCEEDED FAILED KILLED ENDED")
	jobStates     = strings.Fields("NEW INITED RUNNING SUCCEEDED FAILED KILLED ERROR")
	nodeStates    = strings.Fields("NEW RUNNING UNHEALTHY DECOMMISSIONING DECOMMISSIONED LOST SHUTDOWN REBOOTED")
)

// A query reads parameters, and keeps what is wrong with the last bad one.
type query struct {
	url.Values
	err error
}

// A choice is the words that a parameter lists, in upper case. An empty one allows any.
type choice map[string]bool

func (c choice) allows(word string) bool { return len(c) == 0 || c[strings.ToUpper(word)] }

// or returns the words that were chosen, or if none was the given ones.
func (c choice) or(all ...string) []string {
	if len(c) == 0 {
		return all
	}
	return slices.Sorted(maps.Keys(c))
}

// choice reads lists that are joined by commas or repeated. Known, unless nil, has every valid word.
func (q *query) choice(known []string, names ...string) choice {
	chosen := choice{}
	for _, name := range names {
		for word := range strings.SplitSeq(strings.ToUpper(strings.Join(q.Values[name], ",")), ",") {
			if word = strings.TrimSpace(word); word == "" {
				continue
			} else if known != nil && !slices.Contains(known, word) {
				q.err = badRequest("%s: %.80q is not one of %s", name, word, strings.Join(known, ", "))
			}
			chosen[word] = true
		}
	}
	return chosen
}

func (q *query) integer(name string, least, fallback int64) int64 {
	if q.Get(name) == "" {
		return fallback
	}
	n, err := strconv.ParseInt(q.Get(name), 10, 64)
	if err != nil || n < least {
		q.err = badRequest("%s: %.80q is not a whole number of at least %d", name, q.Get(name), least)
	}
	return n
}

// number reads a count of things.
func (q *query) number(name string, least, fallback int64) int {
	return int(min(q.integer(name, least, fallback), math.MaxInt32))
}

const maxPage = 1000

func (q *query) page() (offset, limit int) { return q.number("offset", 0, 0), q.pageSize() }

func (q *query) pageSize() (limit int) {
	if limit = q.number("limit", 1, 50); limit > maxPage {
		q.err = badRequest("limit: a page has at most %d", maxPage)
	}
	return limit
}

func (q *query) period(name string) func(int64) bool {
	begin, end := q.integer(name+"Begin", 0, 0), q.integer(name+"End", 0, math.MaxInt64)
	if q.err == nil && begin > end {
		q.err = badRequest("%sBegin is after %[1]sEnd", name)
	}
	return func(t int64) bool { return begin <= t && t <= end }
}

// filter reads the filters that applications and jobs share.
func (q *query) filter() func(*wire.Application) bool {
	started, finished := q.period("startedTime"), q.period("finishedTime")
	user, name, queue := q.Get("user"), q.Get("name"), q.Get("queue")
	return func(a *wire.Application) bool {
		return started(a.Submitted) && finished(a.Finished) && (user == "" || a.User == user) && (name == "" || a.Spec.Name == name) &&
			(queue == "" || wire.InQueue(a.Queue, queue))
	}
}
