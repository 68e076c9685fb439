package rest

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

func FuzzQuery(f *testing.F) {
	for _, seed := range []string{
		"states=running,+new&states=&limit=2", "user=u&name=n&queue=root.default", "startedTimeBegin=1&finishedTimeEnd=30",
		"limit=-1", "limit=9223372036854775808", "startedTimeBegin=2&startedTimeEnd=1", "states=asleep",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		values, _ := url.ParseQuery(raw)
		var all []*wire.ApplicationStatus
		for i := range int64(len(appStates)) {
			all = append(all, &wire.ApplicationStatus{Application: &wire.Application{
				Id: appStates[i], User: "uv"[i%2:][:1], Queue: "root.default", Submitted: i, Finished: 10 * i, Spec: &wire.ApplicationSpec{Name: "nmo"[i%3:][:1]},
			}})
		}
		q := &query{Values: values}
		states := q.choice(appStates, "states")
		matches, limit := q.filter(), q.number("limit", 1, 100)
		if q.err != nil {
			testkit.Equal(t, connect.CodeOf(q.err), connect.CodeInvalidArgument)
			return
		}
		picked := slices.DeleteFunc(slices.Clone(all), func(s *wire.ApplicationStatus) bool {
			return !matches(s.Application) || !states.allows(s.Application.Id)
		})
		picked = picked[max(len(picked)-limit, 0):]
		is := func(name, value string) bool { return values.Get(name) == "" || values.Get(name) == value }
		number := func(name string, fallback int64) int64 {
			if is(name, "") {
				return fallback
			}
			n, err := strconv.ParseInt(values.Get(name), 10, 64)
			testkit.Must(t, err)
			return n
		}
		during := func(name string, at int64) bool {
			return number(name+"Begin", at) <= at && at <= number(name+"End", at)
		}
		words := strings.Fields(strings.ToUpper(strings.ReplaceAll(strings.Join(values["states"], " "), ",", " ")))
		var got, want []string
		for _, s := range picked {
			got = append(got, s.Application.Id)
		}
		for _, s := range slices.Backward(all) {
			if a := s.Application; int64(len(want)) < number("limit", 100) && (len(words) == 0 || slices.Contains(words, a.Id)) &&
				slices.Contains([]string{"", "root", "default", "root.default"}, values.Get("queue")) &&
				is("user", a.User) && is("name", a.Spec.Name) && during("startedTime", a.Submitted) && during("finishedTime", a.Finished) {
				want = slices.Insert(want, 0, a.Id)
			}
		}
		testkit.Equal(t, got, want)
	})
}
