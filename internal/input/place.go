package input

import (
	"fmt"
	"slices"
	"sort"
	"sync"
)

// Place names the current record and its file, for a message. It may read the file to find the line's number.
func (r *Reader) Place() string { return at(r.split.Name, r.within()) }

func at(file, within string) string {
	if within == "" {
		return file
	}
	return file + " at " + within
}

func (r *Reader) within() string {
	if r.Locate != nil {
		return r.Locate()
	}
	return r.lineAt(r.Lines, r.Offset)
}

// lineAt names the line that starts at offset, and that brought Lines to count.
func (r *Reader) lineAt(count, offset int64) string {
	if count > r.numbering.base && r.numbering.after >= 0 {
		if before, ok := r.Index.linesThrough(r, r.numbering.after); ok {
			r.numbering.base, r.numbering.after = r.numbering.base-before, -1
		}
	}
	if count <= r.numbering.base || r.numbering.after >= 0 {
		return r.byteAt(offset)
	}
	return fmt.Sprintf("line %d (%s)", count-r.numbering.base, r.byteAt(offset))
}

func (r *Reader) byteAt(offset int64) string {
	if r.split.codec() != nil || r.source.transcoded {
		return fmt.Sprintf("byte offset %d of its decoded text", offset)
	}
	return fmt.Sprintf("byte offset %d", offset)
}

// A numbering says that a reader's Lines, less base, counts the file's lines that
// start after an offset, which is negative if it counts them all.
type numbering struct{ base, after int64 }

const (
	// maxCounted is how far into a file lines are counted for the sake of a message.
	maxCounted = 16 << 30
	markEvery  = 64 << 20
)

// A LineIndex finds how many lines precede a split, which only a message needs to
// know. Readers that share one read no part of a file much more than once for that.
type LineIndex struct {
	mu    sync.Mutex // guards marks, and is held while counting
	marks map[[2]string][]mark
}

// A mark says how many lines start at an offset or before it.
type mark struct{ offset, lines int64 }

// linesThrough counts the lines of r's file that start at offset or before it.
func (x *LineIndex) linesThrough(r *Reader, offset int64) (lines int64, ok bool) {
	if x == nil || offset == 0 || offset > maxCounted {
		return 1, offset == 0
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.marks == nil {
		x.marks = map[[2]string][]mark{}
	}
	key := [2]string{r.split.Path, r.delimiter}
	i, known := sort.Search(len(x.marks[key]), func(i int) bool { return x.marks[key][i].offset > offset }), mark{}
	if i > 0 {
		known = x.marks[key][i-1]
	}
	counter := NewReader(r.Context, r.Settings)
	counter.Reading, counter.Index, counter.skipFiles, counter.warned, counter.Lines = r.Reading, nil, false, true, known.lines
	for ; known.offset < offset; i++ {
		span := Split{File: r.split.File, Offset: known.offset, Length: min(offset-known.offset, markEvery)}
		err := counter.Read(span, func() error {
			counter.delimiter = r.delimiter
			Lines(counter, func(plainLine) bool { return true })
			return nil
		})
		if err != nil {
			return 0, false
		}
		known = mark{span.Offset + span.Length, counter.Lines}
		x.marks[key] = slices.Insert(x.marks[key], i, known)
	}
	return known.lines, true
}
