// Package command is the application master of "bobbin run": it runs copies of
// one command, each in a container of its own.
package command

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/bobbin-mr/bobbin/internal/amclient"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A master is driven by its session's calls alone.
type master struct {
	session         *amclient.Session
	copies, retries int
	notices         amclient.Notices
	done            chan *wire.Outcome

	draining bool
	next     int                 // the first copy that has not been asked for
	asked    map[int64]*instance // by ask
	pending  int
	ended    int
	failed   int
	outcome  *wire.Outcome
}

// An instance is one copy of the command.
type instance struct {
	index, runs, failures int
	firstFailure          string
}

// Main runs the master, given the arguments that follow its role.
func Main(args []string) error {
	m := &master{asked: map[int64]*instance{}, done: make(chan *wire.Outcome, 1), outcome: &wire.Outcome{FinalStatus: wire.FinalStatus_FINAL_STATUS_SUCCEEDED}}
	if len(args) != 2 {
		return errors.New("want the number of copies and of retries")
	}
	var errs [3]error
	m.copies, errs[0] = strconv.Atoi(args[0])
	m.retries, errs[1] = strconv.Atoi(args[1])
	m.session, errs[2] = amclient.Open()
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	recovery, err := m.session.Recover(context.Background())
	if err != nil {
		return err
	}
	m.recall(recovery.Account.GetReport().GetMemo())
	m.proceed()
	attended := make(chan error, 1)
	go func() { attended <- m.session.Attend(context.Background(), m) }()
	select {
	case outcome := <-m.done:
		if outcome.FinalStatus == wire.FinalStatus_FINAL_STATUS_UNDEFINED {
			return m.session.Yield(context.Background(), outcome.Account.Report)
		}
		return m.session.Finish(context.Background(), outcome)
	case err := <-attended:
		if errors.Is(err, amclient.ErrOver) {
			return nil
		}
		return err
	}
}

// fill keeps a few asks waiting, so that the scheduler always has one to grant.
func (m *master) fill() {
	window := min(amclient.MaxPending, 16+len(m.asked)-m.pending)
	for ; !m.draining && m.next < m.copies && m.pending < window && len(m.asked) < wire.MaxAsks; m.next++ {
		m.ask(&instance{index: m.next})
	}
	m.session.Expect(m.copies - m.next)
}

func (m *master) ask(c *instance) {
	env := map[string]string{"BOBBIN_INDEX": strconv.Itoa(c.index), "BOBBIN_COUNT": strconv.Itoa(m.copies), "BOBBIN_ATTEMPT": strconv.Itoa(c.runs)}
	m.asked[m.session.Ask(strconv.Itoa(c.index), env)] = c
	c.runs++
	m.pending++
}

func (m *master) Granted(*wire.Grant) {
	m.pending--
	m.fill()
}

// Allocated heeds no limit: each container is given back as soon as its copy ends.
func (m *master) Allocated(a *wire.Allocation) {
	if a.Draining && !m.draining {
		m.draining = true
		m.proceed()
	}
}

func (m *master) Ended(grant *wire.Grant) {
	ask, node, exit := grant.Ask, grant.NodeAddress, grant.Exit
	c := m.asked[ask]
	delete(m.asked, ask)
	if exit.Status != 0 && exit.Blames() {
		if c.failures++; c.firstFailure == "" {
			c.firstFailure = wire.WithTail(fmt.Sprintf("copy %d failed on %s: %s", c.index, node, exit.Cause()), exit.StderrTail)
			if exit.Status == wire.ExitExcessRSS {
				c.firstFailure += "\nGive it more with -memory."
			}
		}
	}
	if exit.Status != 0 && (!exit.Blames() || c.failures <= m.retries) {
		m.notices.Add(strconv.FormatInt(ask, 10), fmt.Sprintf("Copy %d runs again, since on %s %s", c.index, node, exit.Cause()))
		if exit.Status != wire.ExitPreempted {
			m.session.Avoid([]string{node})
		}
		m.ask(c)
	} else {
		m.settle(c, exit.Status)
	}
	m.proceed()
}

// proceed asks for more copies, reports, and ends the master if it is time for that.
func (m *master) proceed() {
	m.fill()
	report := &wire.Report{Progress: float64(m.ended) / float64(m.copies), Notices: m.notices.List(), Memo: m.memo()}
	m.session.Report(report)
	outcome := &wire.Outcome{Account: &wire.Account{Report: report}}
	switch {
	case m.ended == m.copies:
		outcome.FinalStatus, outcome.ExitCode, outcome.Diagnostics = m.outcome.FinalStatus, m.outcome.ExitCode, m.outcome.Diagnostics
		if m.failed > 1 {
			outcome.Diagnostics = fmt.Sprintf("%d of %d copies failed; first, %s", m.failed, m.copies, outcome.Diagnostics)
		}
	case !m.draining || len(m.asked) > m.pending: // copies end with their master, so they get what time there is
		return
	}
	select {
	case m.done <- outcome:
	default:
	}
}

// settle records a copy's last run. The others go on even if it failed.
func (m *master) settle(c *instance, status int32) {
	if m.ended++; status == 0 {
		return
	}
	if m.failed++; m.failed > 1 {
		return
	}
	switch {
	case status == wire.ExitNotStarted:
		status = 127 // as a shell has it
	case status < 0:
		status = 1
	}
	m.outcome = &wire.Outcome{FinalStatus: wire.FinalStatus_FINAL_STATUS_FAILED, Diagnostics: c.firstFailure, ExitCode: status}
}
