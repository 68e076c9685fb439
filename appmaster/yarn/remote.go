package yarn

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/appmaster"
	"github.com/bobbin-mr/bobbin/appmaster/tracker"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// exitWait is how long the cluster is given to say how a worker that has hung up ended.
const exitWait = 3 * time.Second

// A remote is a worker as its master sees it.
type remote struct {
	pool    *pool
	ask     int64
	orders  chan *wire.Order
	reports chan *wire.WorkerReport // closed when the worker hangs up
	ended   chan struct{}           // closed once exit is set
	wanted  context.Context
	dismiss context.CancelFunc

	// The pool's lock guards these.
	grant   *wire.Grant // which no longer changes once the worker has joined
	retired bool
	stream  *connect.BidiStream[wire.WorkerReport, wire.Order]
	busy    bool
	exit    *wire.Exit
}

func newRemote(p *pool, ask int64) *remote {
	r := &remote{pool: p, ask: ask, orders: make(chan *wire.Order), reports: make(chan *wire.WorkerReport), ended: make(chan struct{})}
	r.wanted, r.dismiss = context.WithCancel(context.Background())
	return r
}

func (r *remote) name() tracker.Worker { return tracker.Worker(strconv.FormatInt(r.ask, 10)) }

// serve moves messages between the stream and the channels until the worker is dismissed.
func (r *remote) serve() {
	go func() { // returning from the handler ends its Receive
		defer close(r.reports)
		for {
			report, err := r.stream.Receive()
			if err != nil {
				return
			}
			if report.Findings != nil {
				r.pool.found(r, report.Findings)
				continue
			}
			select {
			case r.reports <- report:
			case <-r.wanted.Done():
				return
			}
		}
	}()
	for {
		select {
		case order := <-r.orders:
			_ = r.stream.Send(order) // a failure shows in the receiving
		case <-r.wanted.Done():
			return
		}
	}
}

// Run implements appmaster.Worker.
func (r *remote) Run(ctx context.Context, task engine.Task, progress *engine.Progress) (result engine.Result, err error) {
	r.pool.mu.Lock()
	r.busy = r.exit == nil
	started := r.busy
	r.pool.mu.Unlock()
	if !started {
		return result, appmaster.ErrWorkerLost
	}
	outcome := r.converse(ctx, task, progress)
	switch {
	case ctx.Err() != nil:
		return result, context.Cause(ctx)
	case outcome.GetUnfetched() != nil:
		r.pool.notices.Add("fetch "+outcome.Unfetched.NodeAddress, "Maps will run again: "+outcome.Failure)
		err = &engine.FetchError{From: outputFromWire(outcome.Unfetched), Err: errors.New(outcome.Failure)}
	case outcome == nil || outcome.Failure != "":
		return result, r.failure(ctx, task, outcome)
	default:
		result = engine.Result{
			Counters: outcome.Counters.Packed().Unpack(), Parts: convert(outcome.Parts, partFromWire), Digest: outcome.Digest, Largest: convert(outcome.Largest, groupFromWire),
		}
	}
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	r.busy, r.pool.idleFailures = false, 0
	if r.exit != nil { // it ended just as it finished; running the task again is the simple cure
		r.pool.lose(r)
	}
	return result, err
}

// converse sends the task, and returns its result, or nil if the worker has gone.
func (r *remote) converse(ctx context.Context, task engine.Task, progress *engine.Progress) *wire.AttemptResult {
	order, fed := &wire.Order{Attempt: wire.RefOf(task.Attempt), Splits: splitsToWire(task.Splits)}, 0
	var grew <-chan struct{}
	feed := func() {
		var outputs []engine.MapOutput
		outputs, grew = task.Maps.After(fed)
		order.MapCount, order.Maps, fed = int32(task.Maps.Maps), append(order.Maps, convert(outputs, outputToWire)...), fed+len(outputs)
	}
	if task.Maps != nil {
		feed()
	}
	for orders := r.orders; ; {
		select {
		case orders <- order:
			order, orders = new(wire.Order), nil
		case <-grew:
			feed()
			orders = r.orders
		case report, open := <-r.reports:
			for topic, message := range report.GetNotices() {
				r.pool.notices.Add(topic, message)
			}
			if !open {
				return nil
			}
			progress.Total.Store(report.Total)
			progress.Done.Store(report.Done)
			progress.SetStatus(wire.Text(report.Status, maxStatus))
			if progress.Mirror(wire.TimesOf(report.Times), counters.Stage(report.Stage)); report.Result != nil {
				return report.Result
			}
		case <-r.ended:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// An attemptError is why an attempt failed, and the end of its standard error.
type attemptError struct {
	message, tail string
	// kind, if set, tells the tracker whose fault it was.
	kind error
}

func (e *attemptError) Error() string { return wire.WithTail(e.message, e.tail) }
func (e *attemptError) Unwrap() error { return e.kind }

// failure says why an attempt failed. Hanging up makes the worker exit, and its
// node then says how it ended, and sends the end of its standard error.
func (r *remote) failure(ctx context.Context, task engine.Task, outcome *wire.AttemptResult) error {
	r.dismiss()
	var exit *wire.Exit
	select {
	case <-r.ended:
		exit = r.exit
	case <-time.After(exitWait):
	case <-ctx.Done():
	}
	id, node, cause := ids.JobOf(r.pool.info.Application).Attempt(task.Attempt), r.grant.NodeAddress, outcome.GetFailure()
	if preempted := exit.GetStatus() == wire.ExitPreempted; preempted || cause == "" && (exit == nil || !exit.Blames() || exit.Status == exitOutOfTouch) {
		if preempted {
			r.pool.notices.Add("preempted", "Workers have been preempted, to give another queue its guarantee; their tasks will run again")
		} else {
			r.pool.notices.Add("lost "+node, fmt.Sprintf("A worker on %s was lost, and its work will run again", node))
		}
		r.pool.mu.Lock()
		defer r.pool.mu.Unlock()
		r.pool.lose(r)
		return appmaster.ErrWorkerLost
	}
	// What precedes the line that starts this attempt is from earlier ones.
	failure, status := &attemptError{tail: exit.GetStderrTail()}, "FAILED"
	if _, after, ok := strings.Cut(failure.tail, startLine(id)+"\n"); ok {
		failure.tail = after
	}
	outgrew := exit.GetStatus() == wire.ExitExcessRSS
	if outgrew { // the worker may have lived to say that a child of its own was killed
		cause = ""
	}
	if cause == "" && len(task.Splits) > 0 {
		cause = "its worker ended while reading" + appmaster.FilesOf(task.Splits) + ": " + exit.Cause()
	} else if cause == "" {
		cause = "its worker ended: " + exit.Cause()
	}
	if outcome.GetDisk() {
		failure.kind, status = engine.DiskError{Err: errors.New(cause)}, "KILLED"
	} else if outgrew {
		failure.kind = tracker.ErrOutOfMemory
		cause += fmt.Sprintf("; set %s to more than %d, or raise %s", conf.MapMemory.Name, r.grant.MemoryMb, conf.MaxTaskMemory.Name)
	}
	r.pool.notices.Add(id, fmt.Sprintf("Task Id : %s, Status : %s on %s: %s", id, status, node, firstLine(cause)))
	failure.message = fmt.Sprintf("on %s: %s", node, cause)
	return failure
}

func startLine(attempt string) string { return "Starting " + attempt }
