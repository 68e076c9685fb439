package resourcemanager

import (
	"context"
	"fmt"
	"time"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/audit"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

func openAudit(d *daemon.Daemon) (*audit.Log, error) {
	return audit.Open(d.Dir, conf.AuditSize.Get(d.Settings)<<20)
}

// rewindAudit keeps apart what was recorded after a state that the cluster goes back to.
func rewindAudit(d *daemon.Daemon, s *state.State) error {
	log, err := openAudit(d)
	if err != nil || log.Last() <= s.Audit.GetLast() {
		return err
	}
	return log.SetAside(fmt.Sprint(".before-", s.Cluster))
}

func (m *manager) auditTail() *state.Audit {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state.Audit
}

// keepAudit copies what is committed to this member's files, until ctx ends.
func (m *manager) keepAudit(ctx context.Context) error {
	for failing := false; ctx.Err() == nil; {
		var retry <-chan time.Time
		if failing {
			retry = time.After(time.Second)
		}
		select {
		case <-ctx.Done():
		case <-m.audited:
		case <-retry:
		}
		err := m.audit.Extend(m.auditTail())
		if err != nil && !failing {
			m.Logger.Warn("Cannot write the audit log: " + err.Error())
		}
		failing = err != nil
	}
	return nil
}

func (adminService) ReadAudit(ctx context.Context, request *wire.AuditRequest, stream *connect.ServerStream[wire.AuditRecord]) error {
	return restView{}.Audit(ctx, request, stream.Send)
}

func (restView) Audit(ctx context.Context, request *wire.AuditRequest, send func(*wire.AuditRecord) error) error {
	c := callerOf(ctx)
	if !c.isAdmin() {
		return c.denied("read the audit log")
	}
	return c.audit.Each(c.auditTail(), func(r *wire.AuditRecord) error {
		at, _ := time.Parse(time.RFC3339, r.Time) // one that is damaged counts as old
		if request.User != "" && r.User != request.User || request.Target != "" && r.Target != request.Target || request.Since > 0 && at.UnixMilli() < request.Since {
			return ctx.Err()
		}
		return send(r)
	})
}
