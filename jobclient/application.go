package jobclient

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

// The types of application.
const (
	TypeMapReduce = wire.TypeMapReduce
	TypeCommand   = wire.TypeCommand
	// TypeDriver is for the driver of a job that was started by REST.
	TypeDriver = wire.TypeDriver
)

// An Application is a job or a command on a cluster, at one moment.
type Application struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Type  string `json:"type"`
	User  string `json:"user"`
	Queue string `json:"queue"`
	// QueuePath is the whole of the queue's path, where Queue is its name if no other has that.
	QueuePath string `json:"queuePath"`
	Priority  int    `json:"priority"`
	// State is ACCEPTED, RUNNING, FINISHED, FAILED or KILLED. As in YARN, a job
	// that fails is FINISHED; FAILED is for one whose master did.
	State string `json:"state"`
	// FinalStatus is UNDEFINED, SUCCEEDED, FAILED or KILLED.
	FinalStatus string `json:"finalStatus"`
	// Progress is from 0 to 1.
	Progress float64 `json:"progress"`
	// Waiting says why it can do no work, if it cannot.
	Waiting string `json:"waiting,omitempty"`
	// Limited says why it gets no more containers, if it has some and wants more.
	Limited string `json:"limited,omitempty"`
	// Diagnostics says why it failed or was killed. Lists, and viewers, do not get it.
	Diagnostics string    `json:"diagnostics,omitempty"`
	ExitCode    int       `json:"exitCode"`
	Submitted   time.Time `json:"submitted"`
	Finished    time.Time `json:"finished,omitzero"`
	// Expires, if it is set, is when it is killed unless it has ended.
	Expires time.Time `json:"expires,omitzero"`
	// Preempted counts its containers that were taken back for other queues.
	Preempted int `json:"preemptedContainers"`
	// Attempts is how many masters it has had, and MasterNode where the last one ran.
	Attempts   int    `json:"attempts"`
	MasterNode string `json:"masterNode,omitempty"`
	Containers int    `json:"containers"`
	Allocated  Size   `json:"allocated"`
	// Job is set for MapReduce.
	Job *JobInfo `json:"job,omitempty"`
}

// JobInfo is the part of an [Application] that only a MapReduce job has.
type JobInfo struct {
	ID string `json:"id"`
	// State is PREP while the job has no master, and otherwise a [State].
	State          string   `json:"state"`
	Maps           int      `json:"maps"`
	Reduces        int      `json:"reduces"`
	MapProgress    float64  `json:"mapProgress"`
	ReduceProgress float64  `json:"reduceProgress"`
	Counters       Counters `json:"counters"`
	Times          Times    `json:"seconds"`
}

func applicationOf(s *wire.ApplicationStatus) Application {
	record, job := s.GetApplication(), s.GetReport().GetJob()
	a := Application{
		ID: record.GetId(), Name: record.GetSpec().GetName(), Type: record.GetSpec().GetType(), User: record.GetUser(), Queue: record.GetSpec().GetQueue(),
		State: record.GetState().Name(), FinalStatus: record.GetFinalStatus().Name(), Progress: s.GetReport().GetProgress(),
		Waiting: s.GetWaiting(), Diagnostics: record.GetDiagnostics(), ExitCode: int(record.GetExitCode()),
		Submitted: timeOf(record.GetSubmitted()), Finished: timeOf(record.GetFinished()),
		Attempts: len(record.GetAttempts()), Containers: int(s.GetContainers()), Allocated: sizeOf(s.GetAllocated()),
		QueuePath: record.GetQueue(), Priority: int(record.GetPriority()), Limited: s.GetLimited(), Expires: timeOf(record.GetExpires()),
		Preempted: int(record.GetPreemptedWorkers() + record.GetPreemptedMasters()),
	}
	if a.Attempts > 0 {
		a.MasterNode = record.Attempts[a.Attempts-1].NodeAddress
	}
	if a.Type == TypeMapReduce {
		status := statusOf(s)
		a.Job = &JobInfo{
			ID: string(ids.JobOf(a.ID)), State: string(status.State), Maps: int(job.GetMaps().GetTasks()), Reduces: status.Reduces,
			MapProgress: status.Map, ReduceProgress: status.Reduce, Counters: status.Counters, Times: status.Times,
		}
		if record.State == wire.ApplicationState_APPLICATION_STATE_ACCEPTED {
			a.Job.State = "PREP"
		}
	}
	return a
}

