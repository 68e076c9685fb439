package shuffle

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

type record struct{ Key, Value string }

func newOutput(dir string, memory int64) *Output {
	return NewStore(memory, func() (*os.File, error) { return storage.CreateScratch(dir) }, func(err error) error { return err }).NewOutput()
}

// drawKeys makes keys that tie, share long prefixes, end in zeros and sometimes outgrow the memory.
func drawKeys(t *rapid.T) []string {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	alphabet := rapid.SampledFrom([]string{"\x00", "\x00\x01\xff", "ab", "etaoinshrdlu"}).Draw(t, "alphabet")
	prefix := strings.Repeat("p", rapid.SampledFrom([]int{0, 6, 7, 8, 14, 60, 300}).Draw(t, "prefix"))
	longest := rapid.IntRange(1, 24).Draw(t, "longest")
	keys := make([]string, rapid.SampledFrom([]int{0, 1, 30, 2000, 40_000}).Draw(t, "count"))
	for i := range keys {
		key := []byte(prefix[:len(prefix)*random.IntN(2)])
		for range random.IntN(longest + 1) {
			key = append(key, alphabet[random.IntN(len(alphabet))])
		}
		if keys[i] = string(key); random.IntN(30_000) == 0 {
			keys[i] += strings.Repeat("h", MinMemory)
		}
	}
	if order := rapid.SampledFrom([]string{"random", "random", "rising", "falling", "strictly falling"}).Draw(t, "order"); order != "random" {
		if slices.Sort(keys); order == "strictly falling" {
			keys = slices.Compact(keys)
		}
		if order != "rising" {
			slices.Reverse(keys)
		}
	}
	return keys
}

func partitioner(n int) func([]byte) int {
	return func(key []byte) int { return int(crc32.ChecksumIEEE(key)) % n }
}

// readAll reads a partition as a reducer would: narrowed, and span by span.
func readAll(t *rapid.T, output *Output, partition int, memory []byte) (records []record) {
	narrowed := output.store.NewOutput()
	defer narrowed.Release()
	limit := rapid.IntRange(2, 8).Draw(t, "fan-in")
	segments, err := narrowed.Narrow(t.Context(), output.Segments(partition), limit*minReadBuffer, nil, memory)
	if err != nil || len(segments) > limit {
		t.Fatalf("%d segments, want up to %d: %v", len(segments), limit, err)
	}
	for _, span := range Spans(segments, blockSize, nil) {
		merge := NewMerge(t.Context(), segments, span, memory)
		for key, value := range NewGroups(merge, nil).All {
			records = append(records, record{string(key), string(value)})
		}
		testkit.Must(t, merge.Err())
	}
	return records
}

func TestSorterIsAStableSort(t *testing.T) {
	dir, memory := t.TempDir(), make([]byte, MinMemory)
	testkit.Property(t, func(t *rapid.T) {
		output := newOutput(dir, rapid.SampledFrom([]int64{0, chunkSize, 1 << 30}).Draw(t, "memory for runs"))
		defer output.store.Close()
		defer output.Release()
		partitions, flushEvery := rapid.IntRange(1, 3).Draw(t, "partitions"), rapid.SampledFrom([]int{41, 700, 1 << 30}).Draw(t, "flush every")
		sorter := NewCollator(NewSorter(t.Context(), SorterConfig{Memory: memory, Output: output, Partitions: partitions, Partition: partitioner(partitions)}),
			rapid.Int64Range(0, 1<<20).Draw(t, "size"))
		longest := rapid.SampledFrom([]int{0, 3, 140, 3 * maxGrant}).Draw(t, "longest padding")
		alike := rapid.SampledFrom([]int{0, 5, 3000}).Draw(t, "equal short values in a row")
		want := make([][]record, partitions)
		i := 0
		for keys := range slices.Chunk(drawKeys(t), rapid.IntRange(1, Batch).Draw(t, "batch")) {
			var values []string
			for _, key := range keys {
				value := strconv.Itoa(i)
				if i++; alike > 0 && i%997 != 0 {
					value = []string{"", "\x00", "\x00\x00", "\x01\x00", "abc", "abcd"}[i/alike%6]
				} else if i%7 == 0 { // which makes some empty
					value = strings.Repeat("v", i*i%(longest+1))
				}
				p := partitioner(partitions)([]byte(key))
				want[p], values = append(want[p], record{key, value}), append(values, value)
			}
			if testkit.Must(t, sorter.Add(keys, values)); i%flushEvery < len(keys) {
				testkit.Must(t, sorter.Flush())
			}
		}
		testkit.Must(t, sorter.Flush())
		for p := range want {
			slices.SortStableFunc(want[p], func(a, b record) int { return cmp.Compare(a.Key, b.Key) })
			if got := readAll(t, output, p, memory); !slices.Equal(got, want[p]) {
				testkit.Equal(t, got, want[p])
			}
		}
	})
}

