package shuffle

import (
	"context"
	"slices"
)

// An Output is the runs that a task has written. Once the task is done with
// it, any number of reducers may read it.
type Output struct {
	Stats
	store *Store
	// Runs of one level are about one size and share a spool. Merging a full
	// level into one run of the next keeps the runs few, and frees that spool.
	levels []*level
}

type level struct {
	spool spool
	runs  []run
	// What merging the runs would take, and how many extents they have.
	buffers, largest, extents int
}

// full reports whether another such run would be too many to merge in memory, or
// their indexes, which are on the heap, take over an eighth as much.
func (l *level) full(memory int) bool {
	const extentSize = 24
	return len(l.runs) >= 2 && (len(l.runs) >= maxFanIn || l.buffers+l.largest > memory || l.extents*extentSize > memory/8)
}

// NewOutput returns an empty output, which the caller must Release.
func (s *Store) NewOutput() *Output { return &Output{store: s} }

func (o *Output) level(i int) *level {
	if i == len(o.levels) {
		o.levels = append(o.levels, &level{spool: spool{store: o.store}})
	}
	return o.levels[i]
}

// Segments returns a partition's records, the earliest first.
func (o *Output) Segments(partition int) (segments []Segment) {
	for _, l := range slices.Backward(o.levels) {
		segments = append(segments, segmentsOf(l.runs, partition)...)
	}
	return segments
}

// Size returns the bytes held, for all partitions.
func (o *Output) Size() (size int64) {
	for _, l := range o.levels {
		size += l.spool.size
	}
	return size
}

// Release frees the output's memory and files. Its segments die with it.
func (o *Output) Release() {
	for _, l := range o.levels {
		l.spool.release()
	}
	o.levels = nil
}

// write adds to a level the run that fill produces.
func (o *Output) write(to *level, memory []byte, expected int64, fill func(*runWriter) error) error {
	w := newRunWriter(&to.spool, memory, expected, &o.Stats)
	if err := fill(w); err != nil {
		return err
	}
	r, err := w.finish()
	need := 0
	for _, e := range r.extents {
		need = max(need, o.store.buffer(int(e.widest)))
	}
	to.runs, to.buffers, to.largest, to.extents = append(to.runs, r), to.buffers+need, max(to.largest, need), to.extents+len(r.extents)
	return err
}

// compact merges each level that is full.
func (o *Output) compact(ctx context.Context, partitions int, combine CombineFunc, memory []byte) error {
	reading := memory[writeBuffer:]
	for i := 0; o.level(i).full(len(reading)); i++ {
		from := o.level(i)
		err := o.write(o.level(i+1), memory, from.spool.size, func(w *runWriter) error {
			for p := range partitions {
				if err := w.addMerged(ctx, segmentsOf(from.runs, p), combine, reading); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		from.spool.release()
		*from = level{spool: from.spool}
	}
	return nil
}

// Narrow returns segments that one merge can read within limit bytes, with the
// records of the given ones, which are of one partition. It merges about as few
// neighbours as that takes, into o.
func (o *Output) Narrow(ctx context.Context, segments []Segment, limit int, combine CombineFunc, memory []byte) ([]Segment, error) {
	reading, to := memory[writeBuffer:], o.level(0)
	for at := 0; fanIn(segments, limit) < len(segments); at++ {
		if len(segments)-at < 2 {
			at = 0
		}
		n := min(fanIn(segments[at:], len(reading)), len(segments)-fanIn(segments, limit)+1)
		group := segments[at : at+n]
		err := o.write(to, memory, TotalSize(group), func(w *runWriter) error {
			return w.addMerged(ctx, group, combine, reading)
		})
		if err != nil {
			return nil, err
		}
		segments = slices.Replace(segments, at, at+n, segmentsOf(to.runs[len(to.runs)-1:], group[0].partition)...)
	}
	return segments, nil
}

// addMerged writes segments of one partition as a single one.
func (w *runWriter) addMerged(ctx context.Context, segments []Segment, combine CombineFunc, memory []byte) error {
	if len(segments) == 0 {
		return nil
	}
	merge := NewMerge(ctx, segments, Span{}, memory)
	if err := w.addSegment(segments[0].partition, merge, combine); err != nil {
		return err
	}
	return merge.Err()
}
