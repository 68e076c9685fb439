package input

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/compress"
	"github.com/bobbin-mr/bobbin/internal/conf"
)

// A Split is the part of one file that a mapper is set up for. It holds the
// lines that start after Offset, and at Offset+Length or before; the first
// split of a file also holds the line at 0.
type Split struct {
	*File
	Offset, Length int64
	// Source says which of the job's mappers reads it.
	Source int
	// Index is its place in the input. Number is what Hadoop would call its
	// map task, and names its part file if there are no reducers.
	Index, Number int
}

// MaxSplits is the most splits that a job may have.
const MaxSplits = 10_000_000

const hadoopBlock = 32 << 20

// Splits cuts the files by Hadoop's rule. Without reducers the splits are the
// part files, so they have Hadoop's size. With reducers a small input is cut
// finer, to spread over the cores.
func (l *Listing) Splits(settings *conf.Settings, hasReducers bool) ([]Split, error) {
	size := int64(hadoopBlock)
	_, total, _ := l.Size()
	if most := conf.MaxSplit.Get(settings); most != conf.Auto {
		size = min(size, most)
	} else if hasReducers {
		size = min(size, max(4<<20, total>>28<<20))
	}
	size = max(size, conf.MinSplit.Get(settings))

	var splits []Split
	for source, files := range l.Sources {
		for i := range files {
			next := Split{File: &files[i], Source: source}
			for splittable := files[i].splittable(); ; next.Offset += size {
				if len(splits) == MaxSplits {
					return nil, fmt.Errorf("the input has over %d splits; raise %s, or use fewer files", MaxSplits, conf.MinSplit.Name)
				}
				next.Index, next.Length = len(splits), next.Size-next.Offset
				if !splittable || float64(next.Length)/float64(size) <= 1.1 {
					splits = append(splits, next)
					break
				}
				next.Length = size
				splits = append(splits, next)
			}
		}
	}
	number(splits)
	return splits, nil
}

// number numbers splits as Hadoop does its maps: the longest first.
func number(splits []Split) {
	order := make([]int, len(splits))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(splits[b].Length, splits[a].Length), a-b) })
	for n, i := range order {
		splits[i].Number = n
	}
}

func (f *File) splittable() bool {
	codec, _ := compress.ForFile(f.Name)
	return !f.Stream && f.Size > 0 && codec == nil
}

// Cost estimates the work of reading a split, in bytes of plain text.
func (s Split) Cost() int64 {
	const opening, unpacking, unknown = 2 << 10, 8, 1 << 30
	switch {
	case s.Stream:
		return unknown
	case !s.splittable():
		return opening + unpacking*s.Length
	}
	return opening + s.Length
}
