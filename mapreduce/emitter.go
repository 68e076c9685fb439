package mapreduce

// An Emitter takes the records that a mapper or reducer makes. It is for the
// goroutine that it was given to, until the call that it was given in returns.
type Emitter[K, V any] struct {
	// Records wait here until the batch is full. Only types that cannot change
	// meanwhile get a batch of more than one.
	keys   []K
	values []V
	n      int
	sink   func(keys []K, values []V) error
	task   *Task
	count  int64
}

func newEmitter[K, V any](task *Task, batch int, sink func([]K, []V) error) *Emitter[K, V] {
	return &Emitter[K, V]{keys: make([]K, batch), values: make([]V, batch), sink: sink, task: task}
}

// Emit adds a record to the output. If that fails, as on a full disk, the job
// fails with the cause and the loop over the input ends.
func (e *Emitter[K, V]) Emit(key K, value V) {
	n := e.n
	e.keys[n], e.values[n], e.n = key, value, n+1
	if n+1 == len(e.keys) {
		e.flush()
	}
}

// Task returns the task that the emitter belongs to.
func (e *Emitter[K, V]) Task() *Task { return e.task }

func (e *Emitter[K, V]) flush() {
	n, scope := e.n, e.task.scope
	e.n = 0
	if n > 0 && !scope.Stopped() {
		e.count += int64(n)
		if err := e.sink(e.keys[:n], e.values[:n]); err != nil {
			scope.Fail(err)
		}
	}
}

// release passes on the batch, and lets go of the input that its keys point into.
func (e *Emitter[K, V]) release() {
	e.flush()
	clear(e.keys)
}
