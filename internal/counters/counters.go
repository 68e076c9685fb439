// Package counters names, adds up and prints a job's counters as Hadoop does.
package counters

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Key identifies a counter by Hadoop's internal names.
type Key struct{ Group, Name string }

// The groups of the built-in counters.
const (
	fileSystemGroup = "org.apache.hadoop.mapreduce.FileSystemCounter"
	jobGroup        = "org.apache.hadoop.mapreduce.JobCounter"
	taskGroup       = "org.apache.hadoop.mapreduce.TaskCounter"
	inputGroup      = "org.apache.hadoop.mapreduce.lib.input.FileInputFormatCounter"
	outputGroup     = "org.apache.hadoop.mapreduce.lib.output.FileOutputFormatCounter"
)

var groupTitles = map[string]string{
	fileSystemGroup: "File System Counters",
	jobGroup:        "Job Counters ",
	taskGroup:       "Map-Reduce Framework",
	inputGroup:      "File Input Format Counters ",
	outputGroup:     "File Output Format Counters ",
}

// The built-in counters, in the order in which they print. Their numbers are stored, and so never change.
var (
	FileBytesRead    = builtIn(0, fileSystemGroup, "FILE_BYTES_READ", "FILE: Number of bytes read")
	FileBytesWritten = builtIn(1, fileSystemGroup, "FILE_BYTES_WRITTEN", "FILE: Number of bytes written")
	hdfsBytesRead    = builtIn(30, fileSystemGroup, "HDFS_BYTES_READ", "HDFS: Number of bytes read")
	hdfsBytesWritten = builtIn(31, fileSystemGroup, "HDFS_BYTES_WRITTEN", "HDFS: Number of bytes written")
	s3BytesRead      = builtIn(32, fileSystemGroup, "S3A_BYTES_READ", "S3A: Number of bytes read")
	s3BytesWritten   = builtIn(33, fileSystemGroup, "S3A_BYTES_WRITTEN", "S3A: Number of bytes written")

	FailedMaps      = builtIn(2, jobGroup, "NUM_FAILED_MAPS", "Failed map tasks")
	FailedReduces   = builtIn(3, jobGroup, "NUM_FAILED_REDUCES", "Failed reduce tasks")
	KilledMaps      = builtIn(4, jobGroup, "NUM_KILLED_MAPS", "Killed map tasks")
	KilledReduces   = builtIn(5, jobGroup, "NUM_KILLED_REDUCES", "Killed reduce tasks")
	LaunchedMaps    = builtIn(6, jobGroup, "TOTAL_LAUNCHED_MAPS", "Launched map tasks")
	LaunchedReduces = builtIn(7, jobGroup, "TOTAL_LAUNCHED_REDUCES", "Launched reduce tasks")
	OtherLocalMaps  = builtIn(40, jobGroup, "OTHER_LOCAL_MAPS", "Other local map tasks")
	DataLocalMaps   = builtIn(41, jobGroup, "DATA_LOCAL_MAPS", "Data-local map tasks")
	RackLocalMaps   = builtIn(42, jobGroup, "RACK_LOCAL_MAPS", "Rack-local map tasks")

	MapInputRecords      = builtIn(8, taskGroup, "MAP_INPUT_RECORDS", "Map input records")
	MapOutputRecords     = builtIn(9, taskGroup, "MAP_OUTPUT_RECORDS", "Map output records")
	MapOutputBytes       = builtIn(10, taskGroup, "MAP_OUTPUT_BYTES", "Map output bytes")
	MaterializedBytes    = builtIn(11, taskGroup, "MAP_OUTPUT_MATERIALIZED_BYTES", "Map output materialized bytes")
	CombineInputRecords  = builtIn(12, taskGroup, "COMBINE_INPUT_RECORDS", "Combine input records")
	CombineOutputRecords = builtIn(13, taskGroup, "COMBINE_OUTPUT_RECORDS", "Combine output records")
	ReduceInputGroups    = builtIn(14, taskGroup, "REDUCE_INPUT_GROUPS", "Reduce input groups")
	ShuffleBytes         = builtIn(15, taskGroup, "REDUCE_SHUFFLE_BYTES", "Reduce shuffle bytes")
	ReduceInputRecords   = builtIn(16, taskGroup, "REDUCE_INPUT_RECORDS", "Reduce input records")
	ReduceOutputRecords  = builtIn(17, taskGroup, "REDUCE_OUTPUT_RECORDS", "Reduce output records")
	SpilledRecords       = builtIn(18, taskGroup, "SPILLED_RECORDS", "Spilled Records")
	ShuffledMaps         = builtIn(19, taskGroup, "SHUFFLED_MAPS", "Shuffled Maps ")
	MergedMapOutputs     = builtIn(20, taskGroup, "MERGED_MAP_OUTPUTS", "Merged Map outputs")

	BytesRead     = builtIn(21, inputGroup, "BYTES_READ", "Bytes Read")
	HiddenSkipped = builtIn(22, inputGroup, "HIDDEN_FILES_SKIPPED", "Hidden Files Skipped")
	BadRecords    = builtIn(24, inputGroup, "BAD_RECORDS_SKIPPED", "Bad Records Skipped")
	BadFiles      = builtIn(25, inputGroup, "BAD_FILES_SKIPPED", "Bad Files Skipped")
	BytesWritten  = builtIn(23, outputGroup, "BYTES_WRITTEN", "Bytes Written")
)