func TestRepeatedKeysAndValuesAreStoredOnce(t *testing.T) {
	output := newOutput(t.TempDir(), 1<<30)
	defer output.store.Close()
	defer output.Release()
	collator := NewCollator(NewSorter(t.Context(), SorterConfig{Memory: make([]byte, MinMemory), Output: output, Partitions: 1}), 0)
	const records = 100_000 // whose keys would fill the memory many times
	for i := range records {
		testkit.Must(t, collator.Add([]string{strings.Repeat("k", 100+i%3)}, []string{"v"}))
	}
	testkit.Must(t, collator.Close())
	if runs := len(output.Segments(0)); runs != 1 || output.Size() > records/20 {
		t.Errorf("%d runs of %d bytes in all", runs, output.Size())
	}
}

func TestTableSumsAsAMapDoes(t *testing.T) {
	dir, memory := t.TempDir(), make([]byte, MinMemory)
	testkit.Property(t, func(t *rapid.T) {
		output := newOutput(dir, 1<<30)
		defer output.store.Close()
		defer output.Release()
		sorter := NewSorter(t.Context(), SorterConfig{Memory: memory, Output: output, Partitions: 1})
		table := NewTable(sorter, TableConfig[uint64]{
			Combine: func(a, b uint64) uint64 { return a + b }, MaxEncoded: binary.MaxVarintLen64,
			Encode:    func(b []byte, v *uint64) []byte { return binary.AppendUvarint(b, *v) },
			InputSize: rapid.Int64Range(0, 1<<20).Draw(t, "size"),
		})
		want := map[string]uint64{}
		for keys := range slices.Chunk(drawKeys(t), rapid.IntRange(1, Batch).Draw(t, "batch")) {
			values := make([]uint64, len(keys))
			for i, key := range keys {
				values[i] = 1 << (len(want) % 64)
				want[key] += values[i]
			}
			testkit.Must(t, table.Add(keys, values))
		}
		testkit.Must(t, table.Close())
		got, records := map[string]uint64{}, readAll(t, output, 0, memory)
		for _, r := range records {
			value, _ := binary.Uvarint([]byte(r.Value))
			got[r.Key] += value
		}
		if !maps.Equal(got, want) {
			testkit.Equal(t, got, want)
		}
		testkit.Equal(t, table.Drained, int64(len(records)))
		if len(want) < minSlots/2 && output.Size() < MinMemory/8 {
			testkit.Equal(t, len(records), len(want)) // all fit, so no key may be there twice
		}
	})
}

func spilledRun(t *testing.T) (*Output, []byte) {
	output, memory := newOutput(t.TempDir(), 0), make([]byte, MinMemory)
	t.Cleanup(output.Release)
	sorter := NewCollator(NewSorter(t.Context(), SorterConfig{Memory: memory, Output: output, Partitions: 1}), 0)
	for i := range 5000 {
		testkit.Must(t, sorter.Add([]string{strconv.Itoa(i)}, []string{strings.Repeat("v", 100)}))
	}
	testkit.Must(t, sorter.Flush())
	testkit.Equal(t, output.SpilledRecords, 5000)
	return output, memory
}

func drain(merge *Merge) error {
	for _, _, ok := merge.next(); ok; {
		_, _, ok = merge.next()
	}
	return merge.Err()
}

func TestDamagedSpillIsCaught(t *testing.T) {
	output, memory := spilledRun(t)
	file := output.levels[0].spool.file
	for _, offset := range []int64{0, 1, 2, 3, 4, 5, 9, 10, 20_000, output.Size() - 1} {
		flip := func() {
			b := make([]byte, 1)
			_, readErr := file.ReadAt(b, offset)
			_, writeErr := file.WriteAt([]byte{b[0] ^ 0x10}, offset)
			testkit.Must(t, errors.Join(readErr, writeErr))
		}
		flip()
		if err := drain(NewMerge(t.Context(), output.Segments(0), Span{}, memory)); !errors.Is(err, ErrDamaged) {
			t.Errorf("a flipped bit at %d gave %v", offset, err)
		}
		flip()
	}
	testkit.Must(t, drain(NewMerge(t.Context(), output.Segments(0), Span{}, memory)))
}

func TestMergeStopsWithItsContext(t *testing.T) {
	output, memory := spilledRun(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	testkit.Fails(t, drain(NewMerge(ctx, output.Segments(0), Span{}, memory)), "canceled")
}
