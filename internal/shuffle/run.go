package shuffle

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/bobbin-mr/bobbin/internal/view"
)

// A run is sorted records: one Segment for each partition that has any, in the
// order of the partitions. A segment is a sequence of blocks:
//
//	block:  version (1 byte) | length (4) | CRC-32C of the records (4) | record...
//	record: key length plus one (uvarint) | size of its values (uvarint) | key | values
//	        or, with the key of the record before it in the block: 0 | size of its values | values
//
// Fixed-width numbers are little-endian. A block is closed by the record that
// takes it to blockSize, so one large record makes one large block. If the version has
// the bit packedBlock, the records are in Snappy's block format, and the length and CRC are of that.
type run struct {
	spool   *spool
	start   int64
	extents []extent
	marks   []mark
}

// An extent is a segment as a run's index holds it: small, since there may be
// one for each of thousands of partitions. It starts where the one before ends.
type extent struct {
	partition, widest uint32
	end, records      int64
}

const (
	formatVersion = 1
	blockHeader   = 9
	blockSize     = 16 << 10

	packedBlock = 0x80
	// maxPacked is the most bytes of records in a compressed block.
	maxPacked = 2 * blockSize
	// After a block that does not shrink, skipPacking others are not tried.
	skipPacking = 31

	// maxRecord is the most bytes that a key and its value may take together.
	maxRecord = 1<<31 - 1

	// A run keeps about maxMarks marks, and none with a key over maxMarkKey
	// bytes, so its index stays small however much it holds.
	maxMarks   = 2048
	maxMarkKey = 256

	// writeBuffer is the memory that a runWriter needs.
	writeBuffer = 256 << 10
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Segment is the sorted records that one run holds for one partition.
type Segment struct {
	spool      *spool
	partition  int
	start, end int64
	records    int64
	marks      []mark
	widest     int // the size of its largest block
}

// A mark is a block's place and first key. Marks let a merge begin in mid-segment.
type mark struct {
	key    string
	offset int64
}

// Size returns the segment's length in bytes.
func (s Segment) Size() int64 { return s.end - s.start }

// TotalSize returns the length of all the segments together.
func TotalSize(segments []Segment) (size int64) {
	for _, s := range segments {
		size += s.Size()
	}
	return size
}

// recordWeight is what a record counts for beside its bytes, of which a repeated one has none.
const recordWeight = 2

// Weight measures the work of reducing segments, in the bytes of which a [Merge] tells.
func Weight(segments []Segment) int64 {
	weight := TotalSize(segments)
	for _, s := range segments {
		weight += recordWeight * s.records
	}
	return weight
}

// segmentsOf returns a partition's segments, in the order of the runs.
func segmentsOf(runs []run, partition int) (segments []Segment) {
	for _, r := range runs {
		i, ok := slices.BinarySearchFunc(r.extents, partition, func(e extent, p int) int { return cmp.Compare(int(e.partition), p) })
		if !ok {
			continue
		}
		s := Segment{spool: r.spool, partition: partition, start: r.start, end: r.extents[i].end, records: r.extents[i].records, widest: int(r.extents[i].widest)}
		if i > 0 {
			s.start = r.extents[i-1].end
		}
		firstFrom := func(offset int64) int {
			at, _ := slices.BinarySearchFunc(r.marks, offset, func(m mark, offset int64) int { return cmp.Compare(m.offset, offset) })
			return at
		}
		s.marks = r.marks[firstFrom(s.start):firstFrom(s.end)]
		segments = append(segments, s)
	}
	return segments
}

// Stats counts what was written to disk.
type Stats struct {
	SpilledRecords, SpilledBytes int64
}

// A runWriter appends one run to a spool. After a failure it drops what it is
// given, and finish reports the failure.
type runWriter struct {
	spool *spool
	stats *Stats
	run   run
	err   error

	memory  []byte
	values  []byte // for a combiner's
	pending []byte // blocks that the spool has not got yet, normally in memory
	records int64  // records in pending
	block   int    // where the open block starts in pending, or -1
	key     []byte // the open block's last

	// The open segment.
	start, added int64
	widest       int

	markGap, markDue int64

	packed  []byte
	skipped int // blocks to go before one is compressed again
}

// newRunWriter starts a run of about expected bytes, buffered in memory.
func newRunWriter(to *spool, memory []byte, expected int64, stats *Stats) *runWriter {
	memory = memory[:0:writeBuffer]
	return &runWriter{
		spool: to, stats: stats, memory: memory, pending: memory, block: -1,
		run: run{spool: to, start: to.size}, start: to.size, markGap: expected / maxMarks,
	}
}

func (w *runWriter) offset() int64 { return w.spool.size + int64(len(w.pending)) }

// addValue is add for a combiner.
func (w *runWriter) addValue(key, value []byte) {
	w.values = appendValue(w.values[:0], view.String(value))
	w.add(key, w.values)
}

func (w *runWriter) add(key, values []byte) {
	if w.block >= 0 && bytes.Equal(key, w.key) {
		w.pending = binary.AppendUvarint(append(w.pending, 0), uint64(len(values)))
	} else {
		if w.block < 0 {
			w.openBlock(key)
		}
		b := binary.AppendUvarint(w.pending, uint64(len(key)+1))
		b = append(binary.AppendUvarint(b, uint64(len(values))), key...)
		w.key, w.pending = b[len(b)-len(key):], b
	}
	w.pending = append(w.pending, values...)
	_, count := measure(values)
	w.records, w.added = w.records+int64(count), w.added+int64(count)
	if len(w.pending)-w.block >= blockSize {
		w.closeBlock()
	}
}

func (w *runWriter) openBlock(firstKey []byte) {
	if at := w.offset(); at > w.start && at >= w.markDue && len(firstKey) <= maxMarkKey {
		w.run.marks = append(w.run.marks, mark{string(firstKey), at})
		w.markDue = at + w.markGap
	}
	w.block = len(w.pending)
	w.pending = append(w.pending, make([]byte, blockHeader)...)
}

func (w *runWriter) closeBlock() {
	version := byte(formatVersion)
	if w.spool.store.Compress && w.pack() {
		version |= packedBlock
	}
	header, records := w.pending[w.block:], w.pending[w.block+blockHeader:]
	header[0] = version
	binary.LittleEndian.PutUint32(header[1:], uint32(len(records)))
	binary.LittleEndian.PutUint32(header[5:], crc32.Checksum(records, castagnoli))
	w.block, w.widest = -1, max(w.widest, len(header))
	if len(w.pending) > writeBuffer-2*blockSize {
		w.flush()
	}
}

// pack compresses the open block, if that saves a quarter of it.
func (w *runWriter) pack() bool {
	records := w.pending[w.block+blockHeader:]
	if w.skipped--; w.skipped >= 0 || len(records) > maxPacked {
		return false
	}
	if w.packed = s2.EncodeSnappy(w.packed[:cap(w.packed)], records); len(w.packed) > len(records)*3/4 {
		w.skipped = skipPacking
		return false
	}
	w.pending = append(w.pending[:w.block+blockHeader], w.packed...)
	return true
}

func (w *runWriter) flush() {
	if w.err == nil {
		w.err = w.spool.append(w.pending)
	}
	if w.spool.file != nil {
		w.stats.SpilledRecords += w.records
		w.stats.SpilledBytes += int64(len(w.pending))
	}
	w.pending, w.records = w.memory, 0
}

// addSegment writes records, through combine if there is one, as a partition's segment.
func (w *runWriter) addSegment(partition int, records Records, combine CombineFunc) error {
	if combine == nil {
		for key, values, ok := records.next(); ok && w.err == nil; key, values, ok = records.next() {
			w.add(key, values)
		}
	} else if err := combine(records, w.addValue); err != nil {
		return err
	}
	if w.block >= 0 {
		w.closeBlock()
	}
	if w.offset() > w.start {
		w.run.extents = append(w.run.extents, extent{uint32(partition), uint32(w.widest), w.offset(), w.added})
	}
	w.start, w.added, w.widest = w.offset(), 0, 0
	return w.err
}

func (w *runWriter) finish() (run, error) {
	w.flush()
	w.run.extents = slices.Clone(w.run.extents) // without the room that appending left
	return w.run, w.err
}
