package resourcemanager

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// The actions of the audit log that are named more than once.
const (
	submit       = "submit"
	kill         = "kill"
	killTask     = "kill-task"
	move         = "move"
	setPriority  = "set-priority"
	setLifetime  = "set-lifetime"
	revokeToken  = "revoke-token"
	saveSnapshot = "save-snapshot"
	readAudit    = "read-audit"
)

var procedureActions = map[string]string{
	wire.ClientServicePrepareProcedure:         submit,
	wire.ClientServiceSubmitProcedure:          submit,
	wire.ClientServiceKillProcedure:            kill,
	wire.ClientServiceProbeJobProcedure:        "probe-tasks",
	wire.ClientServiceMoveApplicationProcedure: move,
	wire.ClientServiceSetPriorityProcedure:     setPriority,
	wire.ClientServiceSetLifetimeProcedure:     setLifetime,
	wire.ClientServiceCreateTokenProcedure:     "create-token",
	wire.ClientServiceRevokeTokenProcedure:     revokeToken,
	wire.AdminServiceRefreshQueuesProcedure:    "refresh-queues",
	wire.AdminServiceDrainProcedure:            "drain",
	wire.AdminServiceAddMemberProcedure:        "add-member",
	wire.AdminServiceRemoveMemberProcedure:     "remove-member",
	wire.AdminServiceLeadProcedure:             "transition-to-active",
	wire.AdminServiceSaveSnapshotProcedure:     saveSnapshot,
	wire.AdminServiceReadAuditProcedure:        readAudit,
}

// routeAction returns the action of a REST route, or "" if it has none.
func routeAction(method, template string) string {
	switch {
	case method == http.MethodPost:
		return submit
	case strings.Contains(template, "{attempt}") && method == http.MethodPut:
		return killTask
	}
	return map[string]string{"PUT state": kill, "PUT queue": move, "PUT priority": setPriority, "PUT timeout": setLifetime, "GET audit": readAudit}[method+" "+path.Base(template)]
}

// note takes what a request asks for. It names each field that it takes, so
// that no command, environment, setting or secret is among them.
func (d *deed) note(request any) {
	if d == nil {
		return
	}
	var target string
	switch r := request.(type) {
	case *wire.SubmitRequest:
		target = r.Application
		d.detail("name", r.Spec.GetName(), "type", r.Spec.GetType(), "queue", r.Spec.GetQueue())
	case *wire.KillRequest:
		target = r.Application
	case *wire.MoveRequest:
		target = r.Application
		d.detail("queue", r.Queue)
	case *wire.PriorityRequest:
		target = r.Application
		d.detail("priority", fmt.Sprint(r.Priority))
	case *wire.LifetimeRequest:
		target = r.Application
	case *wire.ProbeRequest:
		if d.record.Target = wire.Text(r.Application, 80); r.Probe.GetKind() != wire.Probe_KIND_KILL {
			return
		}
		target, d.record.Action = r.Application, killTask
		if r.Probe.Attempt != nil && ids.IsApplication(target) {
			d.detail("attempt", ids.JobOf(target).Attempt(r.Probe.Attempt.ID()))
		}
	case *wire.CreateTokenRequest:
		d.detail("user", r.User, "role", r.Role, "groups", strings.Join(r.Groups, ","))
	case *wire.Token:
		if len(r.Id) <= 16 { // and not the token itself
			target = r.Id
		}
	case *wire.MemberRef:
		target = r.Member
	case *wire.DrainRequest:
		target = r.NodeAddress
	case *wire.RefreshQueuesRequest:
	default:
		return
	}
	d.record.Target, d.wanted = wire.Text(target, 300), true
}

// noteCommand takes what the leader has made of the request, and what that replaces.
func (c caller) noteCommand(command *state.Command) {
	d := c.deed
	c.mu.Lock()
	defer c.mu.Unlock()
	app := new(wire.Application)
	if found := c.state.Apps[d.record.Target]; found != nil {
		app = found.Application
	}
	switch k := command.Kind.(type) {
	case *state.Command_Submit:
		d.detail("queue", k.Submit.Queue, "priority", fmt.Sprint(k.Submit.Priority))
	case *state.Command_Kill:
		d.detail("owner", app.User, "was", app.State.Name())
	case *state.Command_Move:
		d.detail("owner", app.User, "was", app.Queue, "queue", k.Move.Queue)
	case *state.Command_Prioritize:
		d.detail("owner", app.User, "was", fmt.Sprint(app.Priority), "priority", fmt.Sprint(k.Prioritize.Priority))
	case *state.Command_SetLifetime:
		d.detail("owner", app.User, "was", expiryText(app.Expires), "asked", expiryText(k.SetLifetime.Expires))
	case *state.Command_SetPolicy:
		d.detail("changed", strings.Join(c.state.Queues.Differences(k.SetPolicy), ","))
	case *state.Command_AddToken:
		d.record.Target = k.AddToken.Id
		d.detail("expires", expiryText(k.AddToken.Expires))
	case *state.Command_RevokeToken:
		d.detail("user", c.state.Tokens[k.RevokeToken].GetUser())
	}
}

func expiryText(milliseconds int64) string {
	if milliseconds == 0 {
		return "never"
	}
	return time.UnixMilli(milliseconds).UTC().Format(time.RFC3339)
}

// noting calls one of the services' methods for the REST API, which has no interceptor.
func noting[Request, Response any](ctx context.Context, request Request, method func(context.Context, Request) (Response, error)) (Response, error) {
	deedOf(ctx).note(request)
	return method(ctx, request)
}

func (v restView) Submit(ctx context.Context, request *wire.SubmitRequest) (*wire.ApplicationStatus, error) {
	return noting(ctx, request, v.clientService.Submit)
}

func (v restView) Kill(ctx context.Context, request *wire.KillRequest) (*wire.ApplicationStatus, error) {
	return noting(ctx, request, v.clientService.Kill)
}

func (v restView) MoveApplication(ctx context.Context, request *wire.MoveRequest) (*wire.ApplicationStatus, error) {
	return noting(ctx, request, v.clientService.MoveApplication)
}

func (v restView) SetPriority(ctx context.Context, request *wire.PriorityRequest) (*wire.ApplicationStatus, error) {
	return noting(ctx, request, v.clientService.SetPriority)
}

func (v restView) SetLifetime(ctx context.Context, request *wire.LifetimeRequest) (*wire.ApplicationStatus, error) {
	return noting(ctx, request, v.clientService.SetLifetime)
}

func (v restView) ProbeJob(ctx context.Context, request *wire.ProbeRequest) (*wire.Findings, error) {
	return noting(ctx, request, v.clientService.ProbeJob)
}
