package appmaster

import (
	"fmt"
	"strings"
	"time"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/input"
)

// WatchEvery is how often a Watchdog should be ticked.
const WatchEvery = 200 * time.Millisecond

// ScriptAdvice is for the owner of a script that has been silent for too long.
const ScriptAdvice = "have the script print reporter:status:TEXT on standard error"

// A Watchdog holds one attempt to its job's task timeout.
type Watchdog struct {
	runner           *engine.Runner
	task             engine.Task
	progress         *engine.Progress
	timeout, silence time.Duration
}

// NewWatchdog returns the watchdog of an attempt that is about to run.
func NewWatchdog(settings *conf.Settings, runner *engine.Runner, task engine.Task, progress *engine.Progress) *Watchdog {
	return &Watchdog{runner: runner, task: task, progress: progress, timeout: time.Duration(conf.TaskTimeout.Get(settings)) * time.Millisecond}
}

// Tick reports whether the attempt has shown no sign of life for too long. Silence
// is counted in ticks, so that a pause of the whole machine adds none.
func (w *Watchdog) Tick() (expired bool) {
	if w.silence += WatchEvery; w.runner.Stirred(w.progress) {
		w.silence = 0
	}
	return w.timeout > 0 && w.silence > w.timeout
}

// Failure returns the error of an attempt that has expired. Advice says how its code can show that it lives.
func (w *Watchdog) Failure(advice string) error {
	_, stage := w.progress.Times()
	return fmt.Errorf("it showed no sign of life for %v while %v%s; if it is only slow, %s, or raise %s",
		w.timeout, stage, FilesOf(w.task.Splits), advice, conf.TaskTimeout.Name)
}

// FilesOf names what a task reads, after a space, for when its worker cannot say where it was.
func FilesOf(splits []input.Split) string {
	var names []string
	for _, split := range splits {
		if len(names) == 0 || names[len(names)-1] != split.Name {
			names = append(names, split.Name)
		}
	}
	switch n := len(names); {
	case n == 0:
		return ""
	case n == 1:
		return " " + names[0]
	case n > 5:
		return fmt.Sprintf(" one of the %d files from %s to %s", n, names[0], names[n-1])
	}
	return " one of " + strings.Join(names, ", ")
}
