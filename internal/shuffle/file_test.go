package shuffle

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestExportedPartitionsImportWholeOrNotAtAll(t *testing.T) {
	const partitions = 3
	output, memory := newOutput(t.TempDir(), 1<<30), make([]byte, MinMemory)
	defer output.store.Close()
	defer output.Release()
	sorter := NewCollator(NewSorter(t.Context(), SorterConfig{Memory: memory, Output: output, Partitions: partitions, Partition: partitioner(2)}), 0)
	for i := range 30_000 {
		testkit.Must(t, sorter.Add([]string{strconv.Itoa(i)}, []string{""}))
	}
	testkit.Must(t, sorter.Flush())
	var file bytes.Buffer
	_, err := output.Export(&file, partitions)
	testkit.Must(t, err)

	keys := func(segments []Segment) (keys []string) {
		for _, span := range Spans(segments, 1, nil) {
			merge := NewMerge(t.Context(), segments, span, memory)
			for key := range NewGroups(merge, nil).All {
				keys = append(keys, string(key))
			}
		}
		return keys
	}
	for p := range partitions {
		reader, err := OpenPartition(bytes.NewReader(file.Bytes()), int64(file.Len()), p)
		testkit.Must(t, err)
		data, err := io.ReadAll(reader)
		testkit.Must(t, err)
		into := output.store.NewOutput()
		segments, err := into.Import(bytes.NewReader(data), p)
		testkit.Must(t, err)
		testkit.Equal(t, keys(segments), keys(output.Segments(p)))
		for at := 0; at < len(data); at += 1 + at/3 {
			flipped := bytes.Clone(data)
			flipped[at] ^= 0x40
			for _, bad := range [][]byte{flipped, data[:at]} {
				if _, err := into.Import(bytes.NewReader(bad), p); !errors.As(err, new(SourceError)) {
					t.Fatalf("damage at %d of partition %d gave %v", at, p, err)
				}
			}
		}
		into.Release()
	}
	for _, partition := range []int{-1, partitions} {
		_, err = OpenPartition(bytes.NewReader(file.Bytes()), int64(file.Len()), partition)
		testkit.Fails(t, err, "damaged")
	}
}
