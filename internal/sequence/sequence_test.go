package sequence

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/compress"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func file(t testkit.T, mode, codec string, blockSize int, records [][2]string) []byte {
	h := Header{KeyClass: ClassPrefix + "Text", ValueClass: ClassPrefix + "IntWritable", Blocks: mode == "block"}
	if mode != "none" {
		h.Codec, _ = compress.Named(codec)
	}
	var out bytes.Buffer
	w := newWriter(&out, h, blockSize)
	for _, r := range records {
		testkit.Must(t, w.Write([]byte(r[0]), []byte(r[1])))
	}
	testkit.Must(t, w.Close())
	return out.Bytes()
}

func read(data []byte, start, end int64) (records [][2]string, _ error) {
	in := bufio.NewReaderSize(bytes.NewReader(data), 64)
	h, err := ReadHeader(in)
	if err != nil {
		return nil, err
	}
	if start > 0 {
		in.Reset(bytes.NewReader(data[start:]))
	}
	r := NewReader(in, h, start, end)
	for r.Next() {
		records = append(records, [2]string{string(r.Key), string(r.Value)})
	}
	return records, r.Err()
}

var modes = []string{"none", "record", "block"}

func TestEachRecordFallsToOneSplit(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		var want, got [][2]string
		for i, size := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 300, 60_000}), 0, 12).Draw(t, "sizes") {
			want = append(want, [2]string{strings.Repeat("\xff", size), strings.Repeat(fmt.Sprint(i), size%7)})
		}
		data := file(t, rapid.SampledFrom(modes).Draw(t, "mode"), rapid.SampledFrom([]string{"snappy", "lz4", "deflate"}).Draw(t, "codec"), 300, want)
		h, err := ReadHeader(bufio.NewReader(bytes.NewReader(data)))
		testkit.Must(t, err)
		for start := 0; start < len(data); {
			// Cuts fall in the header, and on every side of a sync.
			step := rapid.IntRange(1, 30).Draw(t, "step")
			if next := bytes.Index(data[start:], h.sync[:]); step%3 == 0 {
				step = max(1, next+rapid.IntRange(-2, 21).Draw(t, "past"))
			} else if step > 20 {
				step *= 3000
			}
			records, err := read(data, int64(start), int64(start+step))
			testkit.Must(t, err)
			got, start = append(got, records...), start+step
		}
		testkit.Equal(t, got, want)
	})
}

func TestHadoopsBytes(t *testing.T) {
	for v, want := range map[int64]string{127: "7f", 128: "8f80", 300: "8e012c", 65536: "8d010000", -1: "ff", -112: "90", -113: "8770", -257: "860100",
		math.MaxInt64: "887fffffffffffffff", math.MinInt64: "807fffffffffffffff"} {
		b := appendVInt(nil, v)
		back, size := readVInt(b)
		testkit.Equal(t, fmt.Sprint(hex.EncodeToString(b), back, size), fmt.Sprint(want, v, len(b)))
	}
	data := file(t, "none", "", 0, [][2]string{{"\x01a", "\x00\x00\x00\x01"}})
	const header = "SEQ\x06\x19org.apache.hadoop.io.Text\x20org.apache.hadoop.io.IntWritable\x00\x00\x00\x00\x00\x00"
	testkit.Equal(t, string(data[:len(header)]), header)
	testkit.Equal(t, hex.EncodeToString(data[len(header)+markerSize:]), "0000000600000002016100000001")
}

func TestACutWithinARecordIsAnError(t *testing.T) {
	for _, mode := range modes {
		data, empty := file(t, mode, "gzip", 100, [][2]string{{"key", "value"}}), file(t, mode, "gzip", 100, nil)
		for n := 1; n <= len(data); n++ {
			if _, err := read(data[:n], 0, math.MaxInt64); (err == nil) != (n == len(empty) || n == len(data)) {
				t.Errorf("%s, cut to %d of %d bytes: %v", mode, n, len(data), err)
			}
		}
	}
}

func TestBadFiles(t *testing.T) {
	plain, blocks := string(file(t, "none", "", 0, nil)), string(file(t, "block", "snappy", 0, nil))
	sync := escape + blocks[len(blocks)-markerSize:]
	for _, c := range [][2]string{
		{"PAR1....", `not a SequenceFile: it starts with "PAR1"`},
		{"SEQ\x05....", "version 5"},
		{Magic + "\x8c\x7f\xff\xff\xff", "a length of 2147483647"},
		{Magic + "\x01k\x01v\x01\x00\x08LzoCodec", `the codec "LzoCodec" is not supported`},
		{plain + "\x7f\xff\xff\xff", "a length of 2147483647"},
		{plain + "\x3f\xff\xff\xff\x00\x00\x00\x01k", "cut short"},
		{plain + "\x00\x00\x00\x01\x00\x00\x00\x02kv", "a length of 2, where 1 is the most"},
		{plain + escape + "another marker..", "not the header's"},
		{blocks + "\x00\x00\x00\x00", "does not start with a sync"},
		{blocks + sync + "\x7f\x00\x00\x00\x00", "do not add up"},
	} {
		_, err := read([]byte(c[0]), 0, math.MaxInt64)
		testkit.Fails(t, err, c[1])
	}
}

func TestAFileWithinAFile(t *testing.T) {
	big := [2]string{"key", strings.Repeat("v", syncInterval)}
	inner := [2]string{"inner", string(file(t, "none", "", 0, [][2]string{big, big}))}
	records, err := read(file(t, "none", "", 0, [][2]string{inner}), 200, math.MaxInt64)
	testkit.Must(t, err)
	testkit.Equal(t, len(records), 0)

	w := newWriter(new(bytes.Buffer), Header{}, 0)
	testkit.Must(t, w.Write([]byte(big[0]), []byte(big[1])))
	testkit.Fails(t, w.Write(nil, []byte(inner[1])), "holds a SequenceFile")
}

func FuzzReader(f *testing.F) {
	for _, mode := range modes {
		f.Add(file(f, mode, "snappy", 3, [][2]string{{"\x01a", "\x00\x00\x00\x01"}, {"\x00", "\x8f\x80"}}), uint8(0))
	}
	f.Fuzz(func(t *testing.T, data []byte, cut uint8) {
		records, err := read(data, 0, math.MaxInt64)
		if end := min(int64(cut)+1, int64(len(data))); err == nil {
			first, err := read(data, 0, end)
			testkit.Must(t, err)
			testkit.Equal(t, first, records[:len(first)])
			_, _ = read(data, end, math.MaxInt64) // which may find a sync within a record
		}
		for _, w := range Writables {
			_, _ = w.printer()(nil, data)
		}
	})
}
