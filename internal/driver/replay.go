package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/appmaster/yarn"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// FetchTask puts what an attempt's task needs in a folder, but for its input files and secrets.
func (c *Conn) FetchTask(ctx context.Context, id, dir string) error {
	application, attempt, err := ids.ParseAttempt(id)
	if err != nil {
		return err
	}
	attempts, err := c.Attempts(ctx, application)
	if err == nil && !slices.ContainsFunc(attempts, func(a *wire.TaskAttempt) bool { return a.Ref.ID() == attempt }) {
		err = NotFound(`there is no %s; "bobbin job -history %s" lists them`, id, ids.JobOf(application))
	}
	if err != nil {
		return err
	}
	splits := new(wire.JobSplits)
	err = c.jobData(ctx, &wire.JobDataRequest{Application: application, File: wire.SplitsFile}, func(r io.Reader) error {
		data, err := io.ReadAll(r)
		return errors.Join(err, proto.Unmarshal(data, splits))
	})
	if err == nil {
		err = c.download(ctx, &wire.JobDataRequest{Application: application, File: wire.SpecFile}, filepath.Join(dir, wire.SpecFile))
	}
	replay := &wire.Replay{Application: application, Attempt: wire.RefOf(attempt)}
	switch {
	case err != nil:
	case attempt.Phase == ids.Reduce:
		replay.MapCount, err = int32(len(splits.Maps)), c.fetchPartition(ctx, replay, attempts, len(splits.Maps), dir)
	case attempt.Index < len(splits.Maps):
		replay.Splits = splits.Maps[attempt.Index]
	}
	if err != nil {
		return err
	}
	data, err := proto.Marshal(replay)
	return errors.Join(err, os.WriteFile(filepath.Join(dir, yarn.ReplayFile), data, 0o600))
}

func (c *Conn) fetchPartition(ctx context.Context, replay *wire.Replay, attempts []*wire.TaskAttempt, maps int, dir string) error {
	status, err := c.Get(ctx, replay.Application)
	outputs := map[int]*wire.TaskAttempt{}
	for _, a := range attempts {
		if !a.Ref.GetReduce() && a.State == wire.TaskState_TASK_STATE_SUCCEEDED {
			outputs[int(a.Ref.GetIndex())] = a
		}
	}
	for i := 0; i < maps && err == nil; i++ {
		if outputs[i] == nil {
			return fmt.Errorf("map %d has not finished, so the reducer's input does not exist", i)
		}
		err = c.download(ctx, &wire.JobDataRequest{
			Application: replay.Application, Map: outputs[i].Ref, NodeAddress: outputs[i].OutputNode(status.Application.Departures), Partition: replay.Attempt.Index,
		}, filepath.Join(dir, yarn.ReplayInput(i)))
	}
	if errors.Is(err, ErrNotFound) {
		return fmt.Errorf("%w\nA reducer's input is kept while its job runs, and for an hour after a reducer has failed the job", err)
	}
	return err
}

// FetchExecutable puts the executable of one of your jobs at a path.
func (c *Conn) FetchExecutable(ctx context.Context, id, path string) error {
	id, err := ApplicationID(id)
	if err == nil {
		err = c.download(ctx, &wire.JobDataRequest{Application: id, File: wire.ExecutableFile}, path)
	}
	if err != nil {
		return err
	}
	return os.Chmod(path, 0o700)
}

func (c *Conn) jobData(ctx context.Context, request *wire.JobDataRequest, consume func(io.Reader) error) error {
	return Classify(c.Cluster.Call(ctx, Patience, func(t *rpc.Try) error {
		stream, err := rpc.On(t, wire.NewClientServiceClient).GetJobData(ctx, request)
		return rpc.Consume(stream, err, consume)
	}))
}

func (c *Conn) download(ctx context.Context, request *wire.JobDataRequest, path string) error {
	return c.jobData(ctx, request, func(r io.Reader) error {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, r)
		return errors.Join(err, file.Close())
	})
}
