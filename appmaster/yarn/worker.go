package yarn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/appmaster"
	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/machine"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/sidefile"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A worker runs the attempts that its master sends.
type worker struct {
	*job
	runner *engine.Runner
	stream *connect.BidiStreamForClientSimple[wire.WorkerReport, wire.Order]
	failed atomic.Bool
	// scripted is that of the program's shape.
	scripted bool

	sending sync.Mutex
	mu      sync.Mutex // guards notices
	notices map[string]string
}

var (
	// errTaskFailed ends a worker whose master has been told why.
	errTaskFailed = errors.New("the task failed")
	errOutOfTouch = errors.New("out of touch with the job's master")
)

// exitOutOfTouch tells the master that the network ended a worker, and not its task. It is EX_TEMPFAIL.
const exitOutOfTouch = 75

// maxStatus is the most bytes that are kept of an attempt's status.
const maxStatus = 256

// budgetOf divides a worker's memory. What it has been given beyond the job's
// settings is for the code that outgrew those, so that all goes to the heap.
func budgetOf(settings *conf.Settings, size *wire.Size) engine.Budget {
	asked := WorkerSize(settings).MemoryMb
	const network = 8 << 20 // its code and buffers, which a local job does without
	budget := engine.NewBudget(asked<<20-network, int(size.GetVcores()), conf.MapMemory.Name)
	extra := max(size.GetMemoryMb()-asked, 0) << 20
	budget.Total, budget.Heap = budget.Total+network+extra, budget.Heap+extra*3/4
	return budget
}

func work(ctx context.Context, j *job, program engine.Program) (err error) {
	size, w := j.info.Size, &worker{job: j, notices: map[string]string{}}
	budget := budgetOf(j.Settings, size)
	if debug.SetMemoryLimit(budget.Heap); budget.Tight() {
		machine.ShedStartUp()
	}
	runtime.GOMAXPROCS(min(int(size.GetVcores())+1, runtime.GOMAXPROCS(0))) // one more, for the collector and the network
	if err := w.equip(program, budget); err != nil {
		return err
	}
	if j.claim.Staging(0).Shared {
		defer commit.Settle()
		settleOnSignal()
	}
	address := os.Getenv(masterVariable)
	ask, _ := strconv.ParseInt(os.Getenv(wire.AskVariable), 10, 64) // the master knows no ask 0
	w.stream, err = rpc.Stub(wire.NewWorkerServiceClient, rpc.NewClient(creds.Pinned(os.Getenv(pinVariable)), j.info.Token), address).Work(ctx)
	if err != nil {
		return fmt.Errorf("%w at %s: %s", errOutOfTouch, address, rpc.Message(err))
	}
	w.send(&wire.WorkerReport{Ask: ask})
	tasks := make(chan engine.Task, 1)
	go func() {
		for task := range tasks {
			w.run(ctx, task)
		}
	}()
	if err = w.receive(address, tasks); w.failed.Load() {
		return errTaskFailed
	}
	return err
}

// settleOnSignal has SIGTERM end the process as it would, once its uploads are on record.
func settleOnSignal() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM)
	go func() {
		<-signals
		commit.Settle()
		signal.Reset(syscall.SIGTERM)
		if self, err := os.FindProcess(os.Getpid()); err == nil {
			_ = self.Signal(syscall.SIGTERM) // or else SIGKILL follows
		}
	}()
}

func (w *worker) equip(program engine.Program, budget engine.Budget) error {
	w.scripted = program.Shape().Scripted
	exchange, err := newExchange(w.info)
	if err != nil {
		return err
	}
	secrets := map[string][]byte{}
	entries, _ := os.ReadDir(wire.SecretsDir) // there may be none
	for _, entry := range entries {
		if secrets[entry.Name()], err = os.ReadFile(filepath.Join(wire.SecretsDir, entry.Name())); err != nil {
			return err
		}
	}
	files, err := sidefile.OfJob(w.Settings)
	if err == nil {
		err = files.InContainer()
	}
	if err != nil {
		return err
	}
	delete(secrets, SettingsSecret)
	w.runner = engine.NewRunner(engine.Job{
		ID: ids.JobOf(w.info.Application), Program: program, Settings: w.Settings, Reduces: w.Reduces, SideFiles: files, Boundaries: w.Boundaries,
		Staging: w.claim.Staging(int(w.info.Attempt)), Exchange: exchange, Secrets: secrets, Logger: w.logger,
		Notify: func(topic, message string) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.notices[topic] = wire.Text(message, 1024)
		},
	}, budget, scratchOf(w.info))
	return nil
}

func (w *worker) send(report *wire.WorkerReport) {
	w.sending.Lock()
	defer w.sending.Unlock()
	_ = w.stream.Send(report) // receive notices if the master has gone
}

