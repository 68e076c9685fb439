package conf

import "strings"

// StreamEnv and a variable's name make the key that -cmdenv sets.
const StreamEnv = "stream.env."

// The settings of Streaming. Classes are checked only by a job that uses them, since a site file may name any.
var (
	StreamMapper   = declare("stream.map.streamprocessor", word, "", "A Streaming job's `-mapper`, URL-encoded.")
	StreamCombiner = declare("stream.combine.streamprocessor", word, "", "A Streaming job's `-combiner`, URL-encoded.")
	StreamReducer  = declare("stream.reduce.streamprocessor", word, "", "A Streaming job's `-reducer`, URL-encoded.")

	InputClass       = declare("mapred.input.format.class", word, "TextInputFormat", "A Streaming job's `-inputformat`.")
	OutputClass      = declare("mapred.output.format.class", word, "TextOutputFormat", "A Streaming job's `-outputformat`.")
	PartitionerClass = declare("mapred.partitioner.class", word, "HashPartitioner", "A Streaming job's `-partitioner`.")
	ComparatorClass  = declare("mapreduce.job.output.key.comparator.class", word, "",
		"KeyFieldBasedComparator, for a Streaming job whose keys are not in the order of their bytes.", "mapred.output.key.comparator.class")
	LazyOutput = declare("stream.output.lazy", boolean, "false", "Whether a Streaming task that writes no record makes no part. `-lazyOutput` sets it.")

	MapInput     = declareStream("map", "input")
	MapOutput    = declareStream("map", "output")
	ReduceInput  = declareStream("reduce", "input")
	ReduceOutput = declareStream("reduce", "output")
	MapKeyFields = declare("stream.num.map.output.key.fields", integer(1, 1<<20), "1",
		"How many fields of a line that a mapper prints are its key.")
	ReduceKeyFields = declare("stream.num.reduce.output.key.fields", integer(1, 1<<20), "1",
		"How many fields of a line that a reducer prints are its key.")
	IgnoreKey = declare("stream.map.input.ignoreKey", oneOf("auto", "true", "false"), "auto",
		"Whether a mapper's lines lack the input's key. auto is true for TextInputFormat alone.")

	PartitionOptions = declare("mapreduce.partition.keypartitioner.options", word, "",
		"The parts of a key that KeyFieldBasedPartitioner hashes, as in `-k1,2`.", "mapred.text.key.partitioner.options")
	PartitionFields = declare("num.key.fields.for.partition", integer(0, 1<<20), "0",
		"If not 0, how many of a key's fields KeyFieldBasedPartitioner hashes, whatever its options.")
	CompareOptions = declare("mapreduce.partition.keycomparator.options", word, "",
		"How KeyFieldBasedComparator orders keys, as in `-k1,1 -k2,2nr`.", "mapred.text.key.comparator.options")
	KeyFieldSeparator = declare("mapreduce.map.output.key.field.separator", separator(1), "\t",
		"What parts a key's fields, for those two classes.", "map.output.key.field.separator")

	SelectSeparator = declare("mapreduce.fieldsel.data.field.separator", separator(1), "\t",
		"What parts fields, for FieldSelectionMapReduce.", "mapred.data.field.separator")
	SelectInMap = declare("mapreduce.fieldsel.map.output.key.value.fields.spec", word, "0-:",
		"The fields, from 0, of the key and the value that FieldSelectionMapReduce makes as a mapper, as in `6,1-3:0-`.", "map.output.key.value.fields.spec")
	SelectInReduce = declare("mapreduce.fieldsel.reduce.output.key.value.fields.spec", word, "0-:",
		"The same, as a reducer.", "reduce.output.key.value.fields.spec")

	ExitIsFailure = declare("stream.non.zero.exit.is.failure", boolean, "true",
		"Whether a script that exits with a code other than 0 fails its attempt. One that is killed by a signal always does.")
	ReporterPrefix = declare("stream.stderr.reporter.prefix", separator(1), "reporter:",
		"What starts the lines of a script's standard error that set counters and the status.")
	StderrLimit = declare("stream.stderr.log.limit", integer[int64](0, unlimited), "1048576",
		"The most bytes of its scripts' standard error that an attempt logs.")
	JoinDelay = declare("stream.joindelay.milli", integer(0, 1<<31-1), "5000",
		"How long processes that a script has left behind may be idle, and hold its output open, before they are killed. 0 waits until the task times out.")
	EnvLimit = declare("stream.jobconf.truncate.limit", integer(-1, 1<<31-1), "-1",
		"If not -1, the most bytes of a setting that a script's environment holds.")
	AddedEnv  = declare("stream.addenvironment", word, "", "Variables for scripts, as `A=1 B=2`. `-cmdenv` sets `stream.env.NAME`, which may hold spaces.")
	MapEnv    = declare("mapreduce.map.env", list, "${mapred.child.env}", "Variables for the scripts of map tasks, as `A=1,B=2`.")
	ReduceEnv = declare("mapreduce.reduce.env", list, "${mapred.child.env}", "Variables for the scripts of reduce tasks.")
	UserName  = declare("mapreduce.job.user.name", word, "", "Who submitted a Streaming job. It is set for scripts to see.", "user.name")
	InputDirs = declare("mapreduce.input.fileinputformat.inputdir", word, "", "A Streaming job's `-input`. It is set for scripts to see.", "mapred.input.dir")
	OutputDir = declare("mapreduce.output.fileoutputformat.outputdir", word, "", "A Streaming job's `-output`. It is set for scripts to see.", "mapred.output.dir")
	childEnv  = declare("mapred.child.env", list, "", "Variables for the scripts of all tasks.")
)

// A Stream is the settings of a script's standard input or output.
type Stream struct{ Format, Separator Key[string] }

func declareStream(phase, direction string) Stream {
	name, of := "stream."+phase+"."+direction, strings.NewReplacer("map", "a mapper's", "reduce", "a reducer's").Replace(phase)+" standard "+direction
	return Stream{
		declare(name, word, "text", "The form of "+of+": text or keyonlytext. `-io` sets all four."),
		declare(name+".field.separator", separator(1), "\t", "What parts a key from its value on "+of+"."),
	}
}
