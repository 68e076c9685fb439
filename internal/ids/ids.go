// Package ids names applications, containers, jobs, tasks and attempts as Hadoop does.
package ids

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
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

// Compare orders attempts by phase, task and number.
func (a Attempt) Compare(b Attempt) int {
	return cmp.Or(cmp.Compare(a.Phase, b.Phase), cmp.Compare(a.Index, b.Index), cmp.Compare(a.Number, b.Number))
}

// Application returns the ID of the job's application.
func (j Job) Application() string { return j.renamed("application") }

// Task returns a task's full ID.
func (j Job) Task(t Task) string { return j.renamed("task") + "_" + t.String() }

// Attempt returns an attempt's full ID.
func (j Job) Attempt(a Attempt) string { return j.renamed("attempt") + "_" + a.String() }

func (j Job) renamed(prefix string) string { return prefix + strings.TrimPrefix(string(j), "job") }

var task = regexp.MustCompile(`^(?:task(_\d{1,18}_\d{1,18})_([mr])_(\d{1,9})|attempt(_\d{1,18}_\d{1,18})_([mr])_(\d{1,9})_(\d{1,9}))$`)

// ParseTask takes the full ID of a cluster's task.
func ParseTask(id string) (application string, t Task, err error) {
	match := task.FindStringSubmatch(id)
	if match == nil || match[1] == "" {
		return "", t, fmt.Errorf("%.80q is not an ID such as task_1700000000000_0007_m_000000", id)
	}
	return "application" + match[1], Task{Phase(match[2][0]), number(match[3])}, nil
}

// ParseAttempt takes the full ID of an attempt of a cluster's task.
func ParseAttempt(id string) (application string, a Attempt, err error) {
	match := task.FindStringSubmatch(id)
	if match == nil || match[4] == "" {
		return "", a, fmt.Errorf("%.80q is not an ID such as attempt_1700000000000_0007_m_000000_0", id)
	}
	return "application" + match[4], Attempt{Task{Phase(match[5][0]), number(match[6])}, number(match[7])}, nil
}

// number takes digits that a pattern has matched.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