// receive turns orders into tasks until the master hangs up.
func (w *worker) receive(master string, tasks chan<- engine.Task) error {
	feed := new(engine.Feed)
	for {
		order, err := w.stream.Receive()
		if errors.Is(err, io.EOF) && !connect.IsWireError(err) && connect.CodeOf(err) == connect.CodeUnknown {
			return nil
		} else if err != nil {
			return fmt.Errorf("%w at %s: %s", errOutOfTouch, master, rpc.Message(err))
		}
		if order.Probe != nil {
			go func() { w.send(&wire.WorkerReport{Findings: examine(order.Probe)}) }()
		}
		if order.Attempt != nil {
			feed = &engine.Feed{Maps: int(order.MapCount)}
		}
		if feed.Add(convert(order.Maps, outputFromWire)...); order.Attempt != nil {
			tasks <- engine.Task{Attempt: order.Attempt.ID(), Splits: splitsFromWire(order.Splits), Maps: feed, Cores: w.runner.Cores()}
		}
	}
}

// run runs an attempt and reports on it.
func (w *worker) run(ctx context.Context, task engine.Task) {
	w.logger.Info(startLine(ids.JobOf(w.info.Application).Attempt(task.Attempt)))
	progress, finished := new(engine.Progress), make(chan *wire.AttemptResult)
	go func() { finished <- w.attempt(ctx, task, progress) }()
	watchdog := appmaster.NewWatchdog(w.Settings, w.runner, task, progress)
	for tick := time.Tick(appmaster.WatchEvery); ; {
		report := new(wire.WorkerReport)
		select {
		case <-tick:
			if watchdog.Tick() {
				report.Result = &wire.AttemptResult{Failure: wire.Text(w.explainSilence(watchdog), wire.MaxDiagnostics/2)}
			}
		case report.Result = <-finished:
		}
		times, stage := progress.Times()
		report.Done, report.Total, report.Times, report.Stage = progress.Done.Load(), progress.Total.Load(), wire.Micros(times), int32(stage)
		report.Status = wire.Text(progress.Status(), maxStatus)
		w.mu.Lock()
		report.Notices, w.notices = w.notices, map[string]string{}
		w.mu.Unlock()
		w.failed.Store(report.Result.GetFailure() != "" && report.Result.Unfetched == nil)
		if w.send(report); report.Result != nil {
			return
		}
	}
}

func (w *worker) explainSilence(watchdog *appmaster.Watchdog) string {
	if w.scripted {
		return watchdog.Failure(appmaster.ScriptAdvice).Error()
	}
	own, _ := stacks()
	return watchdog.Failure("call Task.Progress").Error() + "\n" + own
}

func (w *worker) attempt(ctx context.Context, task engine.Task, progress *engine.Progress) *wire.AttemptResult {
	var result engine.Result
	err := w.reach(task.Splits)
	if err == nil {
		err = w.checkView(task)
	}
	if err == nil {
		result, err = w.runner.Run(ctx, task, progress)
	}
	if errors.Is(err, syscall.EACCES) || errors.Is(err, syscall.EPERM) {
		err = fmt.Errorf("%w (the job runs as OS user %d)", err, os.Geteuid())
	}
	if err == nil {
		return &wire.AttemptResult{
			Counters: wire.CountersOf(result.Counters.Pack()), Parts: convert(result.Parts, partToWire), Digest: result.Digest, Largest: convert(result.Largest, groupToWire),
		}
	}
	failed := &wire.AttemptResult{Failure: wire.Text(err.Error(), wire.MaxDiagnostics/2)}
	if unfetched, ok := errors.AsType[*engine.FetchError](err); ok {
		failed.Unfetched = outputToWire(unfetched.From)
	}
	_, failed.Disk = errors.AsType[engine.DiskError](err)
	return failed
}

// checkView fails an attempt, before any work, on a node that lacks the client's files.
func (w *worker) checkView(task engine.Task) error {
	if staging := w.claim.Staging(int(w.info.Attempt)); staging.FS == (storage.Local{}) && (w.Reduces == 0 || task.Attempt.Phase == ids.Reduce) {
		if _, err := os.Stat(staging.Dir); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the folder of the output, %s: %w", filepath.Dir(staging.Dir), commit.ErrNotShared)
		}
	}
	for i, split := range task.Splits {
		if i > 0 && split.Path == task.Splits[i-1].Path {
			continue
		}
		if split.Path == "" || storage.IsRemote(split.Path) { // no file, or one that is the same from anywhere
			continue
		}
		switch info, err := split.FS.Stat(split.Path); {
		case errors.Is(err, fs.ErrPermission):
			return fmt.Errorf("reading the input: %w", err)
		case err != nil || info.Size != split.Size || split.Size > 0 && info.Modified != split.Modified:
			return fmt.Errorf("the input %s has changed since the job was submitted, or %w", split.Path, commit.ErrNotShared)
		}
	}
	return nil
}
