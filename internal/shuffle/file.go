package shuffle

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// On a cluster, a map task's Output becomes a file from which each partition can
// be served as one range of bytes, by a process that understands none of it:
//
//	file:       partition... | offset of each, and of their end (8 each) | their number (4) | version (1)
//	partition:  number of segments | segment... | CRC-32C of all that (4)
//	segment:    size | records | size of its largest block | number of marks | (offset in the segment | key length | key)... | blocks
//
// Numbers with no width are uvarints.
const fileTrailer = 5

// Export writes the output as such a file. It returns a digest of the records,
// which a rerun of a deterministic task repeats.
func (o *Output) Export(to io.Writer, partitions int) (digest uint32, err error) {
	buffered, hash := bufio.NewWriterSize(to, writeBuffer), crc32.New(castagnoli)
	var offset uint64
	write := func(b []byte) { // a failure waits in the buffer, for Flush
		hash.Write(b)
		n, _ := buffered.Write(b)
		offset += uint64(n)
	}
	var offsets, header []byte
	piece := make([]byte, maxReadBuffer)
	for p := range partitions {
		offsets = binary.LittleEndian.AppendUint64(offsets, offset)
		segments := o.Segments(p)
		hash.Reset()
		write(binary.AppendUvarint(header[:0], uint64(len(segments))))
		for _, s := range segments {
			header = s.appendHeader(header[:0])
			write(header)
			for at := s.start; at < s.end; at += maxReadBuffer {
				b := piece[:min(maxReadBuffer, s.end-at)]
				if err := s.spool.read(b, at); err != nil {
					return 0, err
				}
				write(b)
			}
		}
		sum := binary.LittleEndian.AppendUint32(nil, hash.Sum32())
		digest = crc32.Update(digest, crc32.IEEETable, sum)
		write(sum)
	}
	offsets = binary.LittleEndian.AppendUint64(offsets, offset)
	write(append(binary.LittleEndian.AppendUint32(offsets, uint32(partitions)), formatVersion))
	return digest, buffered.Flush()
}

func (s Segment) appendHeader(b []byte) []byte {
	for _, n := range []int64{s.Size(), s.records, int64(s.widest), int64(len(s.marks))} {
		b = binary.AppendUvarint(b, uint64(n))
	}
	for _, m := range s.marks {
		b = append(binary.AppendUvarint(binary.AppendUvarint(b, uint64(m.offset-s.start)), uint64(len(m.key))), m.key...)
	}
	return b
}

var errBadFile = errors.New("the map's output is damaged")

// OpenPartition returns one partition's bytes, for Import. It trusts nothing in the file.
func OpenPartition(file io.ReaderAt, size int64, partition int) (io.Reader, error) {
	var b [16]byte
	if _, err := file.ReadAt(b[:fileTrailer], size-fileTrailer); err != nil || b[4] != formatVersion {
		return nil, errBadFile
	}
	partitions := int64(binary.LittleEndian.Uint32(b[:]))
	table := size - fileTrailer - 8*(partitions+1)
	if table < 0 || partition < 0 || int64(partition) >= partitions {
		return nil, errBadFile
	}
	if _, err := file.ReadAt(b[:], table+8*int64(partition)); err != nil {
		return nil, err
	}
	start, end := binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:])
	if start > end || end > uint64(table) {
		return nil, errBadFile
	}
	return io.NewSectionReader(file, int64(start), int64(end-start)), nil
}

// Checked reads a partition's bytes, and fails at their end unless their checksum is right.
func Checked(partition io.Reader) io.Reader { return &checked{Reader: partition} }

type checked struct {
	io.Reader
	sum uint32
}

var errChecksum = errors.New("the map's output fails its checksum")

func (c *checked) Read(p []byte) (int, error) {
	const residue = 0x48674bc7 // the CRC-32C of any bytes that end in their own
	n, err := c.Reader.Read(p)
	if c.sum = crc32.Update(c.sum, castagnoli, p[:n]); errors.Is(err, io.EOF) && c.sum != residue {
		err = errChecksum
	}
	return n, err
}

// A SourceError is a failure of what Import read from, and not of where it wrote.
type SourceError struct{ Err error }

func (e SourceError) Error() string { return e.Err.Error() }
func (e SourceError) Unwrap() error { return e.Err }

// An importer reads a partition, and sums what it reads. After a failure it yields zeros.
type importer struct {
	*bufio.Reader
	sum uint32
	err error
}

func (r *importer) read(b []byte) []byte {
	if r.err == nil {
		_, r.err = io.ReadFull(r.Reader, b)
		r.sum = crc32.Update(r.sum, castagnoli, b)
	}
	return b
}

func (r *importer) number(most uint64) int64 {
	b, _ := r.Peek(binary.MaxVarintLen64) // which is short near the end
	n, size := binary.Uvarint(b)
	if r.read(make([]byte, max(size, 1))); r.err == nil && (size <= 0 || n > most) {
		r.err = errBadFile
	}
	if r.err != nil {
		return 0
	}
	return int64(n)
}

// Import adds to o the segments that a partition's bytes hold, and returns them.
func (o *Output) Import(from io.Reader, partition int) (segments []Segment, err error) {
	r, to := &importer{Reader: bufio.NewReader(&sticky{Reader: from})}, &o.level(0).spool
	var piece []byte
	for n := r.number(1 << 20); n > 0 && r.err == nil; n-- {
		s := Segment{spool: to, partition: partition, start: to.size}
		s.end = s.start + r.number(1<<50)
		s.records = r.number(1 << 50)
		s.widest = int(r.number(uint64(s.Size())))
		for marks := r.number(1 << 24); marks > 0 && r.err == nil; marks-- {
			offset := s.start + r.number(uint64(s.Size()))
			s.marks = append(s.marks, mark{string(r.read(make([]byte, r.number(maxMarkKey)))), offset})
		}
		for to.size < s.end && r.err == nil {
			size := int(min(s.end-to.size, writeBuffer))
			if len(piece) < size {
				piece = make([]byte, size)
			}
			if err := to.append(r.read(piece[:size])); err != nil {
				return nil, err
			}
		}
		segments = append(segments, s)
	}
	if sum := r.sum; binary.LittleEndian.Uint32(r.read(make([]byte, 4))) != sum && r.err == nil {
		r.err = errChecksum
	}
	if r.err != nil {
		return nil, SourceError{fmt.Errorf("reading partition %d: %w", partition, r.err)}
	}
	return segments, nil
}

// sticky repeats a reader's error, which Peek would swallow.
type sticky struct {
	io.Reader
	err error
}

func (s *sticky) Read(p []byte) (n int, _ error) {
	if s.err == nil {
		n, s.err = s.Reader.Read(p)
	}
	return n, s.err
}
