package conf

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// The settings of a job. The reference page is generated from these.
var (
	Framework = declare("framework.name", oneOf("local", "yarn"), "local",
		"Where jobs run: in the process that submits them, or on a cluster.", "mapreduce.framework.name")
	LogLevel = declare("bobbin.log.level", oneOf("debug", "info", "warn", "error"), "info",
		"The least severe messages that are printed. Progress and counters are info.")
	JobName = declare("mapreduce.job.name", word, "",
		"The job's name, if not the one that it was defined with.", "mapred.job.name")
	Reduces = declare("mapreduce.job.reduces", orAuto(integer(0, 100_000)), "1",
		"The number of reducers, and so of part files. 0 writes the mappers' output unsorted; auto takes one for each GiB of input.",
		"mapred.reduce.tasks")
	MaxCounters = declare("mapreduce.job.counters.max", integer(0, 100_000), "120",
		"How many counters of its own a job may have.", "mapreduce.job.counters.limit")
	Combining = declare("mapreduce.job.combine", oneOf("normal", "never", "often"), "normal",
		"For finding a wrong combiner: never skips it, and often runs it on every few records, the last first.")
	Trace = declare("mapreduce.job.trace", boolean, "false",
		"Whether each task logs its first 100 records after each step: map, partition, combine, sort, group and reduce.")

	LocalMemory = declare("mapreduce.local.memory.mb", orAuto(integer[int64](64, 1<<30)), "auto",
		"The memory budget of a local job, in MiB. auto is half of what the machine or cgroup allows.")
	LocalMaps = declare("mapreduce.local.map.tasks.maximum", orAuto(integer(1, 4096)), "auto",
		"The cores that a local job maps on. auto is all that the process may use.")
	LocalReduces = declare("mapreduce.local.reduce.tasks.maximum", orAuto(integer(1, 4096)), "auto",
		"The cores that a local job reduces on. auto is all that the process may use.")
	_ = declare("hadoop.tmp.dir", word, "${java.io.tmpdir}",
		"The base of other folders. `${java.io.tmpdir}` is the system's temporary folder.")
	ScratchDirs = declare("mapreduce.cluster.local.dir", list, "${hadoop.tmp.dir}",
		"The folders that a local job spills to, used in turn.", "mapred.local.dir")

	DefaultFS = declare("fs.defaultFS", word, "file:///",
		"The file system of paths that name none: hdfs://HOST:PORT, hdfs://SERVICE, s3a://BUCKET, or file:///FOLDER for a local folder as the root.", "fs.default.name")
	Recursive = declare("mapreduce.input.fileinputformat.input.dir.recursive", boolean, "true",
		"Whether folders within an input folder are read. If not, one is an error.", "mapred.input.dir.recursive")
	IgnoreSubdirs = declare("mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs", boolean, "false",
		"Whether a job that is not recursive skips such folders instead.")
	MinSplit = declare("mapreduce.input.fileinputformat.split.minsize", integer[int64](0, unlimited), "0",
		"The least bytes in a split, but for the last of a file.", "mapred.min.split.size")
	MaxSplit = declare("mapreduce.input.fileinputformat.split.maxsize", orAuto(integer[int64](1, unlimited)), "auto",
		"The most bytes in a split. auto is a block without reducers (32 MiB, but on HDFS the file's own), and 4 to 32 MiB, by input size, with them. A map task reads one or more splits.",
		"mapred.max.split.size")
	MaxLine = declare("mapreduce.input.linerecordreader.line.maxlength", integer(1, 1<<31-1), "268435456",
		"The most bytes in a line. A longer one fails the job, where Hadoop would drop it.", "mapred.linerecordreader.maxlength")
	InputEncoding = declare("mapreduce.input.encoding", kind[encoding.Encoding]{"an IANA or HTML name, such as gbk", parseEncoding}, "utf-8",
		"The encoding of input files that have no byte-order mark.")

	Overwrite = declare("mapreduce.output.overwrite", boolean, "false",
		"Whether a job that succeeds replaces an earlier job's output. `-overwrite` sets it.")
	Separator = declare("mapreduce.output.textoutputformat.separator", text, "\t",
		"What stands between a key and its value, and between a struct's fields.", "mapred.textoutputformat.separator")
	BaseName = declare("mapreduce.output.basename", kind[string]{"a file name", parseBaseName}, "part",
		"The start of each part file's name.")
)

// The settings of a job's side files, shuffle and output folders.
var (
	SideFiles = declare("mapreduce.job.cache.files", list, "",
		"Files that every task can read, each perhaps followed by #NAME. `-files` sets it.", "mapred.cache.files", "tmpfiles")
	SideArchives = declare("mapreduce.job.cache.archives", list, "",
		"Archives that every task can read, unpacked. `-archives` sets it.", "mapred.cache.archives", "tmparchives")
	CompressShuffle = declare("mapreduce.map.output.compress", oneOf("auto", "true", "false"), "auto",
		"Whether spilled and shuffled records are compressed, where they shrink by a quarter or more. auto does so from 4 GiB of input.",
		"mapred.compress.map.output")
	OpenFiles = declare("mapreduce.output.open.files", integer(1, 1024), "32",
		"How many files a task keeps open for an output whose records choose their folders.")
)

// ScratchFolders returns the folders for a client's temporary files, and never none.
func ScratchFolders(s *Settings) []string {
	if dirs := ScratchDirs.Get(s); len(dirs) > 0 {
		return dirs
	}
	return []string{os.TempDir()}
}

// parseEncoding returns nil for UTF-8, which needs no decoding.
func parseEncoding(name string) (encoding.Encoding, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	found, _ := ianaindex.IANA.Encoding(name)
	if found == nil {
		found, _ = htmlindex.Get(name)
	}
	switch {
	case found == unicode.UTF8:
		return nil, nil
	case found != nil:
		return found, nil
	case name == "utf-32" || name == "utf-32be": // in neither index
		return utf32.UTF32(utf32.BigEndian, utf32.UseBOM), nil
	case name == "utf-32le":
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), nil
	}
	return nil, errors.New("want the name of an encoding, such as gbk, shift_jis, windows-1252 or utf-16le")
}

func parseBaseName(name string) (string, error) {
	if name == "" || len(name) > 100 || strings.ContainsAny(name, `/\`) || strings.ContainsAny(name[:1], "._") {
		return "", errors.New("want a file name of up to 100 bytes that does not start with . or _")
	}
	return name, nil
}
