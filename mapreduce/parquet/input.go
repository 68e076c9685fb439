package parquet

import (
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"unsafe"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/bobbin-mr/bobbin/mapreduce"
)

// Input is Parquet files, read as rows of the struct R and split between row groups.
func Input[R any]() mapreduce.Format[R] {
	row, err := shapeOfRow[R]()
	if err != nil {
		return mapreduce.InvalidFormat[R](err)
	}
	cut := mapreduce.CutBy(func(whole *mapreduce.Split, size int64) ([]int64, error) {
		if whole.FileSize() <= size {
			return nil, nil
		}
		file, err := openSplit(whole, row)
		if err != nil {
			return nil, nil // the task will say why, or skip the file
		}
		return splitStarts(file, size), nil
	})
	return mapreduce.NewFormat(cut, func(split *mapreduce.Split, yield func(R) bool) error {
		split.Locate(func() string { return "" })
		file, err := openSplit(split, row)
		if file == nil {
			return err
		}
		rows, err := newRows[R](file, row)
		if err != nil {
			return err
		}
		split.Locate(func() string { return fmt.Sprintf("row %d", rows.number) })
		return rows.read(split.Offset(), split.End(), yield, split.BadRecord)
	})
}

// openSplit returns nil for a file of no bytes, which has no rows.
func openSplit(split *mapreduce.Split, row *shape) (*pq.File, error) {
	r, err := split.ReaderAt()
	if err != nil || split.FileSize() == 0 {
		return nil, err
	}
	return open(r, split.FileSize(), row)
}

const magic = "PAR1"

func open(r io.ReaderAt, size int64, row *shape) (file *pq.File, err error) {
	// Each column has a buffer. Large reads suit S3, and the library pools buffers by size.
	buffer := 1 << bits.Len(uint(min(max(8<<20/row.leaves(), 16<<10), 512<<10)))
	err = guard(func() (err error) {
		file, err = pq.OpenFile(r, size, pq.SkipMagicBytes(true), pq.SkipPageIndex(true), pq.SkipBloomFilters(true), pq.ReadBufferSize(buffer))
		return err
	})
	if err == nil {
		return file, nil
	}
	head := make([]byte, len(magic))
	switch n, _ := r.ReadAt(head, 0); string(head) {
	case magic:
		return nil, fmt.Errorf("the Parquet file is damaged or cut short: %w", err)
	case "PARE":
		return nil, errors.New("encrypted Parquet files are not supported")
	default:
		return nil, fmt.Errorf("it is not a Parquet file: it starts with %q, where one has %q", head[:n], magic)
	}
}

// startOf returns the offset that decides a row group's split. It is within the file, whatever the footer says.
func startOf(file *pq.File, group *format.RowGroup) int64 {
	if len(group.Columns) == 0 {
		return 0
	}
	return min(max(group.Columns[0].MetaData.DataPageOffset, 0), file.Size()-1)
}

func splitStarts(file *pq.File, size int64) []int64 {
	var starts []int64
	for i := range file.Metadata().RowGroups {
		starts = append(starts, startOf(file, &file.Metadata().RowGroups[i]))
	}
	slices.Sort(starts)
	var cuts []int64
	for i, from := 1, 0; i < len(starts); i++ {
		if starts[i]-starts[from] >= size {
			cuts, from = append(cuts, starts[i]), i
		}
	}
	return cuts
}

type rows[R any] struct {
	assembler
	file *pq.File
	// number counts from the file's first row, which is 1.
	number int64
}

func newRows[R any](file *pq.File, row *shape) (*rows[R], error) {
	r := &rows[R]{file: file}
	return r, guard(func() (err error) {
		r.row, err = r.bindStruct(row, file.Root())
		return err
	})
}

// read yields the rows of the groups that start from one offset up to another.
func (r *rows[R]) read(from, to int64, yield func(R) bool, skip func(error) bool) error {
	defer func() {
		for _, c := range r.cursors {
			c.close()
		}
	}()
	for i, group := range r.file.RowGroups() {
		if start := startOf(r.file, &r.file.Metadata().RowGroups[i]); start < from || start >= to || group.NumRows() == 0 {
			r.number += group.NumRows()
		} else if !r.readGroup(group, yield, skip) {
			break
		}
	}
	return r.err
}

func (r *rows[R]) readGroup(group pq.RowGroup, yield func(R) bool, skip func(error) bool) bool {
	for _, c := range r.cursors {
		c.start(group)
	}
	var row, zero R
	for range group.NumRows() {
		row, r.bad, r.elements = zero, nil, 0
		r.number++
		r.row(unsafe.Pointer(&row))
		if r.err != nil || r.bad == nil && !yield(row) || r.bad != nil && !skip(r.bad) {
			return false
		}
	}
	for _, c := range r.cursors {
		if c.peek(); !c.ended {
			c.damaged()
		}
	}
	return r.err == nil
}
