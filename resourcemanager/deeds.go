package resourcemanager

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"connectrpc.com/connect"
	"github.com/gorilla/mux"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// A deed is a call that the audit log may record. If it changes the state, its record is
// committed in the same command, so that neither exists without the other.
type deed struct {
	record *wire.AuditRecord
	// wanted says that a success is yet to be recorded. A mere step, as an upload is, is recorded only if it is refused.
	wanted bool
	err    error
}

type deedKey struct{}

func deedOf(ctx context.Context) *deed {
	d, _ := ctx.Value(deedKey{}).(*deed)
	return d
}

// auditing is an admission that begins a deed for each call that has an action, and ends it with the call.
func (m *manager) auditing(admit admission) admission {
	return func(r *http.Request) (context.Context, func(), error) {
		d := m.begin(r)
		if d == nil {
			return admit(r)
		}
		ctx, done, err := admit(r.WithContext(context.WithValue(r.Context(), deedKey{}, d)))
		if err == nil {
			return ctx, func() {
				done()
				m.end(d)
			}, nil
		}
		// Any member can tell that a token is bad, but only the leader can record it.
		if leader := m.replica.LeaderAddress(); leader != "" && leader != m.Address {
			return nil, nil, rpc.NotLeader(leader)
		}
		d.err = err
		m.end(d)
		return nil, nil, err
	}
}

func (m *manager) begin(r *http.Request) *deed {
	action, via := procedureActions[r.URL.Path], "rpc"
	if route := mux.CurrentRoute(r); route != nil {
		template, _ := route.GetPathTemplate() // every route has a path
		action, via = routeAction(r.Method, template), "rest"
	}
	if action == "" {
		return nil
	}
	d := &deed{record: &wire.AuditRecord{Action: action, Via: via, Details: map[string]string{}}, wanted: action == saveSnapshot}
	d.record.From, _, _ = net.SplitHostPort(r.RemoteAddr)
	d.detail("forwardedFor", r.Header.Get("X-Forwarded-For"), "attempt", mux.Vars(r)["attempt"])
	if cluster, n, err := ids.ParseApplication(wire.Text(cmp.Or(mux.Vars(r)["app"], mux.Vars(r)["job"]), 80)); err == nil {
		d.record.Target = ids.Application(cluster, n)
	}
	id, _ := m.verify(rpc.Token(r)) // admission says what is wrong with it
	application, _, isJob := m.keys.VerifyJob(rpc.Token(r))
	m.mu.Lock()
	defer m.mu.Unlock()
	d.record.Token, d.record.User = id, m.state.Tokens[id].GetUser()
	if app := m.state.Apps[application]; isJob && app != nil {
		d.record.Token, d.record.User = application, app.User
	}
	return d
}

// detail takes pairs of a name and a value.
func (d *deed) detail(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			d.record.Details[pairs[i]] = wire.Text(pairs[i+1], 512)
		}
	}
}

// deedInterceptor tells a call's deed what was asked, and how that ended.
var deedInterceptor = connect.WithInterceptors(connect.UnaryInterceptorFunc(func(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		d := deedOf(ctx)
		d.note(request.Any())
		response, err := next(ctx, request)
		if d != nil {
			d.err = err
		}
		return response, err
	}
}))

// A witness tells a deed how the REST API refused it.
type witness struct {
	http.ResponseWriter
	*deed
}

func (w witness) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w witness) Refused(err error) {
	if w.deed != nil {
		w.err = err
	}
}

// propose has the command carry the record of the caller's deed.
func (c caller) propose(ctx context.Context, command *state.Command) (string, error) {
	if d := c.deed; d != nil && d.wanted {
		c.noteCommand(command)
		command.Audit, d.wanted = d.finished("done"), false
	}
	return c.leader.propose(ctx, command)
}

func (d *deed) finished(outcome string) *wire.AuditRecord {
	record := proto.CloneOf(d.record)
	record.Outcome = outcome
	return record
}

var quoted = regexp.MustCompile(`"(\\.|[^"\\])*"`)

// end records a refusal, or a success that no command has carried.
func (m *manager) end(d *deed) {
	var record *wire.AuditRecord
	switch code := connect.CodeOf(d.err); {
	case d.err == nil && d.wanted:
		record = d.finished("done")
	case d.err == nil || code == connect.CodeUnavailable || code == connect.CodeCanceled: // the caller may try again
		return
	default:
		record = d.finished(map[bool]string{true: "denied", false: "refused"}[code == connect.CodeUnauthenticated || code == connect.CodePermissionDenied])
		// What these quote may be a secret that was put in the wrong place.
		if record.Reason = rpc.Message(d.err); record.Action == submit || record.Action == revokeToken {
			record.Reason = quoted.ReplaceAllString(record.Reason, `"..."`)
		}
		record.Reason = wire.Text(record.Reason, 512)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.leader != nil && (d.err == nil || m.admitRefusal(record.User)) {
		m.leader.record(record)
	}
}

// record commits a record by itself. The caller holds the lock.
func (l *leader) record(record *wire.AuditRecord) {
	l.queue(&state.Command{Kind: &state.Command_Note{Note: &wire.Empty{}}, Audit: record})
}

// So that refusals cannot wash the rest out of the log, a user gets so many records of them an
// hour, as do all strangers together. Any more are counted, in one record a minute.
const refusalsAnHour = 100

type refusals struct {
	since             time.Time
	recorded, omitted map[string]int // by user
}

// admitRefusal reports whether a refusal should have a record of its own. The caller holds the lock.
func (m *manager) admitRefusal(user string) bool {
	r := &m.refusals
	if time.Since(r.since) > time.Hour {
		r.since, r.recorded = time.Now(), map[string]int{}
	}
	if r.recorded[user]++; r.recorded[user] <= refusalsAnHour {
		return true
	}
	if r.omitted == nil {
		r.omitted = map[string]int{}
		time.AfterFunc(time.Minute, func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			for user, n := range r.omitted {
				if m.leader != nil {
					m.leader.record(&wire.AuditRecord{User: user, Action: "various", Outcome: "refused", Details: map[string]string{"count": strconv.Itoa(n)}})
				}
			}
			r.omitted = nil
		})
	}
	r.omitted[user]++
	return false
}
