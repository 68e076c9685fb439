package jobclient

import (
	"context"
	"time"

	"github.com/bobbin-mr/bobbin/internal/driver"
	"github.com/bobbin-mr/bobbin/internal/ids"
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
		status := statusOf(driver.StatusOf(s))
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

// Applications returns those that the token may see, the oldest first.
func (c *Client) Applications(ctx context.Context) ([]Application, error) {
	return driver.List(ctx, c.conn, wire.ClientServiceClient.ListApplications, applicationOf)
}

// Application returns one application, by its ID or its job's.
func (c *Client) Application(ctx context.Context, id string) (Application, error) {
	status, err := c.conn.Get(ctx, id)
	return applicationOf(status), err
}
