package input

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/compress"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/storage"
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
	// Alone asks for a task of its own, since its length says little of its work.
	Alone bool
	// Setup is its layout's.
	Setup int64
}

// A Layout is what the engine knows of a format. The zero value cuts files at any byte.
type Layout struct {
	// Lines says that the format makes its records of single lines, and keeps no state
	// from one to the next, so that several readers may share the blocks of one file.
	Lines bool
	// Whole says that no file is cut.
	Whole bool
	// Step, if set, returns what each split's offset is a multiple of.
	Step func(*conf.Settings) (int64, error)
	// Cut, if set, returns where splits start in the file that r has open, which should be about size bytes apart.
	Cut func(r *Reader, size int64) ([]int64, error)
	// Numbers, if set, says that there are no files. Splits are then spans of the numbers below n.
	Numbers func(*conf.Settings) (n int64, splits int, err error)
	// Alone gives each split a task.
	Alone bool
	// Setup is the work of starting on a split, if that is dear, in bytes of plain text.
	Setup int64
	// Most, if set, returns the most bytes in a split, given those of the input, in place of conf.MaxSplit.
	Most func(total int64, hasReducers bool) int64
}

// maxSplits is the most splits that a job may have.
const maxSplits = 10_000_000

var errManySplits = fmt.Errorf("the input has over %d splits; raise %s, or use fewer files", maxSplits, conf.MinSplit.Name)

// Splits cuts the files by Hadoop's rule. Without reducers the splits are the
// part files, so they have Hadoop's size. With reducers a small input is cut
// finer, to spread over the cores.
//
// There is a layout for each of the job's mappers, and a source in l for each layout that has files.
func (l *Listing) Splits(ctx context.Context, settings *conf.Settings, layouts []Layout, hasReducers bool) (splits []Split, err error) {
	_, total, _ := l.Size()
	most := conf.MaxSplit.Get(settings)
	if most == conf.Auto && hasReducers {
		// Opening a remote split takes several requests, so such input is spread over fewer.
		shares := int64(256)
		if slices.ContainsFunc(l.Sources, func(files []File) bool { return len(files) > 0 && storage.IsRemote(files[0].Path) }) {
			shares = 32
		}
		most = min(storage.LocalBlockSize, max(4<<20, total/shares>>20<<20))
	} else if most == conf.Auto {
		most = math.MaxInt64
	}
	least := conf.MinSplit.Get(settings)

	sources := l.Sources
	for source, layout := range layouts {
		first, most := len(splits), most
		if layout.Most != nil {
			most = layout.Most(total, hasReducers)
		}
		size := func(f *File) int64 { return max(least, min(most, cmp.Or(f.BlockSize, storage.LocalBlockSize))) }
		if layout.Numbers != nil {
			splits, err = layout.appendSpans(splits, settings)
		} else {
			splits, err = layout.appendSplits(ctx, splits, settings, sources[0], size)
			sources = sources[1:]
		}
		if err != nil {
			return nil, err
		}
		for i := first; i < len(splits); i++ {
			splits[i].Source, splits[i].Index, splits[i].Number, splits[i].Alone, splits[i].Setup = source, i, i, layout.Alone, layout.Setup
		}
	}
	// Parts of numbers or of N lines are in the input's order, so that together they are too.
	if !slices.ContainsFunc(layouts, func(l Layout) bool { return l.Alone }) {
		number(splits)
	}
	return splits, nil
}

func (l Layout) appendSpans(splits []Split, settings *conf.Settings) ([]Split, error) {
	n, count, err := l.Numbers(settings)
	switch {
	case err != nil:
		return nil, err
	case n < 0 || count < 1 || count > maxSplits-len(splits):
		return nil, fmt.Errorf("%d numbers cannot be cut into %d splits; want 0 or more numbers, and 1 to %d splits", n, count, maxSplits)
	}
	file, start := &File{Name: "the range of numbers"}, int64(0)
	for i := range uint64(count) {
		high, low := bits.Mul64(uint64(n), i+1)
		end, rest := bits.Div64(high, low, uint64(count))
		splits = append(splits, Split{File: file, Offset: start, Length: int64(end+min(rest, 1)) - start})
		start += splits[len(splits)-1].Length
	}
	return splits, nil
}

func (l Layout) appendSplits(ctx context.Context, splits []Split, settings *conf.Settings, files []File, size func(*File) int64) (_ []Split, err error) {
	step := int64(1)
	if l.Step != nil {
		if step, err = l.Step(settings); err != nil {
			return nil, err
		}
	}
	for i := range files {
		starts, err := l.starts(ctx, settings, &files[i], max(size(&files[i])/step, 1)*step)
		if err != nil {
			return nil, err
		}
		if len(splits)+len(starts) >= maxSplits {
			return nil, errManySplits
		}
		offset := int64(0)
		for _, end := range append(starts, files[i].Size) {
			splits, offset = append(splits, Split{File: &files[i], Offset: offset, Length: end - offset}), end
		}
	}
	return splits, nil
}

// starts returns the offsets of a file's splits but the first.
func (l Layout) starts(ctx context.Context, settings *conf.Settings, file *File, size int64) (starts []int64, err error) {
	switch _, refusal := compress.ForFile(file.Name); {
	case refusal != nil && !l.Whole:
		return nil, fmt.Errorf("input %s: %w", file.Name, refusal)
	case l.Whole || !file.splittable():
		return nil, nil
	case l.Cut == nil:
		for offset := int64(0); float64(file.Size-offset)/float64(size) > 1.1 && len(starts) < maxSplits; offset += size {
			starts = append(starts, offset+size)
		}
		return starts, nil
	}
	r := NewReader(ctx, settings)
	err = r.Read(Split{File: file, Length: file.Size}, func() error {
		starts, err = l.Cut(r, size)
		r.Fail(err)
		return nil
	})
	starts = slices.DeleteFunc(slices.Clone(starts), func(start int64) bool { return start <= 0 || start >= file.Size })
	slices.Sort(starts)
	return slices.Compact(starts), err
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

// codec returns nil for a file that is not compressed.
func (f *File) codec() *compress.Codec {
	codec, _ := compress.ForFile(f.Name) // an archive with no codec is read as it is, or not at all
	return codec
}

func (f *File) splittable() bool { return !f.Stream && f.Size > 0 && f.codec() == nil }

// Cost estimates the work of reading a split, in bytes of plain text.
func (s Split) Cost() int64 {
	const opening, unpacking, unknown = 2 << 10, 8, 1 << 30
	switch {
	case s.Stream:
		return unknown
	case !s.splittable():
		return opening + s.Setup + unpacking*s.Length
	}
	return opening + s.Setup + s.Length
}
