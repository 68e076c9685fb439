package seqfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	mr "github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/mrtest"
	"github.com/bobbin-mr/bobbin/mapreduce/seqfile"
)

const compress = "mapreduce.output.fileoutputformat.compress"

// write has a job write records. Try checks that each run gives the same bytes.
func write[K, V any](t *testing.T, settings map[string]any, records ...seqfile.Record[K, V]) string {
	t.Helper()
	job := mr.Define("write", mr.Map(mr.Lines(), func(_ mr.Line, out *mr.Emitter[K, V]) error {
		for _, r := range records {
			out.Emit(r.Key, r.Value)
		}
		return nil
	}).To(seqfile.Output[K, V]()))
	result, err := mrtest.Try(t.Context(), job, mrtest.Case{Inputs: []string{"go"}, Settings: settings})
	testkit.Must(t, err)
	return result.Text()
}

// read returns the files' records in order, as text.
func read[K, V any](t *testing.T, format mr.Format[seqfile.Record[K, V]], files ...string) (string, error) {
	job := mr.Define("read", mr.Reduce(mr.Map(format, func(r seqfile.Record[K, V], out *mr.Emitter[mr.None, string]) error {
		out.Emit(mr.None{}, fmt.Sprintf("%v=%v", r.Key, r.Value))
		return nil
	}), mr.Identity))
	result, err := mrtest.Try(t.Context(), job, mrtest.Case{Inputs: files, Settings: map[string]any{"mapred.max.split.size": 30_000}})
	return result.Text(), err
}

func TestSplitsInEachMode(t *testing.T) {
	var records []seqfile.Record[int, string]
	var want strings.Builder
	for i := range 8000 {
		records = append(records, seqfile.Record[int, string]{i, fmt.Sprint(i * i * i)})
		fmt.Fprintf(&want, "%d=%d\n", i, i*i*i)
	}
	for mode, flags := range map[string]string{"NONE": "Text\x00\x00", "RECORD": "Text\x01\x00", "BLOCK": "Text\x01\x01"} {
		settings := map[string]any{compress: true, compress + ".codec": "snappy", compress + ".type": mode, "io.seqfile.compress.blocksize": 9000}
		file := write(t, settings, records...)
		testkit.Equal(t, strings.Contains(file[:100], flags), true)
		got, err := read(t, seqfile.Input[int64, string](), write[int, string](t, settings), file, "")
		testkit.Must(t, err)
		testkit.Equal(t, got, want.String())
		_, err = read(t, seqfile.Input[int64, string](), file[:len(file)-1])
		testkit.Fails(t, err, "1.txt at", "byte offset", "cut short")
	}
}

func roundTrip[K, V any](t *testing.T, key K, value V, text string) {
	t.Helper()
	file := write(t, nil, seqfile.Record[K, V]{key, value})
	got, err := read(t, seqfile.Input[K, V](), file)
	testkit.Must(t, err)
	testkit.Equal(t, got, fmt.Sprintf("%v=%v\n", key, value))
	got, err = read(t, seqfile.AsText(), file)
	testkit.Must(t, err)
	testkit.Equal(t, got, text+"\n")
}

func TestEachType(t *testing.T) {
	type name string
	roundTrip(t, name("纺织"), []byte{0, 255}, "纺织=00 ff")
	roundTrip(t, int32(-5), float32(0.1), "-5=0.1")
	roundTrip(t, seqfile.VInt(-300), seqfile.VLong(1<<40), "-300=1099511627776")
	roundTrip(t, true, 1e7, "true=1.0E7")
	roundTrip(t, mr.None{}, mr.None{}, "(null)=(null)")
}

func TestOtherTypesAreRefused(t *testing.T) {
	file := write(t, nil, seqfile.Record[string, int32]{"a", 1})
	_, err := read(t, seqfile.Input[string, int64](), file)
	testkit.Fails(t, err, "1.txt", "values are org.apache.hadoop.io.IntWritable", "as int64; use int32")
	_, err = read(t, seqfile.Input[string, int32](), strings.Replace(file, "IntWritable", "MapWritable", 1))
	testkit.Fails(t, err, "as int32", `"org.apache.hadoop.io.MapWritable" cannot be read`)
	_, err = read(t, seqfile.Input[string, int32](), strings.Replace(file, "\x02\x01a", "\x02\x05a", 1))
	testkit.Fails(t, err, "are no org.apache.hadoop.io.Text")
	_, err = read(t, seqfile.Input[string, int32](), "plain text")
	testkit.Fails(t, err, "not a SequenceFile")
	testkit.Fails(t, seqfile.Output[string, []int]().Err, "cannot hold a []int")
}
