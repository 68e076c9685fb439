package mapreduce

import (
	"fmt"
	"slices"

	"github.com/bobbin-mr/bobbin/appmaster/yarn"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/engine"
)

// ServeIfTask lets this executable run the jobs on a cluster, where it is also
// their application master and their workers. If it has been started as one of
// those, or to replay a task, ServeIfTask plays that part and exits. Otherwise it returns at once.
//
// Call it first in main, with every job that the program submits, so that the
// rest of main runs only in the driver. [Main] does so itself. Only settings and
// secrets travel from the driver to tasks, and not what it has put in variables.
func ServeIfTask(jobs ...*Job) {
	var steps []*Job
	for _, job := range jobs {
		steps = append(steps, job.all()...)
	}
	jobs = steps
	for _, job := range jobs {
		job.served.Store(!slices.ContainsFunc(jobs, func(other *Job) bool { return other != job && other.name == job.name }))
	}
	yarn.ServeIfAsked(func(name string, _ *conf.Settings) (engine.Program, error) {
		if i := slices.IndexFunc(jobs, func(j *Job) bool { return j.name == name && j.err == nil }); i >= 0 {
			return jobs[i].program, nil
		}
		return nil, fmt.Errorf("this executable has no job %q; pass that job to mapreduce.Main or mapreduce.ServeIfTask", name)
	})
}