func statusOf(s *wire.ApplicationStatus) Status {
	job, record := s.GetReport().GetJob(), s.GetApplication()
	status := Status{
		State: Running, Map: job.GetMaps().GetProgress(), Reduce: job.GetReduces().GetProgress(), Reduces: int(job.GetReduces().GetTasks()),
		BytesRead: job.GetBytesRead(), Counters: Counters{wire.CounterSet(job.GetCounters())}, Waiting: s.GetWaiting(),
		Times: timesOf(wire.TimesOf(job.GetTimes())),
	}
	if record.Over() {
		status.State = State(record.FinalStatus.Name())
	}
	if record.Over() && status.State != Succeeded {
		status.Err = errors.New(record.Diagnostics)
	}
	return status
}

// applicationID takes a job's ID too.
func applicationID(id string) (string, error) {
	cluster, n, err := ids.ParseApplication(id)
	return ids.Application(cluster, n), err
}

// Applications returns those that the token may see, the oldest first.
func (c *Client) Applications(ctx context.Context) ([]Application, error) {
	return list(ctx, c, wire.ClientServiceClient.ListApplications, applicationOf)
}

// Application returns one application, by its ID or its job's.
func (c *Client) Application(ctx context.Context, id string) (Application, error) {
	status, err := c.get(ctx, id)
	return applicationOf(status), err
}

func (c *Client) get(ctx context.Context, id string) (*wire.ApplicationStatus, error) {
	id, err := applicationID(id)
	if err != nil {
		return nil, err
	}
	return call(ctx, c, wire.ClientServiceClient.GetApplication, &wire.ApplicationRef{Id: id})
}

// Kill kills an application, unless it has ended, and returns it as it then is.
// It is refused once a job has begun to publish its output.
func (c *Client) Kill(ctx context.Context, id string) (Application, error) {
	id, err := applicationID(id)
	if err != nil {
		return Application{}, err
	}
	status, err := call(ctx, c, wire.ClientServiceClient.Kill, &wire.KillRequest{Application: id})
	return applicationOf(status), err
}

// Job returns a handle on an application that has been submitted. Ending ctx ends
// the watching, and does not kill it.
func (c *Client) Job(ctx context.Context, id string) (*Job, error) {
	status, err := c.get(ctx, id)
	if err != nil {
		return nil, err
	}
	return c.follow(ctx, status, false, func(*wire.ApplicationStatus) {}), nil
}

// attach says that an application stands in for the one wanted, whose key it has.
// It refuses one whose success would say nothing of the one wanted.
func (c *Client) attach(status *wire.ApplicationStatus, wanted *wire.ApplicationSpec) error {
	found := status.Application
	switch {
	case found.Spec.Type != wanted.Type:
		return fmt.Errorf("the key %q belongs to %s, whose type is %s; use another key", wanted.Key, found.Id, found.Spec.Type)
	case string(found.Spec.Output) != string(wanted.Output):
		return fmt.Errorf("the key %q belongs to %s, whose output is %s and not %s; use another key", wanted.Key, found.Id, found.Spec.Output, wanted.Output)
	}
	c.display.logger.Info(fmt.Sprintf("Attaching to %s, which has the key %q", found.Id, wanted.Key))
	return nil
}

// A follower keeps up with one application.
type follower struct {
	*Client
	id string

	mu           sync.Mutex // guards what follows
	status       *wire.ApplicationStatus
	lost         error
	announcement *time.Timer
}

// follow watches an application, and calls ended with its last status. If
// attached is set, ending ctx kills it.
func (c *Client) follow(ctx context.Context, first *wire.ApplicationStatus, attached bool, ended func(*wire.ApplicationStatus)) *Job {
	f := &follower{Client: c, id: first.Application.Id}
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
	err := f.cluster.Call(ctx, watchPatience, func(t *rpc.Try) error {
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
		f.lost = fmt.Errorf("%s may still be running, and is no longer watched: %w", f.id, classify(err))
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
	status := statusOf(f.status)
	if f.lost != nil {
		status.Err = f.lost
	}
	return status
}

func (f *follower) kill(ctx context.Context, reason error, giveUp context.CancelCauseFunc) {
	_, err := call(ctx, f.Client, wire.ClientServiceClient.Kill, &wire.KillRequest{Application: f.id, Reason: wire.Text(reason.Error(), 1024)})
	if errors.Is(err, ErrUnreachable) || errors.Is(err, ErrDenied) {
		giveUp(fmt.Errorf("it could not be killed: %w", err))
	} else if err != nil && ctx.Err() == nil {
		f.display.logger.Warn(err.Error())
	}
}
