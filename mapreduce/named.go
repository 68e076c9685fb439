package mapreduce

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/conf"
)

// A NamedOutput is a further output of a job, with its own types and format, which
// mappers and reducers may write to. Pass it to [Define]. Its files lie beside the
// parts, as NAME-r-00000 or NAME-m-00000, and are made on their first record.
type NamedOutput[K, V any] struct {
	name   string
	output Output[K, V]
}

// Named declares a named output. As in Hadoop, the name is letters and digits, and not "part".
func Named[K, V any](name string, output Output[K, V]) *NamedOutput[K, V] {
	return &NamedOutput[K, V]{name, output}
}

var outputName = regexp.MustCompile(`^[A-Za-z0-9]+$`)

func (n *NamedOutput[K, V]) apply(j *Job) {
	switch err := n.output.check(); {
	case err != nil:
		j.refuse(fmt.Errorf("the output %s: %w", n.name, err))
	case !outputName.MatchString(n.name) || len(n.name) > 100 || n.name == "part" || slices.Contains(j.outputs, n.name):
		j.refuse(fmt.Errorf("an output cannot be named %q, which is taken or is not just letters and digits", n.name))
	}
	j.outputs = append(j.outputs, n.name)
	j.checks = append(j.checks, func(s *Settings) error {
		if conf.BaseName.Get(s.values) == n.name {
			return s.values.Invalid(conf.BaseName.Name, errors.New("the job has a named output of that name"))
		}
		return nil
	})
}

// Emit adds a record to the output. If that fails, the job fails with the cause.
func (n *NamedOutput[K, V]) Emit(task *Task, key K, value V) {
	for _, open := range task.named {
		if open.output == n {
			open.emitter.(*Emitter[K, V]).Emit(key, value)
			return
		}
	}
	scope := task.scope
	if scope.Sampling || scope.Stopped() {
		return
	}
	if !slices.Contains(scope.Outputs, n.name) {
		scope.Fail(fmt.Errorf("the job writes to the named output %s, which was not passed to Define", n.name))
		return
	}
	w, err := n.output.open(task, n.name)
	if scope.Fail(err); err == nil {
		task.named = append(task.named, openOutput{n, emitTo(task, w), w.Close})
		n.Emit(task, key, value)
	}
}

// An openOutput is a named output that a task has written to.
type openOutput struct {
	output, emitter any
	close           func() error
}

// closeNamed ends the named outputs of a split or reducer.
func (t *Task) closeNamed() error {
	open := t.named
	t.named = nil
	for _, o := range open {
		if t.scope.Stopped() {
			break
		}
		if err := o.close(); err != nil {
			return err
		}
	}
	return nil
}
