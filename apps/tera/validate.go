package tera

import (
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"math/big"

	"github.com/bobbin-mr/bobbin/jobclient"
	"github.com/bobbin-mr/bobbin/mapreduce"
)

// Validate writes the sum of the records' checksums, which should be teragen's, and where they are out of order.
var Validate = mapreduce.Define("teravalidate",
	mapreduce.ReducePartition(mapreduce.MapSplit(mapreduce.FixedLength(recordSize), inspect), conclude),
	mapreduce.About("Checks that what terasort has written is in order."),
	mapreduce.Fixed("mapreduce.job.reduces", 1), mapreduce.Arguments("IN OUT"),
	mapreduce.Report(func(_ io.Writer, _ *mapreduce.Settings, counters jobclient.Counters) error {
		if n := counters.Get("teravalidate", "misorders"); n > 0 {
			return fmt.Errorf("records out of order: %d; the report has the first of them", n)
		}
		return nil
	}))

// A place puts the splits in the order of the input.
type place struct {
	File   string
	Offset int64
}

// A finding is what one split holds.
type finding struct {
	First, Last string
	Checksum    uint64
	Misorder    string
}

func inspect(task *mapreduce.Task, records iter.Seq[string], out *mapreduce.Emitter[place, finding]) error {
	var f finding
	copied := make([]byte, recordSize)
	for record := range records {
		key := record[:keySize]
		if f.First == "" {
			f.First = key
		}
		if key < f.Last {
			if task.Count("teravalidate", "misorders", 1); f.Misorder == "" {
				f.Misorder = fmt.Sprintf("misorder in %s between % x and % x", task.InputFile(), f.Last, key)
			}
		}
		f.Last, f.Checksum = key, f.Checksum+uint64(crc32.ChecksumIEEE(append(copied[:0], record...)))
	}
	if f.First != "" {
		out.Emit(place{task.InputFile(), task.InputOffset()}, f)
	}
	return nil
}

func conclude(task *mapreduce.Task, splits iter.Seq[mapreduce.Group[place, finding]], out *mapreduce.Emitter[string, string]) error {
	var checksum big.Int
	var faults []string
	var before place
	var last string
	for split := range splits {
		for f := range split.Values() {
			if f.First < last {
				task.Count("teravalidate", "misorders", 1)
				faults = append(faults, fmt.Sprintf("bad key partitioning: %s at %d ends with % x, and %s at %d starts with % x",
					before.File, before.Offset, last, split.Key.File, split.Key.Offset, f.First))
			}
			if f.Misorder != "" {
				faults = append(faults, f.Misorder)
			}
			checksum.Add(&checksum, new(big.Int).SetUint64(f.Checksum))
			before, last = split.Key, f.Last
		}
	}
	out.Emit("checksum", checksum.Text(16))
	for _, fault := range faults {
		out.Emit("error", fault)
	}
	return nil
}
