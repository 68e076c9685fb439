package driver

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// Job returns a handle on an application that has been submitted. Ending ctx ends
// the watching, and does not kill it.
func (c *Conn) Job(ctx context.Context, id string) (*Job, error) {
	status, err := c.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	return c.follow(ctx, status, false, func(*wire.ApplicationStatus) {}), nil
}

// A follower keeps up with one application.
type follower struct {
	*Conn
	id string

	mu           sync.Mutex // guards what follows
	status       *wire.ApplicationStatus
	lost         error
	announcement *time.Timer
}

// follow watches an application, and calls ended with its last status. If
// attached is set, ending ctx kills it.
func (c *Conn) follow(ctx context.Context, first *wire.ApplicationStatus, attached bool, ended func(*wire.ApplicationStatus)) *Job {
	f := &follower{Conn: c, id: first.Application.Id}
	f.hear(first)
	watching, stopWatching := context.WithCancelCause(context.WithoutCancel(ctx))
	kill := func(reason error) { go f.kill(watching, reason, stopWatching) }
	cancelled := stopWatching
	if attached {
		cancelled = kill
	}
	forget := context.AfterFunc(ctx, func() { cancelled(context.Cause(ctx)) })
	job := &Job{id: ids.JobOf(f.id), display: c.display, status: f.current, kill: kill, done: make(chan struct{})}
	go func() {
		defer close(job.done)
		defer stopWatching(nil)
		defer forget()
		if !first.Application.Over() {
			f.watch(watching)
		}
		ended(f.status)
	}()
	return job
}

func (f *follower) watch(ctx context.Context) {
	err := f.Cluster.Call(ctx, WatchPatience, func(t *rpc.Try) error {
		stream, err := rpc.On(t, wire.NewClientServiceClient).Watch(ctx, &wire.ApplicationRef{Id: f.id})
		err = rpc.Each(stream, err, func(s *wire.ApplicationStatus) error {
			t.Heard()
			f.hear(s)
			return nil
		})
		if err != nil {
			f.hear(&wire.ApplicationStatus{
				Application: f.status.Application, Report: f.status.Report, // which only this goroutine replaces
				Waiting: "the cluster's leader is out of reach; the job is not lost, and is watched again when there is one",
			})
		}
		return err
	})
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.announceWait(""); !f.status.Application.Over() {
		f.lost = fmt.Errorf("%s may still be running, and is no longer watched: %w", f.id, Classify(err))
	}
}

// hear takes a status, and passes on what is news in it.
func (f *follower) hear(s *wire.ApplicationStatus) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(s.Application.Attempts) != len(f.status.GetApplication().GetAttempts()) {
		f.status = &wire.ApplicationStatus{Waiting: f.status.GetWaiting()}
	}
	if withoutDigits(s.Waiting) != withoutDigits(f.status.GetWaiting()) { // whose figures change with every container
		f.announceWait(s.Waiting)
	}
	// A new leader has no report until the master has spoken, and a killed job has none at all.
	if s.Report.GetJob() == nil && len(s.Report.GetNotices()) == 0 && f.status.GetReport() != nil {
		s.Report = f.status.Report
	}
	notices := s.Report.GetNotices()
	for _, notice := range notices[min(len(f.status.GetReport().GetNotices()), len(notices)):] {
		f.display.logger.Warn(notice)
	}
	f.status = s
}

// announceWait says why the application waits, unless that passes in a moment.
func (f *follower) announceWait(reason string) {
	if f.announcement != nil {
		f.announcement.Stop()
	}
	if reason != "" {
		f.announcement = time.AfterFunc(200*time.Millisecond, func() { f.display.logger.Warn("Waiting: " + reason) })
	}
}

func withoutDigits(s string) string {
	return strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' {
			return -1
		}
		return r
	}, s)
}

func (f *follower) current() Status {
	f.mu.Lock()
	defer f.mu.Unlock()
	status := StatusOf(f.status)
	if f.lost != nil {
		status.Err = f.lost
	}
	return status
}

func (f *follower) kill(ctx context.Context, reason error, giveUp context.CancelCauseFunc) {
	_, err := Call(ctx, f.Conn, wire.ClientServiceClient.Kill, &wire.KillRequest{Application: f.id, Reason: wire.Text(reason.Error(), 1024)})
	if errors.Is(err, rpc.ErrUnreachable) || errors.Is(err, ErrDenied) {
		giveUp(fmt.Errorf("it could not be killed: %w", err))
	} else if err != nil && ctx.Err() == nil {
		f.display.logger.Warn(err.Error())
	}
}
