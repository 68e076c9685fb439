package shuffle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func appendSum(b, of []byte) []byte {
	return binary.LittleEndian.AppendUint32(b, crc32.Checksum(of, castagnoli))
}

// partitionOf makes a segment of each block of records, with every checksum right.
func partitionOf(marks []mark, blocks ...[]byte) []byte {
	b := binary.AppendUvarint(nil, uint64(len(blocks)))
	for _, records := range blocks {
		size := blockHeader + len(records)
		b = Segment{end: int64(size), widest: size, marks: marks}.appendHeader(b)
		b = binary.LittleEndian.AppendUint32(append(b, formatVersion), uint32(len(records)))
		b = append(appendSum(b, records), records...)
	}
	return appendSum(b, b)
}

// importAndMerge returns all of a partition's records, having also merged it span by span.
func importAndMerge(t *testing.T, dir string, partition, memory []byte) (records []record, err error) {
	output := newOutput(dir, 1<<30)
	defer output.store.Close()
	defer output.Release()
	segments, err := output.Import(bytes.NewReader(partition), 0)
	if output.Size() > int64(len(partition))+writeBuffer || err != nil && !errors.As(err, new(SourceError)) {
		t.Fatalf("%d bytes became %d: %v", len(partition), output.Size(), err)
	} else if err != nil {
		return nil, err
	}
	segments = segments[:fanIn(segments, len(memory))]
	spans := Spans(segments, 1, nil)
	for _, s := range segments {
		for _, m := range s.marks {
			spans = append(spans, Span{from: m.key + "\x00"}, Span{to: m.key})
		}
	}
	for _, span := range append(spans, Span{}) {
		merge := NewMerge(t.Context(), segments, span, memory)
		records = nil
		for key, value := range NewGroups(merge, nil).All {
			records = append(records, record{string(key), string(value)})
		}
		if err = merge.Err(); err != nil && !errors.Is(err, ErrDamaged) {
			t.Fatal(err)
		}
	}
	return records, err
}

func FuzzOpenPartition(f *testing.F) {
	var file bytes.Buffer
	_, err := newOutput(f.TempDir(), 0).Export(&file, 2)
	testkit.Must(f, err)
	f.Add(file.Bytes(), int8(1))
	f.Add(file.Bytes()[9:], int8(0))
	f.Fuzz(func(t *testing.T, file []byte, partition int8) {
		reader, err := OpenPartition(bytes.NewReader(file), int64(len(file)), int(partition))
		if err != nil {
			testkit.Fails(t, err, "damaged")
			return
		}
		got, err := io.ReadAll(reader)
		testkit.Must(t, err)
		trailer := len(file) - fileTrailer
		table := trailer - 8*int(binary.LittleEndian.Uint32(file[trailer:])+1)
		offsets := file[table+8*int(partition) : trailer]
		testkit.Equal(t, got, file[:table:table][binary.LittleEndian.Uint64(offsets):binary.LittleEndian.Uint64(offsets[8:])])
	})
}

func FuzzImport(f *testing.F) {
	dir, memory := f.TempDir(), make([]byte, MinMemory)
	f.Add(partitionOf(nil))
	f.Add(partitionOf([]mark{{"a", 0}, {"b", 3}}, []byte("\x02\x02a\x04v\x00\x03\x04w\x03"), []byte("\x02\x01b\x03")))
	f.Fuzz(func(t *testing.T, data []byte) {
		// With a sum that is right, damage to the headers reaches the merge.
		body := slices.Clip(data[:max(len(data)-4, 0)])
		for _, partition := range [][]byte{data, appendSum(body, body)} {
			records, _ := importAndMerge(t, dir, partition, memory)
			for _, r := range records {
				if !bytes.Contains(partition, []byte(r.Key)) || !bytes.Contains(partition, []byte(r.Value)) {
					t.Fatalf("%q is not in the partition", r)
				}
			}
		}
	})
}

func parseRecords(b []byte) (records []record, ok bool) {
	var last string
	for r := bytes.NewBuffer(b); r.Len() > 0; {
		tag, keyErr := binary.ReadUvarint(r)
		size, sizeErr := binary.ReadUvarint(r)
		key := max(tag, 1) - 1
		if left := uint64(r.Len()); keyErr != nil || sizeErr != nil || key > left || size > left-key {
			return nil, false
		}
		if tag > 0 {
			last = string(r.Next(int(key)))
		}
		for values := bytes.NewBuffer(r.Next(int(size))); size == 0 || values.Len() > 0; {
			times := 1
			if values.Len() > repeatsSize && values.Bytes()[0] == valueRepeats {
				times = int(values.Next(repeatsSize)[1])
			}
			length, err := binary.ReadUvarint(values)
			if err != nil || times == 0 || length < firstLength || length-firstLength > uint64(values.Len()) {
				return nil, false
			}
			records = append(records, slices.Repeat([]record{{last, string(values.Next(int(length - firstLength)))}}, times)...)
		}
	}
	return records, len(b) > 0
}

func FuzzRecordsBehindRightChecksums(f *testing.F) {
	dir, memory := f.TempDir(), make([]byte, MinMemory)
	f.Add([]byte("\x02\x02a\x041\x00\x04\x043\x044\x02\x01c\x03"), []byte("\x00\x01\x03\x02\x02a\x042\x00\x04\x02\x09\x045"))
	f.Add(append(append([]byte{0x81, 1, 1}, make([]byte, 128)...), 3), []byte("\x02\x01b\x03\x02\x01a\x03"))
	for _, bad := range []string{
		"0", "00", "\x80\x80", "\x00\x80", strings.Repeat("\xff", 11), strings.Repeat("\xff", 9) + "\x01\x01", "\x00\x00", "\x00\x01\x01", "\x00\x02\x03\x04", "\x00\x01\x80",
		"\x00\x02\x02\x01", "\x00\x03\x02\x00\x03", "\x00\x05\x02\x01\x02\x01\x03",
	} {
		f.Add([]byte("\x02\x01a\x03"), []byte(bad))
	}
	f.Fuzz(func(t *testing.T, a, b []byte) {
		got, err := importAndMerge(t, dir, partitionOf(nil, a, b), memory)
		first, firstOK := parseRecords(a)
		second, secondOK := parseRecords(b)
		if !firstOK || !secondOK {
			testkit.Fails(t, err, ErrDamaged.Error())
			return
		}
		testkit.Must(t, err)
		var want []record
		for len(first) > 0 && len(second) > 0 {
			if second[0].Key < first[0].Key {
				want, second = append(want, second[0]), second[1:]
			} else {
				want, first = append(want, first[0]), first[1:]
			}
		}
		testkit.Equal(t, got, slices.Concat(want, first, second))
	})
}
