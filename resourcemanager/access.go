package resourcemanager

import (
	"context"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"github.com/gorilla/mux"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/replica"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// routes says who may call what. A request is admitted before its body is read.
func (m *manager) routes() http.Handler {
	routes := http.NewServeMux()
	guarded := func(admit admission) func(string, http.Handler) {
		return func(path string, handler http.Handler) { routes.Handle(path, rpc.Guard(handler, admit)) }
	}
	guarded(m.auditing(m.admitUser))(wire.NewClientServiceHandler(clientService{}, rpc.Options(), deedInterceptor))
	guarded(m.auditing(m.admitAdmin))(wire.NewAdminServiceHandler(adminService{}, rpc.Options(), deedInterceptor))
	guarded(m.admitAdmin)(wire.NewDoctorServiceHandler(doctorService{}, rpc.Options()))
	guarded(m.admitAnyone)(wire.NewLeaderServiceHandler(leaderService{m}, rpc.Options()))
	guarded(m.admitNode)(wire.NewNodeServiceHandler(nodeService{}, rpc.Options()))
	guarded(m.admitMaster)(wire.NewMasterServiceHandler(masterService{}, rpc.Options(), connect.WithReadMaxBytes(wire.MaxReport)))
	guarded(m.admitToContent)(wire.NewContentServiceHandler(contentService{m}, rpc.Options()))
	guarded(m.admitMember)(wire.NewPeerServiceHandler(peerService{m}, rpc.Options()))
	guarded(m.admitMember)(replica.Path, m.replica)
	relayed := mux.NewRouter()
	m.leaderRoutes(relayed, nil)
	routes.Handle("/", relayed)
	return rpc.Announcing(routes, m.term.Load)
}

type admission = func(*http.Request) (context.Context, func(), error)

// A caller is who a request is from. A daemon has neither token nor master.
type caller struct {
	// leader is nil for another member, who may call any.
	*leader
	token  *wire.Token
	master *state.MasterRef
	// driver is set if the token stands for one, which reaches only what it has submitted.
	driver *state.App
	// deed is set if the audit log may record the call.
	deed *deed
	// end ends the call, even while it waits for more of the request.
	end context.CancelCauseFunc
}

type callerKey struct{}

func callerOf(ctx context.Context) caller {
	c, _ := ctx.Value(callerKey{}).(caller)
	return c
}

var errRevoked = rpc.Errorf(connect.CodeUnauthenticated, "the token has been revoked; ask an admin for a new one")

func (m *manager) admitMember(r *http.Request) (context.Context, func(), error) {
	return r.Context(), func() {}, daemon.NeedRole(creds.ResourceManager)(r)
}

func (m *manager) admitNode(r *http.Request) (context.Context, func(), error) {
	if err := daemon.NeedRole(creds.NodeManager)(r); err != nil {
		return nil, nil, err
	}
	return m.admitToLeader(r, func(*caller) error { return nil })
}

func (m *manager) admitMaster(r *http.Request) (context.Context, func(), error) {
	application, attempt, ok := m.keys.VerifyJob(rpc.Token(r))
	if !ok {
		return nil, nil, rpc.Errorf(connect.CodeUnauthenticated, "this needs a job's own token")
	}
	return m.admitToLeader(r, func(c *caller) error {
		c.master = &state.MasterRef{Application: application, Attempt: attempt}
		_, err := m.state.Mastered(c.master)
		return coded(err)
	})
}

// verify returns the ID of a user's token, which may have been revoked.
func (m *manager) verify(secret string) (string, error) {
	if secret == "" {
		return "", rpc.ErrNoToken
	}
	id, err := m.keys.Verify(secret)
	if err != nil {
		return "", connect.NewError(connect.CodeUnauthenticated, err)
	}
	return id, nil
}

func (m *manager) admitUser(r *http.Request) (context.Context, func(), error) {
	if application, attempt, ok := m.keys.VerifyJob(rpc.Token(r)); ok {
		return m.admitToLeader(r, func(c *caller) error {
			app, err := m.state.Mastered(&state.MasterRef{Application: application, Attempt: attempt})
			if err != nil || !app.Spec.IsDriver() {
				return rpc.Errorf(connect.CodeUnauthenticated, "this needs a user's token, or that of a driver that is running")
			}
			c.driver, c.token = app, &wire.Token{Id: app.Id, User: app.User, Groups: app.Groups, Role: creds.User, Expires: time.Now().Add(creds.Lifetime).UnixMilli()}
			return nil
		})
	}
	id, err := m.verify(rpc.Token(r))
	if err != nil {
		return nil, nil, err
	}
	return m.admitToLeader(r, func(c *caller) error {
		if c.token = m.state.Tokens[id]; c.token == nil {
			return errRevoked
		}
		return nil
	})
}

func (m *manager) admitAdmin(r *http.Request) (context.Context, func(), error) {
	ctx, done, err := m.admitUser(r)
	if err == nil && !callerOf(ctx).isAdmin() {
		defer done()
		return nil, nil, callerOf(ctx).denied("operate the cluster")
	}
	return ctx, done, err
}

// crowdKey marks the context of a call from a node or a master, of which there may be thousands.
type crowdKey struct{}

// admitAnyone takes whatever this cluster has ever issued, on any member.
func (m *manager) admitAnyone(r *http.Request) (context.Context, func(), error) {
	if _, _, job := m.keys.VerifyJob(rpc.Token(r)); job || creds.HasRole(r.TLS, creds.NodeManager) {
		return context.WithValue(r.Context(), crowdKey{}, true), func() {}, nil
	}
	_, err := m.verify(rpc.Token(r))
	return r.Context(), func() {}, err
}

func (m *manager) admitToContent(r *http.Request) (context.Context, func(), error) {
	switch reading := r.URL.Path == wire.ContentServiceGetProcedure; {
	case reading && creds.HasRole(r.TLS, creds.ResourceManager):
		return m.admitMember(r)
	case reading && creds.HasRole(r.TLS, creds.NodeManager):
		return m.admitNode(r)
	}
	return m.admitUser(r)
}

// admitToLeader serves a call only if this member leads and identify accepts it.
// The call ends with the term, and when its token expires or is revoked.
func (m *manager) admitToLeader(r *http.Request, identify func(*caller) error) (context.Context, func(), error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := caller{leader: m.leader, deed: deedOf(r.Context())}
	if c.leader == nil {
		return nil, nil, rpc.NotLeader(m.replica.LeaderAddress())
	}
	if err := identify(&c); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancelCause(r.Context())
	c.end = cancel
	// Closing the body frees a handler that waits for more of the request.
	stopReading := context.AfterFunc(ctx, func() { _ = r.Body.Close() })
	stopTerm := context.AfterFunc(c.ctx, func() { cancel(rpc.NotLeader("")) })
	var expiry *time.Timer
	if c.token != nil {
		c.calls.add(c.token.Id, &cancel)
		expiry = time.AfterFunc(time.Until(time.UnixMilli(c.token.Expires)), func() {
			cancel(rpc.Errorf(connect.CodeUnauthenticated, "the token has expired; ask an admin for a new one"))
		})
	}
	return context.WithValue(ctx, callerKey{}, c), func() {
		stopReading()
		stopTerm()
		cancel(nil)
		if c.token != nil {
			expiry.Stop()
			m.mu.Lock()
			defer m.mu.Unlock()
			c.calls.remove(c.token.Id, &cancel)
		}
	}, nil
}

func (c caller) isAdmin() bool { return c.token.Role == creds.Admin }

// submitsAsAdmin reports whether the caller's jobs are an admin's.
func (c caller) submitsAsAdmin() bool { return c.isAdmin() || c.driver != nil && c.driver.Admin }

func (c caller) denied(what string) error {
	return rpc.Errorf(connect.CodePermissionDenied, "%s, whose role is %s, may not %s", c.token.User, c.token.Role, what)
}

func (c caller) maySubmit() error {
	if c.token.Role == creds.Viewer {
		return c.denied("submit jobs")
	}
	return nil
}

// maySubmitTo applies a queue's access lists. The caller holds the lock, as for all that follow.
func (c caller) maySubmitTo(queue *state.Branch) error {
	if err := c.maySubmit(); err != nil || c.submitsAsAdmin() || queue.MaySubmit(c.token) {
		return err
	}
	return rpc.Errorf(connect.CodePermissionDenied, "%s may not submit to the queue %s: neither they nor their groups, %v, are in its acl_submit_applications",
		c.token.User, queue.Path, c.token.Groups)
}

// administers reports whether the caller may act on others' applications in a queue. A driver is a user's code, and never may.
func (c caller) administers(queue *state.Branch) bool {
	return c.isAdmin() || c.token.Role == creds.User && c.driver == nil && queue.MayAdminister(c.token)
}

// views reports whether the caller may read them.
func (c caller) views(queue *state.Branch) bool {
	return c.administers(queue) || c.driver == nil && queue.MayView(c.token)
}

func (c caller) owns(app *state.App) bool {
	return c.token.Role == creds.User && app.User == c.token.User && (c.driver == nil || app.Parent == c.driver.Id)
}

// sees reports whether the caller may know of an application and how it is doing.
func (c caller) sees(app *state.App) bool { return c.token.Role != creds.User || c.reads(app) }

// reads reports whether the caller may read what an application says: its logs, diagnostics, counters and settings.
func (c caller) reads(app *state.App) bool {
	return c.owns(app) || c.views(c.state.Queues.Nearest(app.Queue))
}

// controls reports whether the caller may kill an application or its tasks, move it, and change its priority or lifetime.
func (c caller) controls(app *state.App) bool {
	return c.owns(app) || c.administers(c.state.Queues.Nearest(app.Queue))
}

// find returns an application if the caller is allowed to do what it says. The caller holds the lock.
func (c caller) find(id, doing string, allowed func(*state.App) bool) (*state.App, error) {
	app, err := c.state.Find(id)
	if err != nil {
		return nil, coded(err)
	}
	switch {
	case allowed(app):
		return app, nil
	case c.token.Role == creds.User && c.driver == nil:
		return nil, c.denied(doing + " " + id + ": it is another user's, and its queue's access lists do not allow that")
	}
	return nil, c.denied(doing + " " + id)
}
