package yarn

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/bobbin-mr/bobbin/appmaster/tracker"
	"github.com/bobbin-mr/bobbin/internal/amclient"
	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/shuffle"
	"github.com/bobbin-mr/bobbin/internal/sidefile"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// ReplayArgument, before a folder, has a job's executable run the one task that
// the folder describes. The folder holds wire.SpecFile, ReplayFile and, for a
// reducer, its partition of each map's output.
const (
	ReplayArgument = "-bobbin-replay"
	ReplayFile     = "task"
)

// ReplayInput is the name, in that folder, of a map's output.
func ReplayInput(index int) string { return "map-" + strconv.Itoa(index) }

// replayTask runs a task in this process, given the arguments that follow ReplayArgument.
func replayTask(args []string, find Finder) error {
	flags, secrets := flag.NewFlagSet(ReplayArgument, flag.ContinueOnError), map[string][]byte{}
	conf.AddSecretFlag(flags, secrets)
	args, err := conf.ParseFlags(flags, args)
	if err != nil || len(args) != 1 {
		return errors.Join(err, errors.New(ReplayArgument+` takes a folder that "bobbin job -replay" has made, and any -secret`))
	}
	dir, replay := args[0], new(wire.Replay)
	if err := amclient.ReadFile(filepath.Join(dir, ReplayFile), replay); err != nil {
		return fmt.Errorf(`%w; %s takes a folder that "bobbin job -replay" has made`, err, ReplayArgument)
	}
	j, err := loadJob(dir, &wire.ContainerInfo{Application: replay.Application}, func(j *job, withheld []string) error { return j.borrow(withheld, secrets) })
	if err != nil {
		return err
	}
	program, err := find(j.Program, j.Settings)
	if err != nil {
		return err
	}
	staging := &commit.Staging{FS: storage.Local{}, Dir: filepath.Join(dir, "out")}
	if err := errors.Join(os.RemoveAll(staging.Dir), os.Mkdir(staging.Dir, 0o700)); err != nil {
		return err
	}
	files, err := sidefile.OfJob(j.Settings)
	if err != nil {
		return err
	}
	defer files.Close()
	if err = files.Fetch(j.Settings); err == nil {
		err = files.Unpack(j.Settings)
	}
	if err != nil {
		return err
	}
	runner := engine.NewRunner(engine.Job{
		ID: ids.JobOf(replay.Application), Program: program, Settings: j.Settings, Reduces: j.Reduces, Staging: staging, SideFiles: files, Boundaries: j.Boundaries,
		Exchange: replayed{engine.InMemory(), dir}, Secrets: secrets, Logger: j.logger, Notify: func(_, message string) { j.logger.Warn(message) },
	}, budgetOf(j.Settings, WorkerSize(j.Settings)), engine.Scratch{Dirs: []string{dir}, Advice: "give -dir a folder with more room"})
	task := engine.Task{Attempt: replay.Attempt.ID(), Splits: splitsFromWire(replay.Splits), Maps: &engine.Feed{Maps: int(replay.MapCount)}, Cores: 1}
	if err := j.reach(task.Splits); err != nil {
		return err
	}
	for i := range task.Maps.Maps {
		task.Maps.Add(engine.MapOutput{Attempt: ids.Attempt{Task: ids.Task{Phase: ids.Map, Index: i}}})
	}
	result, err := runner.Run(context.Background(), task, new(engine.Progress))
	if err != nil {
		return fmt.Errorf("task %v failed: %w", task.Attempt.Task, err)
	}
	if j.logger.Info(fmt.Sprintf("Task %v succeeded", task.Attempt.Task)); len(result.Parts) > 0 {
		j.logger.Info("What it wrote is in " + staging.Dir)
	}
	j.logger.Info(result.Counters.String())
	return nil
}

// replayed finds a reducer's input in a folder.
type replayed struct {
	engine.Exchange
	dir string
}

func (r replayed) Fetch(_ context.Context, from engine.MapOutput, partition int, into *shuffle.Output) ([]shuffle.Segment, error) {
	file, err := os.Open(filepath.Join(r.dir, ReplayInput(from.Attempt.Index)))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return into.Import(file, partition)
}

// offerReplay returns a job's diagnostics. If a task failed it, they say how to
// replay that, and if that was a reducer the nodes are asked to keep its input.
func (l *leading) offerReplay(ctx context.Context, failure error) string {
	failed, ok := errors.AsType[*tracker.TaskError](failure)
	if !ok {
		return failure.Error()
	}
	l.pool.mu.Lock()
	departed := l.pool.departed
	l.pool.mu.Unlock()
	var first *wire.TaskAttempt
	nodes := map[string]bool{}
	for _, a := range l.session.Journal.All() {
		if first == nil && a.Ref.ID().Task == failed.Task && a.State == wire.TaskState_TASK_STATE_FAILED {
			first = a
		}
		if failed.Task.Phase == ids.Reduce && !a.Ref.Reduce && a.State == wire.TaskState_TASK_STATE_SUCCEEDED {
			nodes[a.OutputNode(departed)] = true
		}
	}
	delete(nodes, "")
	ctx, cancel := context.WithTimeout(ctx, rpc.DialTimeout)
	defer cancel()
	if x, err := newExchange(l.info); err == nil {
		var asking sync.WaitGroup
		for node := range nodes { // a replay says whose output is missing
			asking.Go(func() { _, _ = rpc.Stub(wire.NewShuffleServiceClient, x.nodes, node).Retain(ctx, &wire.Empty{}) })
		}
		asking.Wait()
		x.Close()
	}
	if first == nil {
		return failure.Error()
	}
	return wire.Text(failure.Error(), wire.MaxDiagnostics-200) + "\nTo run the task on your own machine: bobbin job -replay " + ids.JobOf(l.info.Application).Attempt(first.Ref.ID())
}
