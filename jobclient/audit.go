package jobclient

import (
	"context"
	"time"

	"github.com/bobbin-mr/bobbin/internal/driver"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// An AuditRecord says who did, or tried, what.
type AuditRecord struct {
	// Version is that of the format that it was stored in.
	Version int `json:"version"`
	// Number counts from 1. A gap means that the leader's log lacks some.
	Number uint64    `json:"number"`
	Time   time.Time `json:"time"`
	// User is empty if the caller showed no token that is in force.
	User string `json:"user,omitempty"`
	// Token is the ID of the caller's token, or of the driver that acted for the user.
	Token  string `json:"token,omitempty"`
	Action string `json:"action"`
	Target string `json:"target,omitempty"`
	// Outcome is done, denied for lack of the right, or refused for any other Reason.
	Outcome string            `json:"outcome"`
	Reason  string            `json:"reason,omitempty"`
	Details map[string]string `json:"details,omitempty"`
	// Via is rpc or rest, and From the host that called the leader.
	Via  string `json:"via,omitempty"`
	From string `json:"from,omitempty"`
}

// An AuditFilter picks records. What is not set matches all.
type AuditFilter struct {
	// Target may be a job's ID, for its application.
	User, Target string
	Since        time.Time
}

// Audit visits the records of the audit log, the oldest first. It is for admins.
func (c *Client) Audit(ctx context.Context, filter AuditFilter, visit func(AuditRecord) error) error {
	request := &wire.AuditRequest{User: wire.Text(filter.User, 300), Target: wire.Text(filter.Target, 300), Since: filter.Since.UnixMilli()}
	if id, err := driver.ApplicationID(filter.Target); err == nil {
		request.Target = id
	}
	var last uint64
	return driver.Classify(c.conn.Cluster.Call(ctx, driver.Patience, func(t *rpc.Try) error {
		stream, err := rpc.On(t, wire.NewAdminServiceClient).ReadAudit(ctx, request)
		return rpc.Each(stream, err, func(r *wire.AuditRecord) error {
			if t.Heard(); r.Number <= last { // a new leader starts again
				return nil
			}
			last = r.Number
			at, _ := time.Parse(time.RFC3339, r.Time) // the leader has written it
			return visit(AuditRecord{int(r.Version), r.Number, at, r.User, r.Token, r.Action, r.Target, r.Outcome, r.Reason, r.Details, r.Via, r.From})
		})
	}))
}
