package driver

import (
	"context"
	"errors"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// ApplicationID returns the ID of an application, given that or its job's.
func ApplicationID(id string) (string, error) {
	cluster, n, err := ids.ParseApplication(id)
	return ids.Application(cluster, n), err
}

// Get returns an application's status.
func (c *Conn) Get(ctx context.Context, id string) (*wire.ApplicationStatus, error) {
	id, err := ApplicationID(id)
	if err != nil {
		return nil, err
	}
	return Call(ctx, c, wire.ClientServiceClient.GetApplication, &wire.ApplicationRef{Id: id})
}

// Attempts returns the records of an application's task attempts.
func (c *Conn) Attempts(ctx context.Context, application string) (attempts []*wire.TaskAttempt, err error) {
	err = c.Cluster.Call(ctx, Patience, func(t *rpc.Try) error {
		attempts = nil
		stream, err := rpc.On(t, wire.NewClientServiceClient).ListAttempts(ctx, &wire.ApplicationRef{Id: application})
		return rpc.Each(stream, err, func(some *wire.Account) error {
			attempts = append(attempts, some.Attempts...)
			return nil
		})
	})
	return attempts, Classify(err)
}

// StatusOf returns an application's status as a job's.
func StatusOf(s *wire.ApplicationStatus) Status {
	job, record := s.GetReport().GetJob(), s.GetApplication()
	status := Status{
		State: Running, Map: job.GetMaps().GetProgress(), Reduce: job.GetReduces().GetProgress(), Reduces: int(job.GetReduces().GetTasks()),
		BytesRead: job.GetBytesRead(), Counters: wire.CounterSet(job.GetCounters()), Waiting: s.GetWaiting(),
		Times: wire.TimesOf(job.GetTimes()),
	}
	if record.Over() {
		status.State = State(record.FinalStatus.Name())
	}
	if record.Over() && status.State != Succeeded {
		status.Err = errors.New(record.Diagnostics)
	}
	return status
}
