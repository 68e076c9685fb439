package mapreduce

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/bobbin-mr/bobbin/appmaster/yarn"
	"github.com/bobbin-mr/bobbin/internal/amclient"
)

// ServeIfTask lets this executable run the jobs on a cluster, where it is also
// their application master and their workers. If it has been started as one of
// those, ServeIfTask plays that part and exits. Otherwise it returns at once.
//
// Call it first in main, with every job that the program submits, so that the
// rest of main runs only in the driver. [Main] does so itself. Only settings and
// secrets travel from the driver to tasks, and not what it has put in variables.
func ServeIfTask(jobs ...*Job) {
	for _, job := range jobs {
		job.served.Store(!slices.ContainsFunc(jobs, func(other *Job) bool { return other != job && other.name == job.name }))
	}
	if len(os.Args) != 4 || os.Args[1] != amclient.RoleArgument {
		return
	}
	err := fmt.Errorf("this executable has no job %q; pass that job to mapreduce.Main or mapreduce.ServeIfTask", os.Args[3])
	if i := slices.IndexFunc(jobs, func(j *Job) bool { return j.name == os.Args[3] && j.err == nil }); i >= 0 {
		err = yarn.Serve(os.Args[2], jobs[i].program)
	}
	if err == nil {
		os.Exit(0)
	}
	if !errors.Is(err, yarn.ErrTaskFailed) {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(1)
}
