package mapreduce

// A job's generic code is compiled in the job's own package, where the compiler can inline
// only those of the engine's functions that it has inlined in this one. So this function,
// which nothing calls, has that code compiled here too.
func instantiate() *Job {
	mapper := func(Line, *Emitter[string, int64]) error { return nil }
	return Define("", Reduce(Map(Lines(), mapper).Combine(Add), Sum))
}

var _ = instantiate
