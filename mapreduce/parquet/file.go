package parquet

import (
	"encoding/binary"
	"io"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A file is one that is being written:
//
//	file = "PAR1" rowGroup* footer length:u32 "PAR1"
//
// The library's writer keeps several buffers for each column for as long as it is
// open, which no budget could bound. So each row group is encoded as a file of its
// own, whose pages are passed on and whose footer is merged into the real one.
type file struct {
	shredder
	row   *shape
	codec compress.Codec
	to    io.Writer
	// written counts the bytes given to to, and held those in the columns.
	written int64
	held    int
	// footer lacks the row groups, which are kept encoded, in a tenth of the memory.
	footer format.FileMetaData
	groups [][]byte
}

// longValue is the size past which a column goes without a least and a greatest value, which stay in memory until the footer.
const longValue = 1 << 10

func (f *file) writeGroup() error {
	columns := f.columns
	schema := pq.NewSchema(f.row.name, nodeOf(f.row, &columns))
	// Version 1 of the data page is the one that every reader has.
	options := []pq.WriterOption{schema, pq.Compression(f.codec), pq.DataPageVersion(1), pq.DataPageStatistics(false),
		pq.DictionaryMaxBytes(1 << 20), pq.WriteBufferSize(0)}
	for i, path := range schema.Columns() {
		if f.columns[i].longest > longValue {
			options = append(options, pq.SkipPageBounds(path...))
		}
	}
	if f.written == 0 {
		if err := f.write([]byte(magic)); err != nil {
			return err
		}
	}
	shift := f.written - int64(len(magic))
	out := &diverter{pages: f, skip: len(magic)}
	w := pq.NewWriter(out, options...)
	for i, c := range f.columns {
		if err := c.writeTo(w.ColumnWriters()[i], i); err != nil {
			return err
		}
	}
	if err := w.Flush(); err != nil {
		return err
	}
	out.pages = nil
	if err := w.Close(); err != nil {
		return err
	}
	return f.mergeFooter(out.tail, shift)
}

// mergeFooter takes the footer from the end of a file whose pages are shift bytes further on in this one.
func (f *file) mergeFooter(tail []byte, shift int64) error {
	end := len(tail) - 8
	start := end - int(binary.LittleEndian.Uint32(tail[end:]))
	var footer format.FileMetaData
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), tail[start:end], &footer); err != nil {
		return err
	}
	for i := range footer.RowGroups {
		g := &footer.RowGroups[i]
		g.FileOffset += shift
		for j, chunk := range g.Columns {
			m := chunk.MetaData
			if m.DataPageOffset += shift; m.DictionaryPageOffset != 0 {
				m.DictionaryPageOffset += shift
			}
			g.Columns[j] = format.ColumnChunk{MetaData: m} // without the page indexes, which were in the tail
		}
		encoded, err := thrift.Marshal(new(thrift.CompactProtocol), g)
		if err != nil {
			return err
		}
		f.groups = append(f.groups, encoded)
	}
	footer.RowGroups, footer.NumRows = nil, f.footer.NumRows+footer.NumRows
	f.footer = footer
	return nil
}

func (f *file) writeFooter() error {
	f.footer.RowGroups = make([]format.RowGroup, len(f.groups))
	for i, encoded := range f.groups {
		if err := thrift.Unmarshal(new(thrift.CompactProtocol), encoded, &f.footer.RowGroups[i]); err != nil {
			return err
		}
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &f.footer)
	if err != nil {
		return err
	}
	return f.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
}

func (f *file) write(p []byte) error {
	n, err := f.to.Write(p)
	f.written += int64(n)
	return err
}

// A diverter drops a file's magic number, passes on its pages, and keeps what comes once pages is nil.
type diverter struct {
	skip  int
	pages *file
	tail  []byte
}

func (d *diverter) Write(p []byte) (int, error) {
	dropped := min(d.skip, len(p))
	if d.skip -= dropped; d.pages == nil {
		d.tail = append(d.tail, p[dropped:]...)
		return len(p), nil
	}
	return len(p), d.pages.write(p[dropped:])
}