// OfScheme returns the counters of the bytes that are read from and written to a file system.
func OfScheme(scheme string) (read, written Key) {
	switch scheme {
	case "hdfs":
		return hdfsBytesRead, hdfsBytesWritten
	case "s3a":
		return s3BytesRead, s3BytesWritten
	}
	return FileBytesRead, FileBytesWritten
}

type description struct {
	title string
	order int
}

var (
	descriptions = map[Key]description{}
	numbered     [64]Key
)

func builtIn(number int, group, name, title string) Key {
	key := Key{group, name}
	descriptions[key], numbered[number] = description{title, len(descriptions)}, key
	return key
}

// BuiltIn reports whether the counter is in one of the engine's groups.
func (k Key) BuiltIn() bool { return groupTitles[k.Group] != "" }

// Titles returns the names under which the group and the counter print.
func (k Key) Titles() (group, name string) {
	return cmp.Or(groupTitles[k.Group], k.Group), cmp.Or(descriptions[k].title, k.Name)
}

// A Set holds counters' values.
type Set map[Key]int64

// Add adds each of other's counters to s.
func (s Set) Add(other Set) {
	for key, n := range other {
		s[key] += n
	}
}

// Find returns a counter's value by its internal or its printed names, and whether there is one.
func (s Set) Find(group, name string) (int64, bool) {
	if n, ok := s[Key{group, name}]; ok {
		return n, true
	}
	for key, n := range s {
		g, c := key.Titles()
		if (group == key.Group || group == strings.TrimSpace(g)) && (name == key.Name || name == strings.TrimSpace(c)) {
			return n, true
		}
	}
	return 0, false
}

// Keys returns the counters in the order in which they print.
func (s Set) Keys() []Key {
	leading := map[string]int{fileSystemGroup: -3, jobGroup: -2, taskGroup: -1}
	return slices.SortedFunc(maps.Keys(s), func(a, b Key) int {
		return cmp.Or(
			cmp.Compare(leading[a.Group], leading[b.Group]), cmp.Compare(a.Group, b.Group),
			cmp.Compare(descriptions[a].order, descriptions[b].order), cmp.Compare(a.Name, b.Name))
	})
}

// String returns the counters as Hadoop prints them at the end of a job.
func (s Set) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Counters: %d", len(s))
	keys := s.Keys()
	for i, key := range keys {
		group, name := key.Titles()
		if i == 0 || key.Group != keys[i-1].Group {
			fmt.Fprintf(&b, "\n\t%s", group)
		}
		fmt.Fprintf(&b, "\n\t\t%s=%d", name, s[key])
	}
	return b.String()
}

// MaxName is the most bytes in the name of a user's counter or group.
const MaxName = 256

// CheckLimit returns an error if s has over limit counters that are not built in.
func (s Set) CheckLimit(limit int) error {
	own := 0
	for key := range s {
		if !key.BuiltIn() {
			own++
		}
	}
	if own > limit {
		return TooMany(limit)
	}
	return nil
}

// TooMany returns the error for a job with over limit counters of its own.
func TooMany(limit int) error {
	return fmt.Errorf("too many counters: the limit is %d; count such things by key, or raise mapreduce.job.counters.max", limit)
}
