// Package shuffle carries records from mappers to reducers: it combines, sorts,
// spills, merges and groups them, within memory that its caller hands it.
//
// It knows keys and values only as bytes, and orders keys only by comparing
// bytes. Records with equal keys keep the order in which they were added.
//
//	Table or Collator ─▶ Sorter ─▶ runs in a Spool ─▶ Merge ─▶ Groups
//
// A Table folds values as they are emitted, so that what a combiner removes is
// never sorted. It is capped and drained rather than grown: a table much larger
// than the cache, and the one large sort after it, took twice as long as capped
// tables and a merge. Without a combiner a Collator gathers each key's values
// instead, and runs then hold the key once.
//
// A run has one format whether it stays in memory or spills, so there is one
// reader, and every job exercises the checksums that a spilled one relies on.
package shuffle

// Records is a stream of records in key order, which Groups can walk.
type Records interface {
	// next returns a key with one or more of its values, as a list. They are valid until the following call.
	next() (key, values []byte, ok bool)
}

// A CombineFunc passes to emit, in key order, the records that replace in.
type CombineFunc func(in Records, emit func(key, value []byte)) error
