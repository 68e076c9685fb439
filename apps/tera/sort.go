// Package tera is the TeraSort benchmark: teragen makes records of 100 bytes,
// terasort sorts them by their first ten, and teravalidate checks the result.
package tera

import "github.com/bobbin-mr/bobbin/mapreduce"

const recordSize, keySize = 100, 10

// Sort sorts records. The parts, one after another, are in order too.
var Sort = mapreduce.Define("terasort",
	mapreduce.Reduce(mapreduce.Map(mapreduce.FixedLength(recordSize), asKey).TotalOrder(), mapreduce.Identity).To(raw[string]()),
	mapreduce.About("Sorts what teragen has made."))

// asKey makes the whole record the key, since it starts with its own.
func asKey(record string, out *mapreduce.Emitter[string, mapreduce.None]) error {
	out.Emit(record, mapreduce.None{})
	return nil
}

// raw writes records as they are, with nothing between them.
func raw[R string | []byte]() mapreduce.Output[R, mapreduce.None] {
	return mapreduce.Output[R, mapreduce.None]{Appender: func(*mapreduce.Task) (mapreduce.Appender[R, mapreduce.None], error) {
		return func(b []byte, record *R, _ *mapreduce.None) ([]byte, error) { return append(b, *record...), nil }, nil
	}}
}
