package resourcemanager

import (
	"context"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/journal"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// A ledger is what the leader has heard from an application's masters. It is soft
// state, which a master sends in full to each leader. From time to time it is
// stored, for when a master and its leader are lost together.
type ledger struct {
	journal.Journal
	app    *state.App
	report *wire.Report // guarded by the manager's lock

	storing  sync.Mutex // guards what follows, and is held while the ledger is read from or written to the store
	loaded   bool
	storedAt time.Time
	stored   mark
}

// A mark changes when work is finished that a next master would keep.
type mark struct {
	maps, reduces int32
	memo          string
}

func markOf(r *wire.Report) mark {
	return mark{r.GetJob().GetMaps().GetDone(), r.GetJob().GetReduces().GetDone(), string(r.GetMemo())}
}

// A ledger is stored at most so often, and less often by so much for each MiB of it.
const checkpointEvery, checkpointPerMiB = 10 * time.Second, 2 * time.Second

// ledgerOf returns the ledger of an application that has not ended. The caller holds the lock.
func (l *leader) ledgerOf(app *state.App) *ledger {
	if l.ledgers[app.Id] == nil {
		l.ledgers[app.Id] = &ledger{app: app, storedAt: time.Now(), loaded: app.Report == ""}
	}
	return l.ledgers[app.Id]
}

// load adds to a ledger what an earlier leader stored.
func (l *leader) load(ctx context.Context, ledger *ledger) error {
	ledger.storing.Lock()
	defer ledger.storing.Unlock()
	if ledger.loaded {
		return nil
	}
	l.mu.Lock()
	item := state.Item{User: ledger.app.User, Digest: ledger.app.Report}
	l.mu.Unlock()
	account, err := l.content.readAccount(ctx, item)
	if err != nil {
		return err
	}
	ledger.Add(account.Attempts...)
	l.mu.Lock()
	defer l.mu.Unlock()
	if ledger.loaded, ledger.stored = true, markOf(account.Report); ledger.report == nil {
		ledger.report = account.Report
	}
	return nil
}

func (l *leader) checkpoint(ctx context.Context, ledger *ledger) error {
	if err := l.load(ctx, ledger); err != nil {
		return err
	}
	ledger.storing.Lock()
	defer ledger.storing.Unlock()
	l.mu.Lock()
	command, report := &state.Checkpoint{Application: ledger.app.Id, Replaces: ledger.app.Report}, ledger.report
	l.mu.Unlock()
	var err error
	if command.Report, err = l.content.writeAccount(ctx, ledger.app.User, &wire.Account{Report: report, Attempts: ledger.All()}); err != nil {
		return err
	}
	if _, err = l.propose(ctx, &state.Command{Kind: &state.Command_Checkpoint{Checkpoint: command}}); err == nil {
		ledger.storedAt, ledger.stored = time.Now(), markOf(report)
	}
	return err
}

// keepLedgers stores those that are due, and drops those of applications that have ended.
func (l *leader) keepLedgers() {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-l.ctx.Done():
			return
		case <-tick:
		}
		l.mu.Lock()
		ledgers := make([]*ledger, 0, len(l.ledgers))
		for _, ledger := range l.ledgers {
			ledgers = append(ledgers, ledger)
		}
		l.mu.Unlock()
		for _, ledger := range ledgers {
			l.keepLedger(ledger)
		}
	}
}

func (l *leader) keepLedger(ledger *ledger) {
	_, size := ledger.Version()
	l.mu.Lock()
	over, open, now := ledger.app.Over(), !ledger.app.Settled() && ledger.report != nil && l.state.Apps[ledger.app.Id] != nil, markOf(ledger.report)
	l.mu.Unlock()
	ledger.storing.Lock()
	due := now != ledger.stored && time.Since(ledger.storedAt) > checkpointEvery+time.Duration(size>>20)*checkpointPerMiB
	ledger.storing.Unlock()
	ctx, cancel := context.WithTimeout(l.ctx, time.Minute)
	defer cancel()
	if open && (over || due) && l.checkpoint(ctx, ledger) != nil || !over {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if delete(l.ledgers, ledger.app.Id); size > archiveFrom && ledger.app.Report != "" {
		l.archive.Add(ledger.app.Report, ledger.All())
	}
}

// An archive holds, by their accounts' digests, the attempts of the few large jobs that were looked at last.
type archive = lru.Cache[string, []*wire.TaskAttempt]

// archiveFrom bytes of attempts take a noticeable time to read.
const archiveFrom = 256 << 10

func newArchive() *archive {
	a, _ := lru.New[string, []*wire.TaskAttempt](3) // which fails only for a size of 0
	return a
}

// attempts returns a job's task attempts, as the caller may see them, by phase, task and number.
func (c caller) attempts(ctx context.Context, id string) ([]*wire.TaskAttempt, error) {
	c.mu.Lock()
	app, err := c.find(id, "read", c.sees)
	if err != nil {
		c.mu.Unlock()
		return nil, err
	}
	reads := c.reads(app)
	ledger, stored, master := c.ledgers[id], state.Item{User: app.User, Digest: app.Report}, int32(0)
	if !app.Over() {
		if ledger = c.ledgerOf(app); app.Attending() {
			master = app.Attempt()
		}
	}
	c.mu.Unlock()
	attempts, err := c.attemptsOf(ctx, ledger, stored)
	shown := make([]*wire.TaskAttempt, len(attempts))
	for i, a := range attempts {
		if a.State == wire.TaskState_TASK_STATE_RUNNING && a.Master != master {
			a = a.CutShort("its application master ended")
		}
		if shown[i] = a; !reads {
			shown[i] = withheld(a)
		}
	}
	return shown, err
}

func (l *leader) attemptsOf(ctx context.Context, ledger *ledger, stored state.Item) ([]*wire.TaskAttempt, error) {
	if ledger != nil {
		err := l.load(ctx, ledger)
		return ledger.All(), err
	}
	if attempts, ok := l.archive.Get(stored.Digest); ok || stored.Digest == "" {
		return attempts, nil
	}
	account, err := l.content.readAccount(ctx, stored)
	var sorted journal.Journal // a master, which is a user's code, chose the order
	sorted.Add(account.GetAttempts()...)
	if _, size := sorted.Version(); err == nil && size > archiveFrom {
		l.archive.Add(stored.Digest, sorted.All())
	}
	return sorted.All(), err
}

// withheld returns an attempt without what may quote the job's data. Of the counters, those that show skew stay.
func withheld(a *wire.TaskAttempt) *wire.TaskAttempt {
	counted, shown := a.Counters.Packed(), counters.Set{}
	for _, key := range []counters.Key{counters.ReduceInputRecords, counters.ShuffleBytes} {
		if n := counted.Get(key); n != 0 {
			shown[key] = n
		}
	}
	return &wire.TaskAttempt{
		Ref: a.Ref, State: a.State, Master: a.Master, Container: a.Container, NodeAddress: a.NodeAddress, Started: a.Started, Finished: a.Finished,
		Progress: a.Progress, Times: a.Times, Stage: a.Stage, Speculative: a.Speculative,
		Counters: wire.CountersOf(shown.Pack()),
	}
}
