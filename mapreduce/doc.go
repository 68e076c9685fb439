// Package mapreduce is the SDK for writing Bobbin jobs.
//
// A job is an ordinary Go program. Its stages are typed functions, so a mapper
// and a reducer that disagree do not compile:
//
//	var job = mapreduce.Define("wordcount",
//		mapreduce.Reduce(mapreduce.Map(mapreduce.Lines(), split).Combine(mapreduce.Add), mapreduce.Sum))
//
//	func split(line mapreduce.Line, out *mapreduce.Emitter[string, int64]) error {
//		for word := range text.Words(line.Text) {
//			out.Emit(word, 1)
//		}
//		return nil
//	}
//
//	func main() { mapreduce.Main(job) }
//
// [Main] is the whole driver. A driver of your own uses [ParseArgs] and [Job.Submit].
//
// # What the types cannot say
//
// Mappers, combiners, partitioners and reducers are called from several
// goroutines at once, and may be called again for the same input, so they should
// share nothing that they change. For state, use [MapSplit] or [ReducePartition].
//
// Whatever they are handed stays valid, and may be kept. A kept string pins the
// block that it was read in, as any substring does; use [strings.Clone] to keep
// many. Whatever they emit is copied, and may be changed afterwards.
//
// Deterministic code gives the same bytes whatever the cores or the memory,
// unless its combiner rounds.
//
// # Keys and values
//
// A key is a string, []byte, integer, float, bool, [None] or [time.Time], or a
// struct or array of those. A value may also hold slices, maps and pointers.
// Unexported fields are kept, and a field tagged `mapreduce:"-"` is not. A struct
// that implements [encoding.BinaryMarshaler] and its opposite converts itself.
//
// Struct keys are ordered field by field, and a field tagged `mapreduce:"desc"`
// descends. A time in a key is just its instant, and comes back in UTC.
package mapreduce
