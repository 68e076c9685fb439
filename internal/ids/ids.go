// Package ids names applications, containers, jobs, tasks and attempts as Hadoop does.
package ids

import (
	"fmt"
	"strings"
)

// A Job is a job's ID, such as job_1700000000000_0007.
type Job string

// A Phase is the kind of a task.
type Phase byte

// The phases, as they stand in IDs and in part files' names.
const (
	Map    Phase = 'm'
	Reduce Phase = 'r'
)

// A Task identifies a task within its job.
type Task struct {
	Phase Phase
	Index int
}

// An Attempt identifies one run of a task within its job.
type Attempt struct {
	Task
	Number int
}

func (t Task) String() string { return fmt.Sprintf("%c_%06d", t.Phase, t.Index) }

func (a Attempt) String() string { return fmt.Sprintf("%v_%d", a.Task, a.Number) }

// Application returns the ID of the job's application.
func (j Job) Application() string { return j.renamed("application") }

// Task returns a task's full ID.
func (j Job) Task(t Task) string { return j.renamed("task") + "_" + t.String() }

// Attempt returns an attempt's full ID.
func (j Job) Attempt(a Attempt) string { return j.renamed("attempt") + "_" + a.String() }

func (j Job) renamed(prefix string) string { return prefix + strings.TrimPrefix(string(j), "job") }
