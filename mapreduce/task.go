package mapreduce

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/input"
)

// A Task is a mapper's or reducer's view of its job. It is for the goroutine
// that it was given to, until the call that it was given in returns.
type Task struct {
	scope  *engine.Scope
	reader *input.Reader // a mapper's
	named  []openOutput
}

// Context ends when the job fails or is killed. Loops over records then end by
// themselves; pass it to anything else that is slow.
func (t *Task) Context() context.Context { return t.scope.Context }

// Settings returns the job's settings, which cannot be changed.
func (t *Task) Settings() *Settings { return &Settings{values: t.scope.Settings, frozen: true} }

// Secret returns one of the job's secrets, which must not be changed, and whether it has that one.
func (t *Task) Secret(name string) ([]byte, bool) {
	value, ok := t.scope.Secrets[name]
	return value, ok
}

// Logger returns a logger that marks its messages with the attempt. In local mode
// they reach the user, and on a cluster the container's log.
func (t *Task) Logger() *slog.Logger { return t.scope.Logger }

// Count adds n to a counter of your own. Only attempts that succeed are counted.
func (t *Task) Count(group, name string, n int64) { t.scope.Count(group, name, n) }

// Progress says that the task is alive. On a cluster, one that spends over
// mapreduce.task.timeout on a record must call this or Count meanwhile.
func (t *Task) Progress() { t.scope.Stopped() }

// InputFile returns the path of the file that a mapper is reading, starting as
// the input was typed. For a reducer it returns "".
func (t *Task) InputFile() string {
	if t.scope.Split.File == nil {
		return ""
	}
	return t.scope.Split.Name
}

// InputOffset returns where the split that a mapper is reading starts in that file.
func (t *Task) InputOffset() int64 { return t.scope.Split.Offset }

// Partition returns a reducer's number, from 0. For a mapper it returns -1.
func (t *Task) Partition() int { return t.scope.Partition }

// AttemptID returns the ID of this run of this task.
func (t *Task) AttemptID() string { return t.scope.AttemptID }

// blame adds to the error that a user's function returned which it was, and on what record.
func (t *Task) blame(function any, err error) error {
	if err == nil {
		return nil
	}
	return t.scope.Placed(fmt.Errorf("%s returned: %w", describe(function), err))
}
