package main

import (
	"math"
	"strconv"

	mr "github.com/bobbin-mr/bobbin/mapreduce"
)

// typedJobs have twins in ../hadoop/Typed.java. Each line of input is an int64,
// of which each job makes a key of its own type, to be counted.
var typedJobs = []*mr.Job{
	keyed("int", func(n int64) int32 { return int32(n) }),
	keyed("long", func(n int64) int64 { return n }),
	keyed("float", func(n int64) float32 { return float32(n%100_000) / 64 }),
	keyed("double", func(n int64) float64 { return float64(n%1e12) / 1e6 / math.Pow10(int(n&7)) }),
	keyed("boolean", func(n int64) bool { return n%3 == 0 }),
	keyed("bytes", func(n int64) []byte { return []byte{byte(n), byte(n >> 8), 0}[:n&3] }),
	mr.Define("offsets", mr.Map(mr.Lines(), func(line mr.Line, out *mr.Emitter[int64, string]) error {
		out.Emit(line.Offset, line.Text)
		return nil
	})),
}

func keyed[K any](name string, key func(int64) K) *mr.Job {
	return mr.Define(name, mr.Reduce(mr.Map(mr.Lines(), func(line mr.Line, out *mr.Emitter[K, int64]) error {
		n, err := strconv.ParseInt(line.Text, 10, 64)
		out.Emit(key(n), 1)
		return err
	}), mr.Sum))
}
