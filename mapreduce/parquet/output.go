package parquet

import (
	"io"
	"runtime"
	"slices"
	"sync"
	"unsafe"
	"weak"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/mapreduce"
)

var codecs = map[string]compress.Codec{
	"snappy": &pq.Snappy, "gzip": &pq.Gzip, "zstd": &pq.Zstd, "lz4_raw": &pq.Lz4Raw, "brotli": &pq.Brotli, "uncompressed": &pq.Uncompressed,
}

// Output writes rows of the struct R as Parquet, with Snappy unless parquet.compression
// names another codec. A task's open files share parquet.block.size bytes of memory.
func Output[R any]() mapreduce.Output[mapreduce.None, R] {
	row, err := shapeOfRow[R]()
	return mapreduce.Output[mapreduce.None, R]{
		Suffix: ".parquet", Err: err,
		Writer: func(task *mapreduce.Task, to io.Writer) (mapreduce.RecordWriter[mapreduce.None, R], error) {
			return newWriter[R](row, to, codecs[conf.ParquetCodec.Get(task.Settings())], budgetOf(task)), nil
		},
	}
}

// A budget is the memory of one task's files. What it writes when depends on
// nothing but that task's records, so the same job gives the same bytes.
type budget struct {
	most, held int
	files      []*file
}

// budgets maps tasks to budgets. Both are weak, since a task that fails closes nothing.
var budgets sync.Map

func budgetOf(task *mapreduce.Task) *budget {
	key := weak.Make(task)
	if known, ok := budgets.Load(key); ok {
		if b := known.(weak.Pointer[budget]).Value(); b != nil {
			return b
		}
	}
	b := &budget{most: conf.ParquetBlock.Get(task.Settings())}
	value := weak.Make(b)
	budgets.Store(key, value)
	runtime.AddCleanup(b, func(key weak.Pointer[mapreduce.Task]) { budgets.CompareAndDelete(key, value) }, key)
	return b
}

// flush writes what a file holds as a row group. An error stays with the file.
func (b *budget) flush(f *file) error {
	if f.err == nil {
		f.err = f.writeGroup()
	}
	for _, c := range f.columns {
		// A file that is alone will fill its memory again.
		if c.data, c.longest = c.data[:0], 0; len(b.files) > 1 {
			c.data = nil
		}
	}
	b.held, f.held = b.held-f.held, 0
	return f.err
}

type rowWriter[R any] struct {
	*file
	budget *budget
	shred  writer
}

func newWriter[R any](row *shape, to io.Writer, codec compress.Codec, b *budget) *rowWriter[R] {
	f := &file{row: row, to: to, codec: codec}
	b.files = append(b.files, f)
	return &rowWriter[R]{file: f, budget: b, shred: f.bind(row, levels{})}
}

func (w *rowWriter[R]) Write(_ *mapreduce.None, row *R) error {
	if w.shred(unsafe.Pointer(row), 0); w.err != nil {
		return w.err
	}
	held := 0
	for _, c := range w.columns {
		held += len(c.data)
	}
	b := w.budget
	if b.held, w.held = b.held+held-w.held, held; b.held < b.most {
		return nil
	}
	return b.flush(slices.MaxFunc(b.files, func(x, y *file) int { return x.held - y.held }))
}

func (w *rowWriter[R]) Close() error {
	err := w.budget.flush(w.file)
	w.budget.files = slices.DeleteFunc(w.budget.files, func(f *file) bool { return f == w.file })
	if err != nil {
		return err
	}
	return w.writeFooter()
}
