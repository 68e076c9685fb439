package tera

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"iter"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/bobbin-mr/bobbin/mapreduce"
)

var rows = mapreduce.NewFlag("teragen.rows", "", "the `number` of records, which may end in k, m, b or t")

// Gen writes the records of the sort benchmark's gensort, as Hadoop's teragen does.
var Gen = mapreduce.Define("teragen", mapreduce.MapSplit(mapreduce.Range(size), generate).To(raw[[]byte]()),
	mapreduce.About("Makes records of 100 bytes for terasort.\nmapreduce.job.maps sets the number of files: by default one for each GB, and at least two."),
	rows, mapreduce.Arguments("ROWS OUT"), mapreduce.Check(func(settings *mapreduce.Settings) error {
		_, _, err := size(settings)
		return err
	}))

func size(settings *mapreduce.Settings) (n int64, splits int, err error) {
	text, unit := rows.Get(settings), int64(1)
	for i, suffix := range []string{"k", "m", "b", "t"} {
		if digits, ok := strings.CutSuffix(strings.ToLower(rows.Get(settings)), suffix); ok {
			text, unit = digits, int64(math.Pow10(3*i+3))
		}
	}
	if n, err = strconv.ParseInt(text, 10, 64); err != nil || n < 0 || n > math.MaxInt64/recordSize/unit {
		return 0, 0, fmt.Errorf("ROWS is a whole number such as 1000 or 10m, and not %q", rows.Get(settings))
	}
	if n *= unit; settings.Get("mapreduce.job.maps") == "auto" {
		splits = int(max(2, (n*recordSize+1e9-1)/1e9))
	}
	return n, splits, nil
}

func generate(task *mapreduce.Task, numbers iter.Seq[int64], out *mapreduce.Emitter[[]byte, mapreduce.None]) error {
	const hex = "0123456789ABCDEF"
	record := []byte(strings.Repeat("0", recordSize))
	copy(record[44:], "\x88\x99\xaa\xbb")
	copy(record[96:], "\xcc\xdd\xee\xff")
	var x uint128
	checksum, started := int64(0), false
	for row := range numbers {
		if !started {
			x, started = stateAfter(uint64(row)), true
		}
		x = x.times(multiplier).plus(increment)
		binary.BigEndian.PutUint64(record, x.hi)
		binary.BigEndian.PutUint32(record[8:], uint32(x.lo>>48)<<16|0x0011)
		for i := range 16 {
			record[43-i] = hex[row>>(4*i)&15]
		}
		for i := range 12 {
			binary.BigEndian.PutUint32(record[92-4*i:], uint32(hex[x.lo>>(4*i)&15])*0x01010101)
		}
		checksum += int64(crc32.ChecksumIEEE(record))
		out.Emit(record, mapreduce.None{})
	}
	task.Count("org.apache.hadoop.examples.terasort.TeraGen$Counters", "CHECKSUM", checksum)
	return nil
}

// The random numbers are those of x = x*multiplier + increment, from 0, modulo 2^128.
var multiplier, increment = uint128{0x2360ed051fc65da4, 0x4385df649fccf645}, uint128{0x4a696d4772617952, 0x4950202020202001}

// stateAfter takes any number of steps at once: two of one step are a step of the same form.
func stateAfter(steps uint64) (x uint128) {
	for a, c := multiplier, increment; steps > 0; steps, a, c = steps/2, a.times(a), c.times(a).plus(c) {
		if steps%2 == 1 {
			x = x.times(a).plus(c)
		}
	}
	return x
}

type uint128 struct{ hi, lo uint64 }

func (a uint128) times(b uint128) uint128 {
	hi, lo := bits.Mul64(a.lo, b.lo)
	return uint128{hi + a.hi*b.lo + a.lo*b.hi, lo}
}

func (a uint128) plus(b uint128) uint128 {
	lo, carry := bits.Add64(a.lo, b.lo, 0)
	return uint128{a.hi + b.hi + carry, lo}
}
